"""Stand-ins for the parts of a classic model that PyTorch cannot write as ONNX.

Most pack a batch in ways that depend on its contents, which one question at a time does not need.
Each stand-in uses the weights of the part that it replaces.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from vqakit.exporting.graphs import OPSET
from vqakit.models.classic.encoders import Filters, Recurrence
from vqakit.models.classic.fusions import Fused, Hop, StackedAttention

#: By PyTorch's name for a cell: its operator, and where that finds each gate in PyTorch's weights.
_OPERATORS = {"LSTM": ("LSTM", [0, 3, 1, 2]), "GRU": ("GRU", [1, 0, 2]), "RNN_TANH": ("RNN", [0])}


def use_stand_ins(module: nn.Module) -> None:
    for name, part in module.named_children():
        use_stand_ins(part)
        match part:
            case nn.RNNBase(batch_first=True, bias=True, proj_size=0) if part.mode in _OPERATORS:
                setattr(module, name, _Rnn(part))
            case nn.AdaptiveMaxPool2d(output_size=int(side)):
                setattr(module, name, _MaxPool(side))
            case Recurrence():
                setattr(module, name, _Recurrence(part))
            case Filters():
                setattr(module, name, _Filters(part))
            case StackedAttention():
                setattr(module, name, _StackedAttention(part))


class _Rnn(nn.Module):
    """ONNX's own operator, for any number of steps. PyTorch would unroll those of the example."""

    def __init__(self, rnn: nn.RNNBase) -> None:
        super().__init__()
        self.num_layers, self.hidden_size = rnn.num_layers, rnn.hidden_size
        self.ways = 1 + rnn.bidirectional
        self.operator, gates = _OPERATORS[rnn.mode]
        self.weights = nn.ParameterList()  # of each layer: for the input, for the state, the biases
        for layer in range(self.num_layers):
            each_way = rnn.all_weights[layer * self.ways : (layer + 1) * self.ways]
            of_input, of_state, *biases = (
                torch.stack(kind).unflatten(1, (len(gates), -1))[:, gates].flatten(1, 2)
                for kind in zip(*each_way, strict=True)
            )
            self.weights.extend([of_input, of_state, torch.cat(biases, 1)])

    def forward(
        self, inputs: Tensor, start: Tensor | tuple[Tensor, ...] = ()
    ) -> tuple[Tensor, Tensor | tuple[Tensor, ...]]:
        """As PyTorch's, with the batch first."""
        start = (start,) if isinstance(start, Tensor) else start
        kinds, steps, finals = 1 + (self.operator == "LSTM"), inputs.transpose(0, 1), []
        state_shape = [self.ways, inputs.shape[0], self.hidden_size]
        settings: dict[str, int | str] = {"hidden_size": self.hidden_size}
        settings["direction"] = "bidirectional" if self.ways == 2 else "forward"
        if self.operator == "GRU":
            settings["linear_before_reset"] = 1
        for layer in range(self.num_layers):
            weights = [self.weights[3 * layer + part] for part in range(3)]
            states = [kind[layer * self.ways : (layer + 1) * self.ways] for kind in start]
            outputs, *final = torch.onnx.ops.symbolic_multi_out(
                self.operator,
                [steps, *weights, None, *states],
                dict(settings),
                dtypes=[inputs.dtype] * (1 + kinds),
                shapes=[[inputs.shape[1], *state_shape]] + [state_shape] * kinds,
                version=OPSET,
            )
            steps = outputs.transpose(1, 2).flatten(2)
            finals.append(final)
        ends = tuple(map(torch.cat, zip(*finals, strict=True)))
        return steps.transpose(0, 1), ends if kinds == 2 else ends[0]


class _MaxPool(nn.Module):
    """ONNX has no pooling whose windows differ in size."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, maps: Tensor) -> Tensor:
        for _ in ("columns", "rows"):
            edges = [maps.shape[-1] * n / self.side for n in range(self.side + 1)]
            windows = [
                maps[..., math.floor(low) : math.ceil(high)] for low, high in pairwise(edges)
            ]
            maps = torch.stack([window.amax(-1) for window in windows], -2)
        return maps


class _Recurrence(nn.Module):
    go_on = Recurrence.go_on

    def __init__(self, part: Recurrence) -> None:
        super().__init__()
        self.rnn, self.direction, self.output = part.rnn, part.direction, part.output

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        outputs, final = self.rnn(inputs.flip(1) if self.direction == "backward" else inputs)
        merged: Tensor = outputs
        states = final if isinstance(final, tuple) else (final,)
        if self.output == "states":
            return torch.stack(states, 2).reshape(1, -1)
        if self.output == "last":
            merged = states[0][-1 - self.direction.startswith("both") :].reshape(1, -1)
        return torch.add(*merged.chunk(2, -1)) if self.direction == "both-sum" else merged


class _Filters(nn.Module):
    def __init__(self, part: Filters) -> None:
        super().__init__()
        self.width, self.linear, self.activation = part.width, part.linear, part.activation

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        overhang = self.width - 1
        starts = torch.arange(torch.sym_max(1, mask.shape[1] - overhang))
        whole = starts < (mask.sum(1, keepdim=True) - overhang).clamp(min=1)
        padded = functional.pad(vectors[0], (0, 0, 0, overhang))
        windows = functional.embedding(starts[:, None] + torch.arange(self.width), padded)
        return self.activation(self.linear(windows.flatten(1)))[None] * whole[..., None], whole


class _StackedAttention(nn.Module):
    def __init__(self, part: StackedAttention) -> None:
        super().__init__()
        self.hops, self.repeats = part.hops, part.repeats

    def forward(self, query: Tensor, regions: Tensor, image_of: Tensor) -> Fused:
        attention = []
        for hop in self.hops:
            assert isinstance(hop, Hop)
            keys = hop.image(regions)
            for _ in range(self.repeats):
                attention.append(hop(query, keys, image_of))
                query = query + attention[-1] @ regions[0]
        return query, torch.stack(attention, 1)
