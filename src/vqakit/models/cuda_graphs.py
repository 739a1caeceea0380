"""Recording a call's GPU kernels once, and launching them all together ever after.

A transformer's pass over a few tokens is hundreds of kernels, each done long before Python has
started the next.
"""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

type Function = Callable[..., list[Tensor]]
type _Call = Callable[[], list[Tensor]]

_ONE_AT_A_TIME = threading.Lock()  # a process can record only one graph at once


class Replayed:
    """A function of tensors and lists of them, recorded for each set of shapes that it is given.

    Its results are valid until the next call. One thread at a time may use it.
    """

    def __init__(self, function: Function) -> None:
        self._function = function
        self._recordings: dict[tuple[torch.Size, ...], tuple[list[Tensor], _Call]] = {}
        self._workplace: dict[str, Any] = {}

    def __call__(self, *arguments: Tensor | list[Tensor]) -> list[Tensor]:
        given = tree_leaves(arguments)
        if (shapes := tuple(tensor.shape for tensor in given)) not in self._recordings:
            fixed = tree_map(torch.clone, arguments)  # a graph reads from where it first did
            replay = self._record(lambda: self._function(*fixed), given[0].device)
            self._recordings[shapes] = tree_leaves(fixed), replay
        inputs, replay = self._recordings[shapes]
        for place, tensor in zip(inputs, given, strict=True):
            place.copy_(tensor)
        return replay()

    def _record(self, call: _Call, device: torch.device) -> _Call:
        """Gives a stand-in for `call` that writes its results into the same tensors every time."""
        with _ONE_AT_A_TIME, torch.cuda.device(device):
            call()  # libraries choose their kernels and set themselves up on a first call
            if not self._workplace:  # graphs that have both in common share their working memory
                self._workplace = {
                    "pool": torch.cuda.graph_pool_handle(),
                    "stream": torch.cuda.Stream(),
                }
            graph = torch.cuda.CUDAGraph()
            # Another thread may meanwhile be answering with another model.
            with torch.cuda.graph(graph, capture_error_mode="thread_local", **self._workplace):
                results = call()

        def replay() -> list[Tensor]:
            graph.replay()
            return results

        return replay
