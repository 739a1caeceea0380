"""The head of a lesson, in the form in which it is trained."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vqakit.answering.limits import MAX_CHOICE_CHARACTERS
from vqakit.models.blip.words import Words
from vqakit.models.taught.lesson import Head
from vqakit.training.loop import Step
from vqakit.training.teaching.observations import Observations
from vqakit.training.teaching.table import Rows, Targets

_DROPOUT = 0.4
_FIRST_TRUST = 0.7
_ROWS_MEASURED = 4096
_NO_TOKEN = 0  # padding, which no answer begins with


class Scorer(nn.Module):
    """An answer's weights are its own plus its tokens', so "red box" learns from "red" too."""

    mean: Tensor
    deviation: Tensor
    first_tokens: Tensor
    _tokens: Tensor
    _starts: Tensor
    _token_shares: Tensor

    def __init__(self, targets: Targets, observed: Observations, words: Words) -> None:
        super().__init__()
        self.targets = targets
        sample = targets.rows[:: -(-len(targets.rows) // _ROWS_MEASURED)]
        states = torch.from_numpy(observed.evidence(sample).states)
        deviation = states.std(0, correction=0)
        self.register_buffer("mean", states.mean(0))
        # The floor keeps a value that hardly varies from magnifying the engine's rounding.
        self.register_buffer("deviation", deviation + deviation.mean() / 10 + 1e-3)

        spelt = [
            words.choice(text[: MAX_CHOICE_CHARACTERS // 4]) or (_NO_TOKEN,)
            for text in targets.answers.texts
        ]
        lengths = torch.tensor(list(map(len, spelt)))
        used, tokens = torch.tensor([t for each in spelt for t in each]).unique(return_inverse=True)
        self.register_buffer("first_tokens", torch.tensor([each[0] for each in spelt]))
        self.register_buffer("_tokens", tokens)
        self.register_buffer("_starts", lengths.cumsum(0) - lengths)
        self.register_buffer("_token_shares", lengths.rsqrt().repeat_interleave(lengths))

        width = max(states.shape[1] // 4, 128)
        uses = np.bincount(targets.numbers.ravel(), targets.shares.ravel())
        self.hidden = nn.Linear(states.shape[1], width)
        self.by_answer = nn.Parameter(torch.zeros(len(spelt), width))
        self.by_token = nn.Parameter(torch.zeros(len(used), width))
        self.bias = nn.Parameter(torch.from_numpy(uses).float().log() / 2)
        self.trust = nn.Parameter(torch.tensor([_FIRST_TRUST]))

    def forward(self, states: Tensor, lifts: Tensor) -> Tensor:
        """See `Head.logits`."""

        def linear(inputs: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
            dropped = functional.dropout(inputs, _DROPOUT, self.training)
            return functional.linear(dropped, weights, bias)

        logits: Tensor = self._head().logits((states - self.mean) / self.deviation, lifts, linear)
        return logits.float()

    def wanted(self, places: Rows) -> tuple[Tensor, Tensor]:
        """The numbers and shares of the answers of some of the targets' rows."""
        parts = self.targets.numbers[places], self.targets.shares[places]
        numbers, shares = (torch.from_numpy(part).to(self.mean.device) for part in parts)
        return numbers, shares

    def step(self, logits: Tensor, places: Rows) -> Step:
        numbers, shares = self.wanted(places)
        loss = -(logits.log_softmax(1).gather(1, numbers) * shares).sum(1).mean()
        right = ((logits.argmax(1, keepdim=True) == numbers) * shares).sum(1).mean()
        return Step(loss, right, len(places))

    @torch.no_grad()
    def learnt(self) -> Head:
        """In numpy, and for states as the engine gives them."""
        head = self._head()
        weights = head.hidden_weights / self.deviation
        bias = head.hidden_bias - weights @ self.mean
        head = head._replace(hidden_weights=weights, hidden_bias=bias)
        return Head(*(part.numpy(force=True).copy() for part in head))

    def _head(self) -> Head:
        shared = functional.embedding_bag(
            self._tokens,
            self.by_token,
            self._starts,
            mode="sum",
            per_sample_weights=self._token_shares,
        )
        hidden, weights = self.hidden, self.by_answer + shared
        return Head(hidden.weight, hidden.bias, weights, self.bias, self.trust, self.first_tokens)


def rate_scale(parameter: str) -> float:
    """In a domain that the base model gets wrong, trust must fall within a few dozen steps."""
    return 10.0 if parameter.endswith("trust") else 1.0
