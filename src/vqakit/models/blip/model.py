"""BLIP as a `Model`."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vqakit.answering import Candidate, Model
from vqakit.models.blip.checkpoint import DEFAULT_ID, Checkpoint, find_checkpoint
from vqakit.models.blip.drafts import Drafter
from vqakit.models.blip.engine import Engine
from vqakit.models.blip.reading import Reader, SeenImage
from vqakit.models.blip.words import Words

if TYPE_CHECKING:
    from vqakit.models.blip.network import Blip


def load_blip(name: str, device: str, precision: str) -> BlipModel:
    checkpoint = find_checkpoint(name)
    reader = open_reader(checkpoint, device, precision)
    from vqakit.models.blip.cpu_model import CpuBlipModel

    model = (CpuBlipModel if is_fast(device, precision) else BlipModel)(checkpoint.name, reader)
    model.fingerprint = f"{checkpoint.identity}, {reader.engine.fingerprint}"
    return model


def open_reader(checkpoint: Checkpoint, device: str, precision: str) -> Reader:
    engine: Engine
    if is_fast(device, precision):
        from vqakit.models.blip.engine_cache import open_engine

        engine, words, sizes = open_engine(checkpoint)
    else:
        from vqakit.models.blip.weights import load_network

        engine = open_torch_engine(load_network(checkpoint), device, precision)
        words, sizes = Words(checkpoint.tokenizer, checkpoint.sizes.positions), checkpoint.sizes
    drafter = Drafter() if checkpoint.name == DEFAULT_ID and precision == "auto" else None
    return Reader(engine, words, sizes, drafter)


def is_fast(device: str, precision: str) -> bool:
    """Whether the engine is the compiled one, for CPUs."""
    return device == "cpu" and precision == "auto"


def open_torch_engine(network: Blip, device: str, precision: str) -> Engine:
    from vqakit.models.blip.torch_engine import TorchEngine

    return TorchEngine(network, device, half=precision == "auto")


class BlipModel(Model[SeenImage]):
    def __init__(self, name: str, reader: Reader) -> None:
        super().__init__(name)
        self.image_side = reader.sizes.image_side
        self._reader = reader

    def _encode(self, picture: Image.Image) -> SeenImage:
        return self._reader.see(picture)

    def _best_answers(
        self, encoding: SeenImage, questions: list[str], count: int
    ) -> list[list[Candidate]]:
        return self._reader.read(encoding, questions).best_answers(count)

    def _score_choices(
        self, encoding: SeenImage, questions: list[str], choices: list[str]
    ) -> NDArray[np.floating]:
        return self._reader.read(encoding, questions).score_choices(choices)

    def _heat_maps(self, encoding: SeenImage, question: str, answer: str) -> NDArray[np.float32]:
        return self._reader.read(encoding, [question]).heat_map()[None]
