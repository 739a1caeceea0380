"""Merging image tokens that the answers cannot tell apart, so that later layers have fewer.

As in Token Merging (arXiv:2210.09461), merged tokens are averaged by size and attended to in
proportion to it. The choice of what to merge differs: distances are measured along the directions
that answers are sensitive to, and weighed by how much each token tends to matter. Both are fitted
in advance by `scripts/tune_engine`.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from vqakit.models.blip.network import Vision

_FAR = 1e20


class MergeStep(nn.Module):
    """Keeps `keep` tokens. `metric` is (K, D); `importance` (D) gives a token's log weight."""

    metric: Tensor
    importance: Tensor

    def __init__(self, keep: int, metric: Tensor, importance: Tensor) -> None:
        super().__init__()
        self.keep = keep
        self.register_buffer("metric", metric)
        self.register_buffer("importance", importance)

    def forward(self, tokens: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """tokens (T, D) and sizes (T, 1) to the same for those kept, and where each went (T)."""
        count, width = tokens.shape
        order = torch.arange(count, device=tokens.device)
        is_class = order == 0  # that token stays first, and by itself
        points = functional.linear(tokens, self.metric)
        points = points - points.mean(0)  # so that 16 bits can resolve the distances
        lengths = points.square().sum(1, keepdim=True)
        distances = lengths + (lengths.T + is_class * _FAR) - 2 * points @ points.T
        normal = functional.layer_norm(tokens, [width])
        weights = sizes * functional.linear(normal, self.importance[None]).exp()

        # A token can go only into a weightier one, so one of each group of twins always stays.
        weightier = (weights < weights.T) | ((weights == weights.T) & (order < order[:, None]))
        costs = weights[:, 0] * torch.where(weightier, distances, _FAR).amin(1)
        ranked = torch.where(is_class, 2 * _FAR, costs.clamp(max=_FAR)).topk(count).indices
        kept, gone = ranked[: self.keep], ranked[self.keep :]

        nearest = distances.index_select(0, gone).index_select(1, kept).argmin(1)
        joins = (order[: self.keep, None] == nearest).to(tokens.dtype)  # (kept, gone)
        kept_sizes, gone_sizes = sizes.index_select(0, kept), sizes.index_select(0, gone)
        sizes = kept_sizes + joins @ gone_sizes
        joined = (joins * gone_sizes.T) @ tokens.index_select(0, gone)
        tokens = (tokens.index_select(0, kept) * kept_sizes + joined) / sizes
        moves = order.scatter(0, ranked, torch.cat([order[: self.keep], nearest]))
        return tokens, sizes, moves


class TokenMerger(nn.Module):
    """Runs a ViT with a step after the attention of some layers."""

    def __init__(self, steps: Mapping[int, MergeStep]) -> None:
        super().__init__()
        self.steps = nn.ModuleDict({str(layer): step for layer, step in steps.items()})

    def forward(self, vision: Vision, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Bytes (1, side, side, 3) to: tokens (1, T', D), the one that holds each original token
        (T), and their attention bias (1, 1, 1, T').
        """
        tokens = vision.embed(pixels)
        sizes = tokens.new_ones(tokens.shape[1], 1)
        owners = torch.arange(tokens.shape[1], device=tokens.device)
        bias = None
        for number, layer in enumerate(vision.layers):
            tokens = layer.attend(tokens, bias)
            if str(number) in self.steps:
                merged, sizes, moves = self.steps[str(number)](tokens[0], sizes)
                tokens, owners = merged[None], moves.index_select(0, owners)
                bias = sizes.log().reshape(1, 1, 1, -1)
            tokens = layer.transform(tokens)
        return vision.norm(tokens), owners, sizes.log().reshape(1, 1, 1, -1)
