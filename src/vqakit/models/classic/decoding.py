"""From a network's states, one for each question, to answers."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vqakit.answering import Candidate
from vqakit.answering.search import Prefix, best_answers
from vqakit.models.classic.network import Network, log_likelihood
from vqakit.models.classic.text import END_OF_ANSWER, SPECIALS, UNKNOWN, Text, Tokens, pad

_CHOICES_AT_ONCE = 256


def likeliest(network: Network, text: Text, states: Tensor, count: int) -> list[list[Candidate]]:
    """For each question its `count` likeliest answers. `<unk>` is never one."""
    if network.settings.target != "items":
        scores = _after(network, states, [()] * len(states))[:, len(SPECIALS) :]
        # The stable sort and argmax break a tie alike, whatever `count` is.
        order = scores.argmax(1)[:, None] if count == 1 else (-scores).argsort(stable=True)
        return [
            [Candidate(text.spell([len(SPECIALS) + n]), float(row[n])) for n in best[:count]]
            for row, best in zip(scores, order, strict=True)
        ]

    def next_tokens(wanted: dict[int, list[Prefix]]) -> NDArray[np.float32]:
        owners = [question for question, prefixes in wanted.items() for _ in prefixes]
        return _after(network, states[owners], [p for group in wanted.values() for p in group])

    most = network.settings.max_answer_items
    return best_answers(
        next_tokens,
        text.spell,
        questions=len(states),
        count=count,
        end=END_OF_ANSWER,
        max_tokens=most,
    )


def sample(network: Network, text: Text, state: Tensor, chance: np.random.Generator) -> Candidate:
    """Draw one question's answer from softmax(log p / temperature), an item at a time."""
    settings = network.settings
    written: Prefix = ()
    total = 0.0
    while True:
        scores = _after(network, state[None], [written])[0]
        drawn = scores / settings.temperature + chance.gumbel(size=len(scores))
        if not written:
            drawn[END_OF_ANSWER] = -np.inf
        full = bool(written) and len(written) == settings.max_answer_items
        token = END_OF_ANSWER if full else int(drawn.argmax())
        written, total = (*written, token), total + float(scores[token])
        if token == END_OF_ANSWER or settings.target != "items":
            return Candidate(text.spell(written), total)


def score_answers(network: Network, state: Tensor, answers: Sequence[Tokens]) -> Tensor:
    """The log probability of each answer to one question."""
    scores = []
    for some in torch.from_numpy(pad(answers)).to(state.device).split(_CHOICES_AT_ONCE):
        steps = network.next_items(state.expand(len(some), *state.shape), some[:, :-1])
        scores.append(log_likelihood(steps, some))
    return torch.cat(scores)


def _after(network: Network, states: Tensor, prefixes: list[Prefix]) -> NDArray[np.float32]:
    """Log probabilities (prefixes, V) of the item that follows each."""
    steps = network.next_items(states, torch.from_numpy(pad(prefixes)).to(states.device))
    scores: NDArray[np.float32] = steps[range(len(steps)), list(map(len, prefixes))].cpu().numpy()
    scores[:, UNKNOWN] = -np.inf
    return scores
