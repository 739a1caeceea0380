"""What a model returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Alternative:
    text: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Answer:
    """The best answer to one question.

    `confidence` is the probability of the whole answer. When it falls short of `min_confidence`,
    `abstained` is true and `text` still holds the best guess.
    """

    question: str
    text: str
    confidence: float
    abstained: bool = False
    alternatives: tuple[Alternative, ...] = ()

    def __str__(self) -> str:
        return self.text

    @property
    def ranked(self) -> tuple[Alternative, ...]:
        """The answer itself, then its alternatives."""
        return (Alternative(self.text, self.confidence), *self.alternatives)

    def to_dict(self) -> dict[str, object]:
        """The fields of every JSON output."""
        return {
            "question": self.question,
            "answer": self.text,
            "confidence": self.confidence,
            "abstained": self.abstained,
            "alternatives": [
                {"answer": other.text, "confidence": other.confidence}
                for other in self.alternatives
            ],
        }


@dataclass(frozen=True, slots=True, eq=False)
class Explanation:
    """An answer, and where the model looked for it.

    `heat_maps` is (hops, rows, columns). Each grid covers the whole upright picture and peaks at 1.
    """

    answer: Answer
    heat_maps: NDArray[np.float32]
