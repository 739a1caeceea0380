"""What teaching learns, and how that and the base model's answers make one answer.

Shapes: Q questions, F state values, H hidden values, A taught answers, V tokens, D image values.
Only numpy is needed here, so a taught model starts as quickly as its base.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vqakit.models.taught.answers import Answers

type Floats = NDArray[np.float32]
#: An answer's text and its log probability.
type Scored = tuple[str, float]

#: How many of the base model's likeliest first tokens the head hears of.
HINTS = 64


class Evidence(NamedTuple):
    """What the base model makes of some questions."""

    #: The encoder's first and mean state, and the decoder's state before it writes, (Q, F).
    states: Floats
    #: The likeliest first tokens, and how far each log probability is above the last, (Q, HINTS).
    hint_tokens: NDArray[np.integer]
    hint_lifts: Floats

    @classmethod
    def of(cls, summaries: Floats, first_tokens: Floats, decoder_states: Floats) -> Evidence:
        count = min(HINTS, first_tokens.shape[1])
        tokens = np.argpartition(first_tokens, -count)[:, -count:]
        scores = np.take_along_axis(first_tokens, tokens, 1)
        states = np.concatenate([summaries, decoder_states], 1)
        return cls(states, tokens, scores - scores.min(1, keepdims=True))

    def lifts(self, tokens: NDArray[np.integer]) -> Floats:
        """The lift of each of these tokens, (Q, tokens); zero if it is not among the hints."""
        size = max(tokens.max(), self.hint_tokens.max()) + 1
        lifts = np.zeros((len(self.states), size), np.float32)
        np.put_along_axis(lifts, self.hint_tokens, self.hint_lifts, 1)
        return lifts[:, tokens]


def _linear(inputs: Floats, weights: Floats, bias: Floats) -> Floats:
    # Not `@`: its sums would vary with the batch, and its threads spin on the engine's cores.
    products: Floats = np.vecdot(weights[:, None], inputs).T
    return products + bias


class Head(NamedTuple):
    """Scores the taught answers. It holds numpy's arrays, or in training PyTorch's."""

    hidden_weights: Any  # (H, F)
    hidden_bias: Any
    answer_weights: Any  # (A, H)
    answer_bias: Any
    #: How far it trusts the base model's opinion of an answer's first token, (1).
    trust: Any
    first_tokens: Any  # (A)

    def logits(self, states: Any, lifts: Any, linear: Callable[..., Any] = _linear) -> Any:
        """States (Q, F) and the lifts of `first_tokens` (Q, A) to (Q, A)."""
        hidden = linear(states, self.hidden_weights, self.hidden_bias).clip(min=0)
        return linear(hidden, self.answer_weights, self.answer_bias) + self.trust * lifts


class Domain(NamedTuple):
    """Which pictures and questions the lesson is about. The rest are left to the base model."""

    #: The class tokens of some taught pictures, of length one, (pictures, D).
    looks: Floats
    least_likeness: Floats  # (1)
    #: A linear score of the first states, which are the encoder's. From zero up it is covered.
    question_weights: Floats
    question_bias: Floats  # (1)

    def covers_picture(self, class_token: Floats) -> bool:
        likeness = np.vecdot(self.looks, class_token).max() / np.linalg.norm(class_token)
        return bool(likeness >= self.least_likeness[0])

    def covers_questions(self, states: Floats) -> NDArray[np.bool_]:
        weights = self.question_weights
        return _linear(states[:, : len(weights)], weights[None], self.question_bias)[:, 0] >= 0


class Blend(NamedTuple):
    """The two numbers that are chosen on held-out questions."""

    temperature: float
    #: The share of all probability that the base model gives out.
    base_share: float

    def taught(self, logits: Floats) -> NDArray[np.float64]:
        """The probability that the head gives to each answer, (..., A)."""
        odds = np.exp((logits - logits.max(-1, keepdims=True)) / self.temperature, dtype=np.float64)
        return odds * ((1 - self.base_share) / odds.sum(-1, keepdims=True))


@dataclass(frozen=True)
class Lesson:
    answers: Answers
    head: Head
    domain: Domain
    blend: Blend

    def logits(self, evidence: Evidence) -> Floats:
        logits: Floats = self.head.logits(evidence.states, evidence.lifts(self.head.first_tokens))
        return logits

    def best_answers(self, logits: Floats, general: Sequence[Scored], count: int) -> list[Scored]:
        """Given one question's logits (A), and the base model's `count` best answers to it.

        Only the first of those adds to a taught answer, so the best does not depend on `count`.
        """
        taught, texts = self.blend.taught(logits), self.answers.texts
        found = {texts[n]: taught[n] for n in np.argsort(-taught, kind="stable")[:count].tolist()}
        for rank, (text, score) in enumerate(general):
            text, share = self.answers.spell(text), self.blend.base_share * np.exp(score)
            own = self._chance(taught, text)
            found[text] = own + share if rank == 0 else max(found.get(text, own), share)
        ranked = sorted(found.items(), key=lambda item: (-item[1], item[0]))[:count]
        return [(text, float(np.log(chance))) for text, chance in ranked if chance]

    def numbers_of(self, choices: Sequence[str]) -> list[int]:
        """Each one's among the taught answers, or -1."""
        return [-1 if (number := self.answers.find(text)) is None else number for text in choices]

    def score_choices(
        self, logits: Floats, numbers: list[int], general: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Given logits (A), and for each choice its number and the base model's log probability."""
        taught = np.append(self.blend.taught(logits), 0)[numbers]
        with np.errstate(divide="ignore"):
            return np.logaddexp(np.log(taught), np.log(self.blend.base_share) + general)  # type: ignore[no-any-return]

    def _chance(self, taught: NDArray[np.float64], text: str) -> float:
        return 0.0 if (number := self.answers.find(text)) is None else float(taught[number])
