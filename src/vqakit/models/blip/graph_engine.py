"""Running the network on an NVIDIA GPU, from recorded graphs.

A graph has fixed shapes, so text is padded. Nearly every call then has the same shape, whether it
holds one question or sixteen, and the same shape means the same rounding.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vqakit.models.blip.engine import Arrays
from vqakit.models.blip.network import Blip
from vqakit.models.blip.packing import HIDDEN, Packed
from vqakit.models.blip.stages import Read
from vqakit.models.blip.torch_engine import TorchEngine
from vqakit.models.cuda_graphs import Function, Replayed

# The least that L, and N for each question, are padded to. Beyond it they double.
_SLOTS, _TOKENS_PER_QUESTION = 32, 16
# Longer text is rare, and each graph keeps its own memory.
_MOST_RECORDED_SLOTS = 128


class GraphEngine(TorchEngine):
    """What `read` and `write` give lies in a graph's own memory, until their next call."""

    #: The least that Q is padded to.
    questions = 16

    def __init__(self, network: Blip, device: str, *, half: bool = True) -> None:
        super().__init__(network, device, half=half)
        self.network, self.half = network, half
        self._least_tokens = self.questions * _TOKENS_PER_QUESTION
        self._see, self._remember = Replayed(self._see), Replayed(self._remember)
        self._read, self._write = map(self._replayed_if_short, (self._read, self._write))

    def see(self, pixels: NDArray[np.uint8]) -> Arrays:
        return [tensor.clone() for tensor in super().see(pixels)]

    def remember(self, tokens: Tensor) -> Arrays:
        return list(torch.stack(super().remember(tokens)))

    def read(self, text: Packed[Any], image: Arrays) -> Arrays:
        queries, summaries, *memory = super().read(self._padded(text), image)
        return [queries[:, : len(text.tokens)], summaries[: len(text.slots)], *memory]

    def write(self, text: Packed[Any], ends: NDArray[np.int32], questions: Arrays) -> Arrays:
        text = self._padded(text)
        all_ends = _grown(ends, _rounded(len(ends), self._least_tokens))
        rows = super().write(text, all_ends, _with_rows(questions, len(text.slots)))
        return [tensor[: len(ends)] for tensor in rows]

    def to_numpy(self, array: Tensor) -> NDArray[np.float32]:
        # A copy that does not block goes to pinned memory, which is several times quicker.
        copy = array.float().to("cpu", non_blocking=True)
        torch.get_device_module(array.device).current_stream(array.device).synchronize()
        return copy.numpy()

    def _padded(self, text: Packed[Any]) -> Packed[Any]:
        """The added tokens lie in no slot, and the added slots are hidden."""
        count = _rounded(len(text.tokens), self._least_tokens)
        rows, width = map(_rounded, text.slots.shape, (self.questions, _SLOTS), strict=True)
        question, slot = np.divmod(text.places, text.slots.shape[1])
        return Packed(
            _grown(text.tokens, count),
            _grown(text.positions, count),
            _grown(text.slots, rows, width),
            _grown(question * width + slot, count),
            _grown(text.bias, rows, 1, width, width, fill=HIDDEN),
        )

    def _replayed_if_short(self, stage: Function) -> Function:
        replayed, most_tokens = Replayed(stage), 2 * self._least_tokens

        def run(text: list[Tensor], *others: Tensor | list[Tensor]) -> list[Tensor]:
            tokens, _, slots, *_ = text
            short = len(tokens) <= most_tokens and slots.shape[1] <= _MOST_RECORDED_SLOTS
            return (replayed if short else stage)(text, *others)

        return run


class MixingEngine(GraphEngine):
    """Sees several pictures in a call, and reads questions that each have their own image tokens.

    What `see` gives is valid until its next call.
    """

    pictures = questions = 32

    def __init__(self, engine: GraphEngine) -> None:
        super().__init__(engine.network, engine.device, half=engine.half)
        self._read = self._replayed_if_short(_ReadMixed(engine.network))

    def see(self, pixels: NDArray[np.uint8]) -> Arrays:
        if len(pixels) < self.pictures:
            pixels = _grown(pixels, self.pictures, *pixels.shape[1:])
        return TorchEngine.see(self, pixels)

    def remember(self, tokens: Tensor) -> Arrays:
        """The keys and values are 24 times as large, so they exist only within `read`."""
        return _with_rows([tokens], self.questions)


class _ReadMixed(Read):
    def forward(self, text: list[Tensor], image: list[Tensor]) -> list[Tensor]:
        """As `Read`, from the images' bias and each question's image tokens (Q, T, D)."""
        questions, (bias, tokens) = Packed(*text), image
        states, queries = self.encoder(questions, self.encoder.remember(tokens), bias, shared=False)
        return [torch.stack(queries), *self.conclude(questions, states)]


def _rounded(size: int, least: int) -> int:
    return max(least, 1 << (size - 1).bit_length())


def _grown(array: NDArray[Any], *shape: int, fill: float = 0) -> NDArray[Any]:
    grown = np.full(shape, fill, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown


def _with_rows(tensors: Arrays, count: int) -> Arrays:
    """Cut to `count` rows, or grown to it by repeating them."""
    if len(tensors[0]) == count:
        return tensors
    rows = torch.arange(count, device=tensors[0].device) % len(tensors[0])
    return [tensor[rows] for tensor in tensors]
