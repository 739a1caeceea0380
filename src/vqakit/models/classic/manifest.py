"""What a classic model's folder says about it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from PIL import Image

from vqakit.metrics.conventions import Convention
from vqakit.models.classic.architecture import Architecture
from vqakit.models.folder import Manifest

VOCABULARIES = "vocabularies.json"
BACKBONE = "backbone.safetensors"
FEATURES = "features.safetensors"


@dataclass(frozen=True, slots=True)
class Preprocessing:
    """The whole picture is squashed to a square, so a grid of regions covers all of it."""

    size: int
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.5, 0.5, 0.5)
    interpolation: str = "bicubic"

    def __post_init__(self) -> None:
        if not len(self.mean) == len(self.std) == 3 or not all(self.std):
            raise ValueError("mean and std need three numbers each, and no std may be zero")
        if self.interpolation.upper() not in Image.Resampling.__members__:
            raise ValueError(f"the interpolation {self.interpolation!r} is unknown")

    def resize(self, picture: Image.Image) -> NDArray[np.uint8]:
        method = Image.Resampling[self.interpolation.upper()]
        return np.array(picture.resize((self.size, self.size), method))


class Vocabularies(Struct):
    questions: list[str]
    answers: list[str]


class ClassicManifest(Manifest, kw_only=True):
    family: str = "classic"
    preset: str
    #: The roles of the parts that the user wrote.
    own_parts: tuple[str, ...] = ()
    convention: Convention
    architecture: Architecture
    #: (regions, channels); empty for a blind model.
    feature_shape: tuple[int, ...] = ()
    #: None unless the model reads pixels.
    preprocessing: Preprocessing | None = None
    #: The settings that training began with. Answering needs none of them.
    training: dict[str, Any] = {}  # noqa: RUF012  # msgspec copies it
    #: Changes with any question, answer, image or starting weight.
    data_fingerprint: str = ""
    scores: dict[str, float] = {}  # noqa: RUF012
