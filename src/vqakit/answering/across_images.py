"""Answering about many pictures at once, for the models that gain by it."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vqakit.answering.answer import Answer
from vqakit.answering.limits import check_options, check_question
from vqakit.answering.model import Candidate, Model, Seen, _answer

type Pixels = NDArray[np.uint8]
#: A picture's number, and a question about it.
type Asked = tuple[int, str]


class _Across[Encoding, Picture](Model[Encoding]):
    """A model whose batches may mix pictures."""

    def ask_across(
        self, pictures: Sequence[Picture], asked: Sequence[Asked], top_k: int, min_confidence: float
    ) -> list[Answer]:
        """The answers of `ask`, but for rounding."""
        check_options(top_k, min_confidence)
        for _, question in asked:
            check_question(question)
        with self._lock:
            found = self._best_answers_across(pictures, asked, top_k)
        return [
            _answer(question, ranked, min_confidence)
            for (_, question), ranked in zip(asked, found, strict=True)
        ]

    @abstractmethod
    def _best_answers_across(
        self, pictures: Sequence[Picture], asked: Sequence[Asked], count: int
    ) -> list[list[Candidate]]: ...


class AcrossSeen[Encoding](_Across[Encoding, Seen[Encoding]]):
    """It mixes pictures that it has already seen, and its answers are exactly those of `ask`."""


class AcrossImages[Encoding](_Across[Encoding, Pixels]):
    """It also sees many pictures at once, as a GPU does best, and keeps nothing of them."""

    #: The most that `ask_across` takes.
    images_at_once: int

    @abstractmethod
    def pixels_of(self, picture: Image.Image) -> Pixels:
        """What `ask_across` takes for a picture. Threads may call this side by side."""
