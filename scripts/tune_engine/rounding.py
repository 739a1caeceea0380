"""Choosing the grid that each input channel of a linear layer is rounded to.

A channel's step is folded into the weights, which are rounded too. Fine steps keep the input exact,
but beside the coarse steps of a few wide channels they leave their weights few levels. The steps
chosen here give the least sum of both errors, each weighed by its effect on the answers.
"""

import torch
from torch import Tensor, nn

_STEP_SCALES = 2 ** torch.arange(-2, 5, 0.5)


class Rounding:
    """Watches one layer's inputs, and the gradients of the answers at its outputs."""

    def __init__(self, layer: nn.Linear, *, after_gelu: bool) -> None:
        self._weights, self._after_gelu = layer.weight, after_gelu
        self._ranges: list[Tensor] = []
        self._input_effect, self._variance = torch.zeros(2, layer.in_features)
        self._output_effect = torch.zeros(layer.out_features)
        layer.register_forward_hook(self._watch)

    def grid(self) -> Tensor:
        """Each channel's lowest value, step and mean, (3, channels)."""
        lows, highs, means = torch.stack(self._ranges, dim=1)
        low, high, mean = lows.amin(0), highs.amax(0), means.mean(0)
        if self._after_gelu:
            # Many of these neurons fire so rarely that no picture here showed their peak.
            high = high + high.median()
        finest = (high - low) / 254
        balanced = (self._variance / self._input_effect) ** 0.25
        balanced *= finest.median() / balanced.median()
        step = min((finest.maximum(scale * balanced) for scale in _STEP_SCALES), key=self._error)
        spare = 255 * step - (high - low)
        low = low - (step if self._after_gelu else spare) / 2
        # Zero is on the grid, because after a GELU most values are near it.
        return torch.stack([(low / step).round() * step, step, mean])

    def _error(self, step: Tensor) -> Tensor:
        weight_step = (self._weights.abs() * step).amax(1) / 127
        of_inputs = self._input_effect @ step**2
        levels = (self._variance / step**2).sum() / len(self._ranges)
        of_weights = (self._output_effect @ weight_step**2) * levels
        return of_inputs + of_weights

    def _watch(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        rows = inputs[0].detach()[0].float()
        self._ranges.append(torch.stack([rows.amin(0), rows.amax(0), rows.mean(0)]))
        output.register_hook(lambda gradients: self._add(rows, gradients[0].float()))

    def _add(self, rows: Tensor, gradients: Tensor) -> None:
        """Every picture counts alike, and each token as much as the answers depend on it."""
        gradients = gradients / gradients.norm()
        self._input_effect += (gradients @ self._weights).square().sum(0)
        self._output_effect += gradients.square().sum(0)
        self._variance += gradients.square().sum(1) @ (rows - rows.mean(0)).square()
