"""Finding answers where each token is dear and an answer may run to paragraphs.

The likeliest text of all is often a stub, and out of reach. So the search follows the likeliest
token to the end of an answer, then tries the likeliest turns that it passed, for a bounded time.
"""

import heapq
import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vqakit.answering import Candidate
from vqakit.answering.search import Prefix

type NextToken = Callable[[Prefix], NDArray[np.float32]]

PHRASE_TOKENS = 32
CUT_OFF = " …"

_TURNS = 16  # kept at each token
_STEPS_PER_ALTERNATIVE = 32
_MOST_ALTERNATIVE_STEPS = 256
# A spelling that starts this much less likely than another of the same choice adds next to nothing.
_NEGLIGIBLE = math.log(1000)


class Style(NamedTuple):
    max_tokens: int
    #: For how many steps a likelier answer than the first is looked for.
    patience: int


SENTENCES = Style(max_tokens=256, patience=0)
PHRASES = Style(max_tokens=PHRASE_TOKENS, patience=48)


def find_answers(
    next_token: NextToken,
    spell: Callable[[Prefix], str],
    ends: Collection[int],
    style: Style,
    count: int,
) -> list[Candidate]:
    """Up to `count` distinct answers, best first. The first is settled before `count` matters."""
    search = _Search(next_token, spell, ends)
    search.go_on(1, style.max_tokens, 4 * style.max_tokens, until_found=True)
    search.go_on(1, style.max_tokens, style.patience)
    if not search.found:
        return []
    best = search.ranked()[0]
    if search.longest <= PHRASE_TOKENS:  # a paragraph's rivals would each take as long as it did
        search.settle(best)
        steps = min(_STEPS_PER_ALTERNATIVE * (count - 1), _MOST_ALTERNATIVE_STEPS)
        search.go_on(count, PHRASE_TOKENS, steps)
    return search.ranked()[:count]


class _Search:
    def __init__(
        self, next_token: NextToken, spell: Callable[[Prefix], str], ends: Collection[int]
    ):
        self._next_token, self._spell, self._ends = next_token, spell, ends
        self._turns: list[tuple[float, Prefix]] = [(0.0, ())]  # a heap, by negated score
        self._settled: Candidate | None = None
        self.found: dict[str, float] = {}
        self.longest = 0

    def ranked(self) -> list[Candidate]:
        return [Candidate(*item) for item in sorted(self.found.items(), key=lambda item: -item[1])]

    def settle(self, best: Candidate) -> None:
        self._settled = best

    def go_on(self, count: int, max_tokens: int, steps: int, until_found: bool = False) -> None:
        """Follow turns until none can be among the best `count`, or the steps are used up."""
        while self._turns and steps > 0 and not (until_found and self.found):
            floor = [*self.ranked()[count - 1 :], Candidate("", -math.inf)][0].log_probability
            if -self._turns[0][0] <= floor:
                return
            cost, prefix = heapq.heappop(self._turns)
            score = -cost
            while not (ended := bool(prefix) and prefix[-1] in self._ends):
                if len(prefix) >= max_tokens or score <= floor or not steps:
                    break
                score, prefix = self._step(score, prefix)
                steps -= 1
            if ended:
                self._note(self._spell(prefix[:-1]), score, len(prefix))
            elif until_found and (text := self._spell(prefix)):
                self._note(text + CUT_OFF, score, len(prefix) + 1)
            elif len(prefix) < max_tokens:
                heapq.heappush(self._turns, (-score, prefix))

    def _step(self, score: float, prefix: Prefix) -> tuple[float, Prefix]:
        scores = self._next_token(prefix)
        few = np.argpartition(-scores, min(_TURNS, len(scores)) - 1)[:_TURNS].tolist()
        likeliest = sorted(few, key=lambda token: (-scores[token], token))
        taken, *passed = ((score + float(scores[token]), (*prefix, token)) for token in likeliest)
        for turn_score, turn in passed:
            heapq.heappush(self._turns, (-turn_score, turn))
        return taken

    def _note(self, text: str, score: float, length: int) -> None:
        if (best := self._settled) and (text == best.text or score >= best.log_probability):
            return
        if text and score > self.found.get(text, -math.inf):
            self.found[text] = score
            self.longest = max(self.longest, length)


def score_choice(
    next_token: NextToken, spellings: Sequence[Prefix], ends: Collection[int]
) -> float:
    """The log probability that the answer is any of these spellings, and then ends."""
    starts = [float(next_token(())[spelling[0]]) for spelling in spellings]
    total = -math.inf
    for start, spelling in zip(starts, spellings, strict=True):
        if start > max(starts) - _NEGLIGIBLE:
            score = sum(float(next_token(spelling[:n])[token]) for n, token in enumerate(spelling))
            ending = np.logaddexp.reduce(next_token(spelling)[list(ends)])
            total = float(np.logaddexp(total, score + ending))
    return total
