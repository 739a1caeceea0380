"""Running the compiled stages on a CPU, with OpenVINO and without PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vqakit.cores import usable_cores
from vqakit.models.blip.engine import Arrays
from vqakit.models.blip.packing import Packed, padded, with_idle_tokens
from vqakit.models.blip.runtime import openvino

STAGES = ("see", "remember", "read", "write")
PRECISION = "INFERENCE_PRECISION_HINT"
_TOKENS_TOGETHER = 8


def settings(precision: str = "f32") -> dict[str, object]:
    """How a stage is compiled and run. `precision` is that of all that is not in 8 bits."""
    return {
        "INFERENCE_NUM_THREADS": usable_cores(),
        # Pinned threads stall when anything else, even a second vqa, wants the same cores.
        "ENABLE_CPU_PINNING": False,
        PRECISION: precision,
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
    }


def warm_up(stage: openvino.CompiledModel) -> None:
    """A stage whose sizes vary lays out its weights on its first call."""
    inputs = [
        np.zeros(
            [max(1, size.min_length) for size in port.partial_shape], port.element_type.to_dtype()
        )
        for port in stage.inputs
    ]
    _run(stage.create_infer_request(), inputs)


class FastEngine:
    """What `read` and `write` give lies in the runtime's own memory, until their next call."""

    def __init__(self, stages: Sequence[openvino.CompiledModel], fingerprint: str = "") -> None:
        self.fingerprint, self.stages = fingerprint, stages
        requests = (stage.create_infer_request() for stage in stages)
        self._see, self._remember, self._read, self._write = requests

    def reading_with(self, read: openvino.CompiledModel) -> FastEngine:
        """An engine that shares the other stages with this one."""
        see, remember, _, write = self.stages
        return FastEngine([see, remember, read, write], self.fingerprint)

    def see(self, pixels: NDArray[np.uint8]) -> Arrays:
        owners, bias, tokens = _run(self._see, [pixels])
        # In 16 bits, as the feature cache holds them, so that teaching sees what answering does.
        return [owners.copy(), self.to_numpy(bias.astype(np.float16)), tokens.astype(np.float16)]

    def remember(self, tokens: NDArray[np.floating]) -> Arrays:
        # The keys and values are written straight into one new block, which gets huge pages.
        ports = self.stages[1].outputs
        block = np.empty((len(ports), *ports[0].shape), np.float32)
        for port, part in zip(ports, block, strict=True):
            self._remember.set_tensor(port, openvino.Tensor(part, shared_memory=True))
        _run(self._remember, [self.to_numpy(tokens)])
        return list(block)

    def read(self, text: Packed[Any], image: Arrays) -> Arrays:
        queries, *rest = _run(self._read, [*with_idle_tokens(text, _TOKENS_TOGETHER), *image])
        return [queries[:, : len(text.tokens)], *rest]

    def write(self, text: Packed[Any], ends: NDArray[np.int32], questions: Arrays) -> Arrays:
        text, all_ends = with_idle_tokens(text, _TOKENS_TOGETHER), padded(ends, _TOKENS_TOGETHER)
        rows = _run(self._write, [*text, all_ends, *questions])
        return [array[: len(ends)] for array in rows]

    def to_numpy(self, array: NDArray[Any]) -> NDArray[np.float32]:
        return array.astype(np.float32, copy=False)

    from_numpy = to_numpy


def _run(request: openvino.InferRequest, inputs: Arrays) -> Arrays:
    """Nothing is copied on the way in or out."""
    for port, array in enumerate(inputs):
        request.set_input_tensor(port, openvino.Tensor(array, shared_memory=True))
    request.infer(share_outputs=True)
    return [tensor.data for tensor in request.output_tensors]
