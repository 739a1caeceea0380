"""From people's answers to what the model is taught to say."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from vqakit.data import Example
from vqakit.metrics.conventions import Convention
from vqakit.models.classic.text import PAD, Text, Tokens, answer_key, commonest_entries, pad
from vqakit.training.classic.settings import AnswerMode

type Rows = NDArray[np.intp]


class Targets:
    """Each row is a question and its answers, whose shares add up to 1."""

    def __init__(
        self, table: NDArray[np.int64], questions: Rows, counts: Rows, answers: Rows
    ) -> None:
        """`answers` are lines of `table`, row after row; `counts` tells how many each row has."""
        self.table, self.questions, self.counts, self.answers = table, questions, counts, answers
        self._starts = np.cumsum(counts) - counts

    @classmethod
    def encode(cls, text: Text, given: Sequence[Sequence[str]]) -> Targets:
        """A row for each question, from the answers given to it."""
        lines: dict[Tokens, int] = {}
        line = cache(lambda answer: lines.setdefault(text.encode_answer(answer), len(lines)))
        answers = np.fromiter(map(line, chain.from_iterable(given)), np.intp)
        counts = np.fromiter(map(len, given), np.intp)
        return cls(pad(list(lines)), np.arange(len(given)), counts, answers)

    def __len__(self) -> int:
        return len(self.questions)

    def item_uses(self, vocabulary: int) -> NDArray[np.floating]:
        """How many rows say each item, counting an answer by its share."""
        by_line = np.bincount(self.answers, (1 / self.counts).repeat(self.counts))
        weights = by_line[:, None] * (self.table != PAD)
        return np.bincount(self.table.ravel(), weights.ravel(), vocabulary)

    def repeated(self) -> Targets:
        """A row for each answer."""
        questions = self.questions.repeat(self.counts)
        return Targets(self.table, questions, np.ones_like(questions), self.answers)

    def drawn(self, chance: np.random.Generator) -> Targets:
        """One answer for each row, by lot."""
        answers = self.answers[self._starts + chance.integers(self.counts)]
        return Targets(self.table, self.questions, np.ones_like(self.counts), answers)

    def of(self, rows: Rows) -> tuple[Rows, NDArray[np.int64], NDArray[np.float32]]:
        """For each distinct answer of these rows: its place among them, its tokens, its share."""
        counts = self.counts[rows]
        places = np.arange(len(rows)).repeat(counts)
        offsets = (self._starts[rows] - np.cumsum(counts) + counts).repeat(counts)
        pairs = places * len(self.table) + self.answers[offsets + np.arange(len(places))]
        pairs, uses = np.unique(pairs, return_counts=True)
        places, lines = np.divmod(pairs, len(self.table))
        tokens = self.table[lines]
        return places, tokens[:, tokens.any(0)], (uses / counts[places]).astype(np.float32)


def usable_answers(
    examples: Sequence[Example], convention: Convention, mode: AnswerMode, top: int
) -> list[tuple[str, ...]]:
    """Each question's answers after the top-K filter and the mode's own. Some may have none."""
    key = cache(partial(answer_key, convention=convention))
    uses = Counter(filter(str.strip, chain.from_iterable(e.answers for e in examples)))
    commonest = set(map(key, commonest_entries(uses, top, key)))
    allowed = {answer for answer in uses if key(answer) in commonest}

    def usable(example: Example) -> tuple[str, ...]:
        answers = tuple(filter(allowed.__contains__, example.answers))
        if mode == "single_frequent" and answers:
            keys = list(map(key, answers))
            return (max(answers, key=lambda answer: keys.count(key(answer))),)
        if "confident" in mode and example.answer_confidences:
            pairs = zip(example.answers, example.answer_confidences, strict=True)
            sure = tuple(a for a, confidence in pairs if confidence == "yes" and a in allowed)
            return sure or (answers if mode == "single_confident" else ())
        return answers

    return list(map(usable, examples))


def epoch_targets(
    targets: Targets, mode: AnswerMode, seed: int, chance: np.random.Generator
) -> Targets:
    """What one epoch is taught. `chance` is that epoch's, and `seed` the run's."""
    match mode:
        case "single_random" | "single_confident":
            return targets.drawn(np.random.default_rng(seed))
        case "single_random_each_epoch":
            return targets.drawn(chance)
        case "all_repeat" | "all_repeat_confidentonly":
            return targets.repeated()
        case _:
            return targets


def shuffled_in_groups(images: Rows, most: int, chance: np.random.Generator) -> Rows:
    """An order of rows in which those about one image come together, `most` at a time."""
    order = chance.permutation(len(images))
    order = order[np.argsort(images[order], kind="stable")]
    rank_in_image = np.arange(len(order)) - np.searchsorted(images[order], images[order])
    groups = np.cumsum(rank_in_image % most == 0) - 1
    places: Rows = chance.permutation(int(groups[-1]) + 1)[groups]
    return order[np.argsort(places, kind="stable")]
