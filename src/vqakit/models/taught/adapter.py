"""Low-rank changes to the question encoder (LoRA, arXiv:2106.09685), folded into its weights.

A linear layer `name` gains `name.up @ name.down`. What depends on the picture alone is never
changed, so the base model and the adapted one see a picture once between them.
"""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from vqakit.models.blip.checkpoint import Checkpoint
from vqakit.models.blip.model import is_fast, open_torch_engine
from vqakit.models.blip.reading import Reader
from vqakit.models.folder import tensor_checksum
from vqakit.models.taught.stored import Adapter

if TYPE_CHECKING:
    from vqakit.models.blip.network import Blip


def adapted_network(checkpoint: Checkpoint, adapter: Adapter) -> Blip:
    import torch

    from vqakit.models.blip.weights import load_network

    network = load_network(checkpoint)
    for name in {name.rpartition(".")[0] for name in adapter}:
        up, down = (torch.tensor(adapter[f"{name}.{part}"]) for part in ("up", "down"))
        weights = network.encoder.get_parameter(f"{name}.weight")
        weights.data = weights.data + up @ down
    return network


def adapted_reader(
    reader: Reader, checkpoint: Checkpoint, adapter: Adapter, device: str, precision: str
) -> Reader:
    """It reads questions about what `reader` has seen."""
    network = partial(adapted_network, checkpoint, adapter)
    if not is_fast(device, precision):
        blind = network()
        blind.vision.layers = type(blind.vision.layers)()  # or they would be on the GPU twice
        return replace(reader, engine=open_torch_engine(blind, device, precision))
    from vqakit.models.blip.engine_cache import open_adapted
    from vqakit.models.blip.fast_engine import FastEngine

    assert isinstance(reader.engine, FastEngine)
    engine = open_adapted(reader.engine, reader.words, tensor_checksum(adapter), network)
    return replace(reader, engine=engine)
