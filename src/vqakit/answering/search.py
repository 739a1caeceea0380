"""Best-first search for the likeliest whole answers of a model that writes token by token.

A prefix only loses probability as it grows, so a finished answer that beats every open prefix is
the likeliest of all. Greedy decoding and beam search promise no such thing.
"""

import heapq
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from vqakit.answering.model import Candidate

type Prefix = tuple[int, ...]
#: Takes the open prefixes by question number. Gives the log probabilities of the next token,
#: (prefixes, vocabulary), in the order asked; -inf forbids a token.
type NextTokens = Callable[[dict[int, list[Prefix]]], NDArray[np.floating]]

_PREFIXES_PER_STEP = 4
# A likely prefix nearly always ends likely, so those far behind it wait and are seldom needed.
_FOLLOW_WITHIN = math.log(2)
_CONTINUATIONS = 128
_MAX_STEPS = 64


def best_answers(
    next_tokens: NextTokens,
    spell: Callable[[Prefix], str],
    *,
    questions: int,
    count: int,
    end: int,
    max_tokens: int,
) -> list[list[Candidate]]:
    """For each question the `count` likeliest distinct answers, best first.

    An answer is one to `max_tokens` tokens and then `end`. `spell` gives its text.
    """
    searches = [_Search(spell, count, end, max_tokens) for _ in range(questions)]
    while wanted := {
        number: prefixes for number, search in enumerate(searches) if (prefixes := search.pick())
    }:
        rows = iter(next_tokens(wanted))
        for number, prefixes in wanted.items():
            for prefix in prefixes:
                searches[number].extend(prefix, next(rows))
    return [search.ranked() for search in searches]


class _Search:
    """One question's search. Until the best answer is settled, no step depends on `count`."""

    def __init__(self, spell: Callable[[Prefix], str], count: int, end: int, max_tokens: int):
        self._spell, self._count, self._end, self._max_tokens = spell, count, end, max_tokens
        self._steps = 0
        self._finished: dict[str, float] = {}
        self._picked: dict[Prefix, float] = {}
        self._open: list[tuple[float, Prefix]] = [(0.0, ())]  # a heap, by negated score

    def pick(self) -> list[Prefix]:
        """The prefixes to extend next; none when the search is over."""
        self._steps += 1
        if not self._open or (self._steps > _MAX_STEPS and self._finished):
            return []
        leader = -self._open[0][0]
        if leader > (best := self._score_at(1)):
            floor, width = max(best, leader - _FOLLOW_WITHIN), _PREFIXES_PER_STEP
        else:
            floor, width = self._score_at(self._count), self._count + 1
        self._picked = {}
        while self._open and len(self._picked) < width and -self._open[0][0] > floor:
            cost, prefix = heapq.heappop(self._open)
            self._picked[prefix] = -cost
        return list(self._picked)

    def extend(self, prefix: Prefix, next_token: NDArray[np.floating]) -> None:
        score = self._picked[prefix]
        ended = score + float(next_token[self._end])
        if prefix and (text := self._spell(prefix)) and ended > self._finished.get(text, -math.inf):
            self._finished[text] = ended
        if len(prefix) == self._max_tokens:
            return
        tokens = np.flatnonzero(next_token > self._score_at(self._count) - score)
        if len(tokens) > _CONTINUATIONS:
            tokens = tokens[np.argpartition(next_token[tokens], -_CONTINUATIONS)[-_CONTINUATIONS:]]
        for token, step in zip(tokens.tolist(), next_token[tokens].tolist(), strict=True):
            if token != self._end:
                heapq.heappush(self._open, (-(score + step), (*prefix, token)))

    def ranked(self) -> list[Candidate]:
        order = sorted(self._finished.items(), key=lambda item: -item[1])
        return [Candidate(*item) for item in order[: self._count]]

    def _score_at(self, rank: int) -> float:
        scores = heapq.nlargest(rank, self._finished.values())
        return scores[-1] if len(scores) == rank else -math.inf
