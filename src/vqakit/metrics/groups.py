"""Labels and answers as numbers, so that millions of them are compared and summed in NumPy."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]


def numbered[T: Hashable](labels: Iterable[T]) -> tuple[list[T], Indices]:
    """The distinct labels in order of appearance, and each label's position among them."""
    numbers: dict[T, int] = defaultdict(count().__next__)
    groups = np.fromiter(map(numbers.__getitem__, labels), np.intp)
    return list(numbers), groups


def sums_by_group(scores: Floats, groups: Indices) -> Floats:
    """(metrics, questions) to (metrics, groups), given each question's group number."""
    return np.array([np.bincount(groups, weights=row) for row in scores], dtype=np.float64)


class Answers(NamedTuple):
    """Questions' answers as positions in `texts`."""

    texts: list[str]
    #: All the human answers end to end. Each question has `counts` of them, from `starts` on.
    human: Indices
    counts: Indices
    starts: Indices
    predicted: Indices

    @classmethod
    def of(cls, truths: Sequence[Sequence[str]], predictions: Sequence[str]) -> Self:
        texts, numbers = numbered(chain(chain.from_iterable(truths), predictions))
        counts = np.fromiter(map(len, truths), np.intp)
        human, predicted = np.split(numbers, [counts.sum()])
        return cls(texts, human, counts, np.cumsum(counts) - counts, predicted)

    def best(self, merits: Indices) -> Indices:
        """Each question's first human answer of the highest merit."""
        highest = np.maximum.reduceat(merits, self.starts).repeat(self.counts)
        places = np.flatnonzero(merits == highest)
        return self.human[places[np.searchsorted(places, self.starts)]]

    def only_the_commonest(self) -> Self:
        """With one human answer to each question: the first of those that most people gave."""
        questions = np.arange(len(self.counts))
        keys = (questions * len(self.texts)).repeat(self.counts) + self.human
        later_copies = np.zeros(len(keys), np.intp)
        for gap in range(1, self.counts.max()):
            later_copies[:-gap] += keys[:-gap] == keys[gap:]
        human = self.best(later_copies)
        return self._replace(human=human, counts=np.ones_like(human), starts=questions)
