"""What was measured in advance on the default weights. `scripts/tune_engine` writes the file."""

from pathlib import Path
from typing import Self

import numpy as np
import torch
import xxhash
from safetensors.torch import load_file
from torch import Tensor, nn

from vqakit.models.blip.merging import MergeStep, TokenMerger
from vqakit.models.blip.network import Blip
from vqakit.models.blip.quantize import Floats, InputGrid

TUNING_FILE = Path(__file__).with_name("tuning.safetensors")
#: How many of the 577 tokens are kept after the attention of a layer.
KEPT_TOKENS = {3: 496, 5: 400, 7: 320, 9: 240}


def vision_fingerprint(network: Blip) -> Tensor:
    digest = xxhash.xxh3_128()
    for weights in network.vision.parameters():
        digest.update(np.ascontiguousarray(weights.detach().numpy()).data)
    return torch.tensor(list(digest.digest()), dtype=torch.uint8)


class Tuning:
    def __init__(self, network: Blip, measured: dict[str, Tensor]) -> None:
        self._measured = {name: tensor.float() for name, tensor in measured.items()}
        # An exported graph has lost the layers' names, so they are known by their weights.
        self._names = {
            layer.weight[0].detach().numpy().tobytes(): name
            for name, layer in network.named_modules()
            if isinstance(layer, nn.Linear) and f"grid.{name}" in measured
        }

    @classmethod
    def shipped(cls, network: Blip) -> Self | None:
        """None if the network's image tower is not the one that was measured."""
        measured = load_file(TUNING_FILE)
        fits = torch.equal(measured["vision_fingerprint"], vision_fingerprint(network))
        return cls(network, measured) if fits else None

    def input_grid(self, weights: Floats) -> InputGrid | None:
        name = self._names.get(weights[0].tobytes())
        return InputGrid(*self._measured[f"grid.{name}"].numpy()) if name else None

    def merger(self) -> TokenMerger:
        measured = self._measured
        return TokenMerger(
            {
                place: MergeStep(keep, measured[f"metric.{place}"], measured[f"importance.{place}"])
                for place, keep in KEPT_TOKENS.items()
            }
        )
