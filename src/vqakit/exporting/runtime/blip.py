"""An exported BLIP."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vqakit.exporting.runtime.sessions import ON_CPU, SETTINGS, Session, read_json
from vqakit.models.blip.checkpoint import Sizes
from vqakit.models.blip.engine import Arrays
from vqakit.models.blip.model import BlipModel
from vqakit.models.blip.packing import Packed
from vqakit.models.blip.reading import Reader
from vqakit.models.blip.words import Words


def load(folder: str | Path, providers: Sequence[str] = ON_CPU) -> BlipModel:
    return BlipModel(str(folder), open_reader(Path(folder), providers))


def open_reader(folder: Path, providers: Sequence[str]) -> Reader:
    sizes = Sizes(**read_json(folder / SETTINGS)["sizes"])
    words = Words(folder / "tokenizer.json", sizes.positions)
    return Reader(OnnxEngine(folder, providers), words, sizes)


class OnnxEngine:
    fingerprint = "ONNX Runtime"

    def __init__(self, folder: Path, providers: Sequence[str]) -> None:
        self._providers = providers
        self._see, self._remember, self._read, self._write = (
            Session(folder / f"{stage}.onnx", providers)
            for stage in ("see", "remember", "read", "write")
        )

    def reading_with(self, graph: Path) -> Self:
        """A twin with another `read` stage."""
        twin = copy.copy(self)
        twin._read = Session(graph, self._providers)
        return twin

    def see(self, pixels: NDArray[np.uint8]) -> Arrays:
        return self._see(pixels)

    def remember(self, tokens: NDArray[np.float32]) -> Arrays:
        return self._remember(tokens)

    def read(self, text: Packed[Any], image: Arrays) -> Arrays:
        return self._read(*text, *image)

    def write(self, text: Packed[Any], ends: NDArray[np.int32], questions: Arrays) -> Arrays:
        return self._write(*text, ends, *questions)

    def to_numpy(self, array: NDArray[Any]) -> NDArray[np.float32]:
        return array.astype(np.float32, copy=False)

    from_numpy = to_numpy
