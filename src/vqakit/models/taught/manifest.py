"""The description of a taught model, as `vqakit.json` holds it."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from vqakit.errors import VqaError
from vqakit.models.blip.checkpoint import Checkpoint
from vqakit.models.folder import Manifest

type Effort = Literal["quick", "deep"]


class Threshold(Struct):
    """A `min_confidence`, and in percent the answers that reached it and their score."""

    min_confidence: float
    answered: float
    precision: float


class HeldOut(Struct):
    """How the model did on questions about images that it had not learnt from. In percent."""

    questions: int
    images: int
    before: dict[str, float]
    after: dict[str, float]
    #: The 95% interval of the gain in the first of those scores.
    gain: tuple[float, float]
    calibration_error: float
    #: The lowest at which nine answers in ten were right, if there is one.
    threshold: Threshold | None


class TaughtManifest(Manifest, kw_only=True):
    family: str = "taught"
    #: A hub id, or a folder.
    base: str
    #: The hub's commit, or a checksum of the folder's files.
    revision: str
    base_is_folder: bool
    effort: Effort
    data_fingerprint: str
    #: Whether the question encoder was changed too.
    adapted: bool = False
    learnt_questions: int = 0
    held_out: HeldOut | None = None

    def checkpoint(self, folder: Path) -> Checkpoint:
        """The base model of the one in this folder."""
        if not self.base_is_folder:
            return Checkpoint(self.base, self.revision)
        path = folder / self.base
        if not path.is_dir() or (checkpoint := Checkpoint(str(path))).identity != self.revision:
            raise VqaError(
                f"{folder} was taught on the model in {self.base}, which is gone or has changed. "
                'If it has moved, correct "base" in vqakit.json.'
            )
        return checkpoint
