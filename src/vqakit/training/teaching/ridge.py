"""Ridge regression, for its exact prediction of each row from all the others."""

from collections.abc import Iterable

import torch
from torch import Tensor


class Ridge:
    """Fitted to batches of states (rows, F) and targets (rows, T). `sample` gives the scale."""

    def __init__(self, sample: Tensor, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        deviation = sample.std(0, correction=0)
        self._mean, self._scale = sample.mean(0), deviation + deviation.mean() / 10 + 1e-3
        width = sample.shape[1]
        gram = torch.diag(torch.tensor([float(width)] * width + [1.0]))  # the intercept is free
        cross = torch.zeros(())
        for states, targets in batches:
            inputs = self._inputs(states)
            gram, cross = gram.addmm(inputs.T, inputs), cross + inputs.T @ targets
        self._inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram.double())).float()
        self._weights = self._inverse @ cross

    def left_out(self, states: Tensor, targets: Tensor) -> Tensor:
        """What each of these fitted rows would be given by a fit without it."""
        inputs = self._inputs(states)
        leverage = (inputs @ self._inverse * inputs).sum(1, keepdim=True)
        return (inputs @ self._weights - leverage * targets) / (1 - leverage)

    def plain(self) -> tuple[Tensor, Tensor]:
        """Weights (F, T) and a bias (T) for states as they come."""
        weights = self._weights[:-1] / self._scale[:, None]
        return weights, self._weights[-1] - self._mean @ weights

    def _inputs(self, states: Tensor) -> Tensor:
        return torch.nn.functional.pad((states - self._mean) / self._scale, (0, 1), value=1)
