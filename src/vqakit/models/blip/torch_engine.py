"""Running the network in PyTorch: plain float32 anywhere, half precision on a GPU."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from vqakit.models.blip.engine import Arrays
from vqakit.models.blip.network import Blip
from vqakit.models.blip.packing import Packed
from vqakit.models.blip.stages import Read, Remember, See, Write
from vqakit.models.devices import limit_torch_threads


class TorchEngine:
    def __init__(self, network: Blip, device: str = "cpu", *, half: bool = False) -> None:
        limit_torch_threads()
        self._device, self._dtype = device, torch.float16 if half else torch.float32
        self.fingerprint = f"{self._dtype} on {device.partition(':')[0]}"
        network.to(device, self._dtype)
        self._see, self._remember = See(network), Remember(network)
        self._read, self._write = Read(network), Write(network)

    @torch.inference_mode()
    def see(self, pixels: NDArray[np.uint8]) -> Arrays:
        return list(self._see(*self._tensors([pixels])))

    @torch.inference_mode()
    def remember(self, tokens: torch.Tensor) -> Arrays:
        return list(self._remember(tokens))

    @torch.inference_mode()
    def read(self, text: Packed[Any], image: Arrays) -> Arrays:
        return list(self._read(self._tensors(text), image))

    @torch.inference_mode()
    def write(self, text: Packed[Any], ends: NDArray[np.int32], questions: Arrays) -> Arrays:
        return list(self._write(self._tensors(text), *self._tensors([ends]), questions))

    def to_numpy(self, array: torch.Tensor) -> NDArray[np.float32]:
        return array.float().numpy(force=True)

    def from_numpy(self, array: NDArray[np.floating]) -> torch.Tensor:
        return self._tensors([array])[0]

    def _tensors(self, arrays: Iterable[NDArray[Any]]) -> list[torch.Tensor]:
        tensors = (torch.tensor(array, device=self._device) for array in arrays)
        return [each.to(self._dtype) if each.is_floating_point() else each for each in tensors]
