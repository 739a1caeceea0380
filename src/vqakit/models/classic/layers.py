"""Small pieces that several parts share.

Letters for shapes, in all the parts: B questions, T words, I images, R regions, S answer steps,
V answer vocabulary, D any width. In a mask, true is a word and false is padding.
"""

import torch
from torch import Tensor, nn

from vqakit.models.classic.architecture import Activation, Cell, Pooling
from vqakit.models.classic.text import PAD, UNKNOWN

ACTIVATIONS: dict[Activation, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "leaky_relu": nn.LeakyReLU,
    "prelu": nn.PReLU,
}
CELLS: dict[Cell, type[nn.LSTM | nn.GRU | nn.RNN]] = {
    "lstm": nn.LSTM,
    "gru": nn.GRU,
    "plain": nn.RNN,
}


class Dropout(nn.Dropout):
    """On a CPU, drawing the mask is a third of a training step, so each draw serves four values."""

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p and values.is_cpu):
            return super().forward(values)
        count = values.numel()
        draws = torch.empty((count + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        lots = draws.view(torch.int16)[:count].view(values.shape)
        kept = lots >= int(self.p * 2**16) - 2**15
        return values * kept.view(torch.uint8).to(values.dtype).mul_(1 / (1 - self.p))


def embedding(entries: int, size: int) -> nn.Embedding:
    table = nn.Embedding(entries, size, padding_idx=PAD)
    with torch.no_grad():
        table.weight.mul_(0.3)
        table.weight[UNKNOWN] = 0  # training may never meet it, so it must not be noise
    return table


def pool(values: Tensor, mask: Tensor, how: Pooling) -> Tensor:
    """(B, T, D) to (B, D), over the words alone."""
    padding = ~mask[..., None]
    match how:
        case "max":
            return values.masked_fill(padding, -torch.inf).max(1).values
        case "product":
            return values.masked_fill(padding, 1).prod(1)
        case _:
            total = values.masked_fill(padding, 0).sum(1)
            return total if how == "sum" else total / mask.sum(1, keepdim=True)


def combine(how: str, text: Tensor, image: Tensor) -> Tensor:
    """Kraino's fusions, along the last axis."""
    match how:
        case "concat":
            return torch.cat([text, image], -1)
        case "sum":
            return text + image
        case "ave":
            return (text + image) / 2
        case "mul":
            return text * image
        case _:
            return (text * image).sum(-1, keepdim=True)
