"""A taught BLIP as a `Model`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vqakit.answering import Candidate, Model
from vqakit.data import Example
from vqakit.errors import VqaError
from vqakit.models.blip.model import open_reader
from vqakit.models.blip.reading import Reader, Reading, SeenImage
from vqakit.models.folder import WEIGHTS, read_manifest
from vqakit.models.taught.adapter import adapted_reader
from vqakit.models.taught.lesson import Evidence, Floats, Lesson
from vqakit.models.taught.manifest import TaughtManifest
from vqakit.models.taught.stored import read_lesson


class Suspect(NamedTuple):
    """A row whose answer the other rows speak against."""

    example: Example
    likelier: str


class SeenPicture(NamedTuple):
    image: SeenImage
    #: Whether it is like the pictures that the model was taught on.
    familiar: bool


def load_taught(folder: Path, device: str, precision: str) -> TaughtModel:
    manifest = read_manifest(folder, TaughtManifest)
    if not manifest.finished:
        raise VqaError(f"The teaching of {folder} is unfinished. Run it again with --resume.")
    base = open_reader(manifest.checkpoint(folder), device, precision)
    return open_taught(folder, manifest, base, device, precision)


def open_taught(
    folder: Path, manifest: TaughtManifest, base: Reader, device: str, precision: str
) -> TaughtModel:
    lesson, adapter, checksum = read_lesson(folder / WEIGHTS)
    taught = base
    if adapter:
        taught = adapted_reader(base, manifest.checkpoint(folder), adapter, device, precision)
    model = TaughtModel(str(folder), lesson, base, taught)
    model.manifest = manifest
    model.fingerprint = f"{checksum}, {manifest.revision}, {base.engine.fingerprint}"
    return model


def evidence_of(reading: Reading) -> Evidence:
    return Evidence.of(reading.summaries, *reading.opening)


class TaughtModel(Model[SeenPicture]):
    manifest: TaughtManifest
    #: Most suspect first. Only on the model that `teach` gives: no row is stored in the folder.
    suspects: Sequence[Suspect] = ()

    def __init__(self, name: str, lesson: Lesson, base: Reader, taught: Reader) -> None:
        """`taught` is `base` itself, unless the question encoder was changed too."""
        super().__init__(name)
        self.image_side = base.sizes.image_side
        self._lesson, self._base, self._taught = lesson, base, taught

    def _encode(self, picture: Image.Image) -> SeenPicture:
        image = self._base.see(picture)
        class_token = self._base.engine.to_numpy(image.tokens[0, 0])
        return SeenPicture(image, self._lesson.domain.covers_picture(class_token))

    def _best_answers(
        self, encoding: SeenPicture, questions: list[str], count: int
    ) -> list[list[Candidate]]:
        def blended(logits: Floats, general: list[Candidate]) -> list[Candidate]:
            return list(map(Candidate._make, self._lesson.best_answers(logits, general, count)))

        return self._routed(encoding, questions, lambda read: read.best_answers(count), blended)

    def _score_choices(
        self, encoding: SeenPicture, questions: list[str], choices: list[str]
    ) -> NDArray[np.floating]:
        numbers = self._lesson.numbers_of(choices) if encoding.familiar else []
        return np.array(
            self._routed(
                encoding,
                questions,
                lambda reading: list(reading.score_choices(choices)),
                lambda logits, general: self._lesson.score_choices(logits, numbers, general),
            )
        )

    def _heat_maps(self, encoding: SeenPicture, question: str, answer: str) -> Floats:
        reading = self._read(encoding, [question])
        if self._is_adapted(encoding) and not self._covers(reading)[0]:
            reading = self._base.read(encoding.image, [question])
        return reading.heat_map()[None]

    def _routed[T](
        self,
        encoding: SeenPicture,
        questions: list[str],
        ask: Callable[[Reading], list[T]],
        blend: Callable[[Floats, T], T],
    ) -> list[T]:
        """Blend what the lesson covers, and give the base model's own result for the rest."""
        reading = self._read(encoding, questions)
        if not encoding.familiar:
            return ask(reading)
        covered = self._covers(reading)
        others = np.flatnonzero(~covered).tolist() if self._is_adapted(encoding) else []
        results = dict(enumerate(ask(reading))) if len(others) < len(questions) else {}
        if covered.any():
            logits = self._lesson.logits(evidence_of(reading))
            results |= {n: blend(logits[n], results[n]) for n in np.flatnonzero(covered).tolist()}
        if others:
            general = ask(self._base.read(encoding.image, [questions[n] for n in others]))
            results.update(zip(others, general, strict=True))
        return [results[number] for number in range(len(questions))]

    def _read(self, encoding: SeenPicture, questions: list[str]) -> Reading:
        return (self._taught if encoding.familiar else self._base).read(encoding.image, questions)

    def _is_adapted(self, encoding: SeenPicture) -> bool:
        return encoding.familiar and self._taught is not self._base

    def _covers(self, reading: Reading) -> NDArray[np.bool_]:
        return self._lesson.domain.covers_questions(reading.summaries)
