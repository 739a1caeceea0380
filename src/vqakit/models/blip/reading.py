"""BLIP's work on one image and some questions, on whichever engine suits the device."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vqakit.answering import Candidate
from vqakit.answering.search import Prefix, best_answers
from vqakit.models.blip.attention_map import attention_map
from vqakit.models.blip.checkpoint import Sizes
from vqakit.models.blip.drafts import Drafter
from vqakit.models.blip.engine import Arrays, Engine
from vqakit.models.blip.packing import HIDDEN, Tokens, pack_prefixes, pack_questions
from vqakit.models.blip.words import Words

type Floats = NDArray[np.float32]

MAX_ANSWER_TOKENS = 20
_ROWS_PER_PASS = 128  # of the decoder, when scoring choices; each takes a vocabulary of memory


class SeenImage(NamedTuple):
    """The engine's own arrays; `stages.py` gives their shapes."""

    owners: Any
    tokens: Any
    #: The tokens' attention bias, then the keys and values.
    memory: Arrays


class Opening(NamedTuple):
    """The decoder before it has written anything."""

    #: The log probability that each token begins the answer, (Q, V).
    tokens: Floats
    states: Floats  # (Q, D)


def pixels_of(picture: Image.Image, side: int) -> NDArray[np.uint8]:
    """What the network takes: (1, side, side, 3), squeezed to a square as in its training."""
    return np.array(picture.resize((side, side), Image.Resampling.BICUBIC))[None]


@dataclass(frozen=True)
class Reader:
    """An engine with its tokenizer. One thread at a time may use it."""

    engine: Engine
    words: Words
    sizes: Sizes
    drafter: Drafter | None = None

    def see(self, picture: Image.Image) -> SeenImage:
        return self.remember(*self.engine.see(pixels_of(picture, self.sizes.image_side)))

    def remember(self, owners: Any, bias: Any, tokens: Any) -> SeenImage:
        return SeenImage(owners, tokens, [bias, *self.engine.remember(tokens)])

    def read(self, image: SeenImage, questions: Sequence[str]) -> Reading:
        """What this gives is valid until the next call."""
        return Reading(self, image, questions)


class Reading:
    """Questions that the encoder has read, and all that the decoder can tell of them."""

    def __init__(self, reader: Reader, image: SeenImage, questions: Sequence[str]) -> None:
        self._reader, self._engine, self._image = reader, reader.engine, image
        self._count = len(questions)
        text = pack_questions([reader.words.question(question) for question in questions])
        self._queries, self._summaries, *self._memory = self._engine.read(text, image.memory)

    @cached_property
    def summaries(self) -> Floats:
        """Each question's first and mean state, (Q, 2 D)."""
        return self._engine.to_numpy(self._summaries).copy()

    @cached_property
    def opening(self) -> Opening:
        scores, states = self._first_pass
        return Opening(scores[: self._count], states[: self._count])

    def best_answers(self, count: int) -> list[list[Candidate]]:
        """For each question its `count` likeliest distinct answers, best first."""
        words = self._reader.words
        return best_answers(
            self._next_tokens,
            words.spell,
            questions=self._count,
            count=count,
            end=words.end,
            max_tokens=MAX_ANSWER_TOKENS,
        )

    def score_choices(self, choices: Sequence[str]) -> NDArray[np.float64]:
        """Log probabilities, (questions, choices); -inf for what the tokenizer cannot spell."""
        words = self._reader.words
        spelt = [words.choice(choice) for choice in choices]
        scores: list[dict[Tokens, float]] = [{} for _ in range(self._count)]
        openings = {}
        for answers, rows in _passes(sorted(set(spelt) - {()})):
            together = max(1, _ROWS_PER_PASS // len(rows))
            for first in range(0, self._count, together):
                group = range(first, min(first + together, self._count))
                tables, states = self._write([list(rows)] * len(group), first)
                for number, start in zip(group, itertools.count(0, len(rows))):
                    if number not in openings:
                        openings[number] = tables[start].copy(), states[start].copy()
                    for answer in answers:
                        path = [start + rows[prefix] for prefix in _prefixes(answer)]
                        scores[number][answer] = float(tables[path, [*answer, words.end]].sum())
        if openings:  # it came with them, which saves a pass
            self.opening = Opening(*map(np.stack, zip(*openings.values(), strict=True)))
        return np.array([[known.get(answer, -np.inf) for answer in spelt] for known in scores])

    def heat_map(self) -> Floats:
        """Where a lone question's words drew from the picture."""
        arrays = (self._queries, self._image.owners, *self._image.memory)
        side = self._reader.sizes.grid_side
        return attention_map(*map(self._engine.to_numpy, arrays), grid_side=side)

    def _write(self, prefixes: Sequence[Sequence[Prefix]], first: int = 0) -> tuple[Floats, Floats]:
        """After each prefix of each question from `first` on: the next token's log probabilities,
        and the decoder's state. Both are valid until the next call.
        """
        start = self._reader.words.answer_start
        started = [[(start, *prefix) for prefix in group] for group in prefixes]
        memory = self._memory
        if len(prefixes) < self._count:
            memory = [part[first : first + len(prefixes)] for part in memory]
        scores, states = self._engine.write(*pack_prefixes(started), memory)
        return self._engine.to_numpy(scores), self._engine.to_numpy(states)

    @cached_property
    def _first_prefixes(self) -> list[list[Prefix]]:
        drafter = self._reader.drafter
        if drafter and self._count == 1:  # with more, arithmetic is the limit
            return [[(), *drafter.guess(self.summaries[0])]]
        return [[()]] * self._count

    @cached_property
    def _first_pass(self) -> tuple[Floats, Floats]:
        scores, states = self._write(self._first_prefixes)
        return scores.copy(), states.copy()

    def _next_tokens(self, wanted: dict[int, list[Prefix]]) -> Floats:
        known = [(n, prefix) for n, group in enumerate(self._first_prefixes) for prefix in group]
        asked = [(n, prefix) for n, group in wanted.items() for prefix in group]
        if set(asked) <= set(known):
            return self._first_pass[0][list(map(known.index, asked))]
        # All of them: in another layout, the last bit could differ.
        return self._write([wanted.get(number, []) for number in range(self._count)])[0]


class JointReading(Reading):
    """Questions on several pictures, for `best_answers`: the decoder needs no picture.

    The engine's arrays must be NumPy's.
    """

    def __init__(self, reader: Reader, groups: Sequence[tuple[SeenImage, Sequence[str]]]) -> None:
        earlier = []
        for group in groups[:-1]:
            super().__init__(reader, *group)
            earlier.append([array.copy() for array in self._memory])
        super().__init__(reader, *groups[-1])
        if earlier:
            biases, *layers = zip(*earlier, self._memory, strict=True)
            self._memory = [_joined(biases, HIDDEN), *(_joined(layer, 0) for layer in layers)]
            self._count = len(self._memory[0])


def _joined(arrays: Sequence[Floats], padding: float) -> Floats:
    """Along the first axis; the others grow to the largest."""
    largest = map(max, zip(*(array.shape[1:] for array in arrays), strict=True))
    joined = np.full((sum(map(len, arrays)), *largest), padding, arrays[0].dtype)
    for array, start in zip(
        arrays, itertools.accumulate(map(len, arrays), initial=0), strict=False
    ):
        joined[start:][tuple(map(slice, array.shape))] = array
    return joined


def _prefixes(answer: Tokens) -> list[Prefix]:
    return [answer[:length] for length in range(len(answer) + 1)]


def _passes(answers: list[Tokens]) -> Iterator[tuple[list[Tokens], dict[Prefix, int]]]:
    """Share sorted answers among decoder passes. Each comes with a row for every prefix."""
    taken: list[Tokens] = []
    rows: dict[Prefix, int] = {}
    for answer in answers:
        if taken and len(rows) + len(answer) > _ROWS_PER_PASS:
            yield taken, rows
            taken, rows = [], {}
        taken.append(answer)
        for prefix in _prefixes(answer):
            rows.setdefault(prefix, len(rows))
    if taken:
        yield taken, rows
