"""An exported classic model."""

import math
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vqakit.answering import Candidate, Model, Seen
from vqakit.answering.search import Prefix, best_answers
from vqakit.errors import VqaError
from vqakit.exporting.runtime.sessions import ON_CPU, SETTINGS, Session, read_json
from vqakit.images import ImageSource
from vqakit.models.classic.architecture import Architecture
from vqakit.models.classic.feature_files import FeatureTable
from vqakit.models.classic.manifest import Preprocessing
from vqakit.models.classic.text import END_OF_ANSWER, SPECIALS, UNKNOWN, Text, pad

type Floats = NDArray[np.float32]
#: An image's regions (1, R, D) in a list, which is empty for a blind model.
type Regions = list[Floats]


def load(folder: str | Path, providers: Sequence[str] = ON_CPU) -> OnnxClassic:
    return OnnxClassic(Path(folder), providers)


class OnnxClassic(Model[Regions]):
    def __init__(self, folder: Path, providers: Sequence[str]) -> None:
        super().__init__(str(folder))
        stored, entries = read_json(folder / SETTINGS), read_json(folder / "vocabularies.json")
        self._settings = cast("Architecture", SimpleNamespace(**stored["architecture"]))
        self._text = Text(
            self._settings, stored["convention"], entries["questions"], entries["answers"]
        )
        self._answer = Session(folder / "answer.onnx", providers)
        self._blind = self._settings.fusion == "none"
        self.reads_pixels = bool(stored["preprocessing"])
        if self.reads_pixels:
            self._preprocessing = Preprocessing(**stored["preprocessing"])
            self.image_side = self._preprocessing.size
        elif not self._blind:
            with np.load(folder / "features.npz") as table:
                self._table = FeatureTable(table["names"].tolist(), table["features"])
        if not self._blind:
            self._see = Session(folder / "see.onnx", providers)

    def see(self, image: ImageSource | Seen[Regions]) -> Seen[Regions]:
        if self.reads_pixels or isinstance(image, Seen):
            return super().see(image)
        if self._blind:
            return Seen(self, [])
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else ""
        if (row := self._table.row(name)) is None:
            raise VqaError(f"{name or 'That picture'} is not among the names in features.npz.")
        return Seen(self, self._see(self._table.features[row : row + 1]))

    def _encode(self, picture: Image.Image) -> Regions:
        return self._see(self._preprocessing.resize(picture)[None])

    def _best_answers(
        self, encoding: Regions, questions: list[str], count: int
    ) -> list[list[Candidate]]:
        return [self._likeliest(self._steps(encoding, question), count) for question in questions]

    def _score_choices(
        self, encoding: Regions, questions: list[str], choices: list[str]
    ) -> NDArray[np.floating]:
        scores = np.full((len(questions), len(choices)), -np.inf)
        spelt = list(map(self._text.encode_choice, choices))
        for row, question in zip(scores, questions, strict=True):
            steps = self._steps(encoding, question)
            for column, items in enumerate(spelt):
                if items:
                    row[column] = steps(items[:-1])[range(len(items)), items].sum()
        return scores

    def _heat_maps(self, encoding: Regions, question: str, answer: str) -> Floats:
        for attention in self._run(encoding, question, ())[1:]:
            if (side := math.isqrt(attention.shape[-1])) ** 2 == attention.shape[-1]:
                return attention.reshape(-1, side, side)
        raise VqaError(f"{self.name} has no attention over a square grid.")

    def _likeliest(self, steps: Callable[[Prefix], Floats], count: int) -> list[Candidate]:
        spell, most = self._text.spell, self._settings.max_answer_items
        if self._settings.target != "items":
            scores = steps(())[0]
            order = len(SPECIALS) + (-scores[len(SPECIALS) :]).argsort(stable=True)
            return [Candidate(spell([item]), float(scores[item])) for item in order[:count]]

        def next_items(wanted: dict[int, list[Prefix]]) -> Floats:
            scores = np.stack([steps(prefix)[len(prefix)] for prefix in wanted[0]])
            scores[:, UNKNOWN] = -np.inf
            return scores

        return best_answers(
            next_items, spell, questions=1, count=count, end=END_OF_ANSWER, max_tokens=most
        )[0]

    def _steps(self, regions: Regions, question: str) -> Callable[[Prefix], Floats]:
        """From the items written so far to the log probabilities at each step, (S, V)."""
        run = cache(lambda written: self._run(regions, question, written)[0][0])
        return run if self._settings.decoder == "feedback" else lambda _: run(())

    def _run(self, regions: Regions, question: str, written: Prefix) -> list[Floats]:
        words = self._text.pad_questions([self._text.encode_question(question)])
        if self._settings.decoder != "feedback":
            return self._answer(words, *regions)
        return self._answer(words, *regions, pad([written], self._settings.max_answer_items))
