"""Fitting what token merging goes by: a distance between tokens, and each token's importance."""

import torch
from torch import Tensor
from torch.nn import functional

METRIC_DIMENSIONS = 128


class Sensitivity:
    """Sums, over pictures, how the answers respond to the tokens at one place in the tower."""

    def __init__(self, width: int) -> None:
        self._fisher, self._spread, self._gram = torch.zeros(3, width, width, dtype=torch.float64)
        self._target = torch.zeros(width, dtype=torch.float64)

    def add(self, tokens: Tensor, gradients: Tensor) -> None:
        """Both (patches, D). Every picture counts alike, however sure its answers are."""
        energy = gradients.square().sum(1, keepdim=True).clamp(min=1e-30)
        # The root keeps a few decisive tokens from drowning out the rest.
        weights = (energy / energy.mean()).sqrt()
        directions = gradients / energy.sqrt()
        self._fisher += (directions * weights).T @ directions
        centred = tokens - (tokens * weights).sum(0) / weights.sum()
        self._spread += (centred * weights).T @ centred
        normal = functional.layer_norm(tokens, tokens.shape[1:])
        normal = normal - normal.mean(0)
        self._gram += normal.T @ normal
        self._target += normal.T @ energy.sqrt().log()[:, 0]

    def metric(self) -> Tensor:
        """The directions in which tokens both vary and matter, (K, D)."""
        values, vectors = torch.linalg.eigh(self._fisher)
        root = vectors * values.clamp(min=0).sqrt() @ vectors.T
        _, axes = torch.linalg.eigh(root @ self._spread @ root)
        metric = (root @ axes[:, -METRIC_DIMENSIONS:]).T
        return metric / metric.norm(dim=1).mean()

    def importance(self) -> Tensor:
        """Ridge regression from a normalised token to the log of its gradient's length."""
        ridge = 1e-3 * self._gram.diagonal().mean() * torch.eye(len(self._gram))
        return torch.linalg.solve(self._gram + ridge, self._target)
