"""The interface of every model: see an image once, then answer any number of questions."""

import math
import os
import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vqakit.answering.answer import Alternative, Answer, Explanation
from vqakit.answering.limits import check_options, check_question, distinct_choices
from vqakit.errors import VqaError
from vqakit.images import ImageSource, image_content, image_key, read_image

CACHED_IMAGES = 8


class Candidate(NamedTuple):
    text: str
    log_probability: float


@dataclass(frozen=True, slots=True, eq=False)
class Seen[Encoding]:
    """An image as one model encoded it. It stays valid for as long as you hold it."""

    model: Model[Encoding] = field(repr=False)
    encoding: Encoding = field(repr=False)


class Model[Encoding](ABC):
    """Answers questions about images. Safe to share between threads.

    A family supplies the methods under "What a family supplies". They get checked input and are
    called one at a time, so they need no lock of their own.
    """

    #: The picture's shorter side that the model can use; larger ones may be decoded smaller.
    image_side: int | None = None
    #: False where `see` takes an image's name, or anything at all, and opens no file.
    reads_pixels: bool = True
    #: How many questions go through the network together.
    batch_size: int = 16
    #: How many of the last images `see` remembers.
    cached_images: int = CACHED_IMAGES

    def __init__(self, name: str) -> None:
        self.name = name
        #: Changes whenever the answers may: with the weights, the precision or the engine.
        self.fingerprint = name
        self._lock = threading.RLock()
        self._recently_seen: OrderedDict[str, Encoding] = OrderedDict()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def see(self, image: ImageSource | Seen[Encoding]) -> Seen[Encoding]:
        """Encode an image, unless the same content was among the last few seen."""
        if isinstance(image, Seen):
            if image.model is not self:
                raise VqaError("That image was seen by another model. Give this one the picture.")
            return image
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else ""
        content = image_content(image, side=self.image_side)
        key = image_key(content)
        with self._lock:
            if key in self._recently_seen:
                self._recently_seen.move_to_end(key)
                return Seen(self, self._recently_seen[key])
        picture = read_image(content, side=self.image_side, name=name)
        with self._lock:
            if key not in self._recently_seen:  # another thread may have got there first
                self._recently_seen[key] = self._encode(picture)
            seen = Seen(self, self._recently_seen[key])
            while len(self._recently_seen) > self.cached_images:
                self._recently_seen.popitem(last=False)
            return seen

    def remembers(self, key: str) -> bool:
        """Whether the image with this `image_key` is among the last few seen."""
        return key in self._recently_seen

    @overload
    def ask(  # type: ignore[overload-overlap]  # a str is itself a sequence of str
        self,
        image: ImageSource | Seen[Encoding],
        question: str,
        *,
        top_k: int = 1,
        choices: Iterable[str] | None = None,
        min_confidence: float = 0.0,
    ) -> Answer: ...

    @overload
    def ask(
        self,
        image: ImageSource | Seen[Encoding],
        question: Sequence[str],
        *,
        top_k: int = 1,
        choices: Iterable[str] | None = None,
        min_confidence: float = 0.0,
    ) -> list[Answer]: ...

    def ask(
        self,
        image: ImageSource | Seen[Encoding],
        question: str | Sequence[str],
        *,
        top_k: int = 1,
        choices: Iterable[str] | None = None,
        min_confidence: float = 0.0,
    ) -> Answer | list[Answer]:
        """Answer one question, or a list of them, about an image.

        `top_k - 1` alternatives come with each answer. With `choices`, the answer is one of them
        and confidences are shares among them. Below `min_confidence` the answer is `abstained`.
        """
        single = isinstance(question, str | bytes) or not isinstance(question, Iterable)
        questions: list[str] = [question] if single else list(question)  # type: ignore[list-item]
        for text in questions:
            check_question(text)
        check_options(top_k, min_confidence)
        offered = None if choices is None else distinct_choices(choices)
        encoding = self.see(image).encoding

        ranked: dict[str, list[Candidate]] = {}
        by_length = sorted(set(questions), key=lambda text: (len(text), text))
        for start in range(0, len(by_length), self.batch_size):
            batch = by_length[start : start + self.batch_size]
            with self._lock:
                if offered is None:
                    found = self._best_answers(encoding, batch, top_k)
                else:
                    scores = self._score_choices(encoding, batch, offered)
                    found = [_rank_choices(offered, row)[:top_k] for row in scores]
            ranked.update(zip(batch, found, strict=True))
        answers = [_answer(text, ranked[text], min_confidence) for text in questions]
        return answers[0] if single else answers

    def explain(
        self,
        image: ImageSource | Seen[Encoding],
        question: str,
        *,
        top_k: int = 5,
        choices: Iterable[str] | None = None,
        min_confidence: float = 0.0,
    ) -> Explanation:
        """Answer a question and tell where the model looked. `vqakit.explain` draws that."""
        check_question(question)
        seen = self.see(image)
        answer = self.ask(
            seen, question, top_k=top_k, choices=choices, min_confidence=min_confidence
        )
        return self.explain_answer(seen, answer)

    def explain_answer(self, image: ImageSource | Seen[Encoding], answer: Answer) -> Explanation:
        """`explain` for an answer that `ask` has already given about this image."""
        encoding = self.see(image).encoding
        with self._lock:
            maps = self._heat_maps(encoding, answer.question, answer.text)
        peaks = maps.max(axis=(1, 2), keepdims=True)
        return Explanation(answer, maps / peaks.clip(np.finfo(np.float32).tiny))

    def for_scoring(self) -> Model[Encoding]:
        """This model as `predict` and `evaluate` use it: its answers are a word or a phrase.

        A family that writes sentences gives a twin, with a fingerprint of its own.
        """
        return self

    # What a family supplies

    @abstractmethod
    def _encode(self, picture: Image.Image) -> Encoding:
        """All the work that depends on the image alone."""

    @abstractmethod
    def _best_answers(
        self, encoding: Encoding, questions: list[str], count: int
    ) -> list[list[Candidate]]:
        """For each question its `count` likeliest distinct answers, best first."""

    @abstractmethod
    def _score_choices(
        self, encoding: Encoding, questions: list[str], choices: list[str]
    ) -> NDArray[np.floating]:
        """Log probabilities, (questions, choices); -inf for what the model cannot say."""

    @abstractmethod
    def _heat_maps(self, encoding: Encoding, question: str, answer: str) -> NDArray[np.float32]:
        """Non-negative grids, (hops, rows, columns), or a `VqaError` if the model has none."""


def _rank_choices(choices: list[str], scores: NDArray[np.floating]) -> list[Candidate]:
    total = np.logaddexp.reduce(scores, dtype=np.float64)
    if total == -np.inf:
        raise VqaError("The model knows none of the choices: " + ", ".join(choices[:5]) + ".")
    order = np.argsort(-scores, kind="stable")
    return [Candidate(choices[index], float(scores[index] - total)) for index in order]


def _answer(question: str, ranked: list[Candidate], min_confidence: float) -> Answer:
    best, *others = (Alternative(text, min(1.0, math.exp(score))) for text, score in ranked)
    abstained = best.confidence < min_confidence
    return Answer(question, best.text, best.confidence, bool(abstained), tuple(others))
