"""Question encoders: words (B, T) and their mask (B, T) in, a vector (B, D) out."""

from itertools import cycle

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from vqakit.models.classic.architecture import Architecture
from vqakit.models.classic.layers import ACTIVATIONS, CELLS, Dropout, combine, embedding, pool
from vqakit.models.classic.packed_rnn import run_packed


class Words(nn.Module):
    def __init__(self, settings: Architecture, vocabulary: int) -> None:
        super().__init__()
        self.table = embedding(vocabulary, settings.embedding_size)
        self.activation = nn.Tanh() if settings.embedding_tanh else nn.Identity()
        self.dropout = Dropout(settings.embedding_dropout)

    def forward(self, words: Tensor) -> Tensor:
        """(B, T) to (B, T, D)."""
        vectors: Tensor = self.dropout(self.activation(self.table(words)))
        return vectors


class BagOfWords(nn.Module):
    def __init__(self, settings: Architecture, vocabulary: int) -> None:
        super().__init__()
        self.words, self.pooling = Words(settings, vocabulary), settings.pooling

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        return pool(self.words(words), mask, self.pooling)


class Recurrence(nn.Module):
    """An RNN that never reads padding."""

    def __init__(self, settings: Architecture, input_size: int) -> None:
        super().__init__()
        self.direction = settings.direction
        self.output = "states" if settings.decoder == "feedback" else settings.rnn_output
        self.rnn = CELLS[settings.cell](
            input_size,
            settings.hidden_size,
            settings.layers,
            batch_first=True,
            bidirectional=settings.direction.startswith("both"),
        )

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """(B, T, D) to (B, D), or to (B, T, D) for the output at every word."""
        lengths, width = mask.sum(1), mask.shape[1]
        if self.direction == "backward":
            mirrored = (lengths[:, None] - 1 - torch.arange(width, device=mask.device)) % width
            inputs = inputs.take_along_dim(mirrored[..., None], 1)
        packed = pack_padded_sequence(inputs, lengths.cpu(), batch_first=True, enforce_sorted=False)
        outputs, states = run_packed(self.rnn, packed)
        match self.output:
            case "states":  # h1, c1, h2, c2...
                return torch.stack(states, 2).transpose(0, 1).flatten(1)
            case "last":
                merged = states[0][-1 - self.rnn.bidirectional :].transpose(0, 1).flatten(1)
            case _:
                merged, _ = pad_packed_sequence(outputs, batch_first=True, total_length=width)
        return merged.unflatten(-1, (2, -1)).sum(-2) if self.direction == "both-sum" else merged

    def go_on(self, states: Tensor, inputs: Tensor) -> Tensor:
        """The output at `states` (B, D) and after each further input (B, S, D): (B, S + 1, D)."""
        shape = (self.rnn.num_layers, -1, self.rnn.hidden_size)
        hidden, *cell = states.unflatten(1, shape).permute(2, 1, 0, 3).contiguous()
        outputs = [hidden[-1][:, None]]
        if inputs.shape[1]:
            outputs.append(self.rnn(inputs, (hidden, *cell) if cell else hidden)[0])
        return torch.cat(outputs, 1)


class Recurrent(nn.Module):
    """An RNN over the words, which may read the image with the first word or with every one."""

    def __init__(self, settings: Architecture, vocabulary: int, visual_size: int = 0) -> None:
        super().__init__()
        self.fusion, self.fuse_at = settings.fusion, settings.fuse_at
        self.words = Words(settings, vocabulary)
        image = torch.zeros(1, visual_size) if visual_size else None
        sample = self.with_image(torch.zeros(1, 1, settings.embedding_size), image)
        self.recurrence = Recurrence(settings, sample.shape[-1])

    def forward(self, words: Tensor, mask: Tensor, image: Tensor | None = None) -> Tensor:
        encoded: Tensor = self.recurrence(self.with_image(self.words(words), image), mask)
        return encoded

    def with_image(self, inputs: Tensor, image: Tensor | None, *, opening: bool = True) -> Tensor:
        """Join (B, T, D) and (B, D). `opening` says that the inputs begin the question."""
        if image is None:
            return inputs
        images = image[:, None].expand(-1, inputs.shape[1], -1)
        if self.fuse_at == "first":
            later = torch.arange(inputs.shape[1], device=inputs.device)[:, None] >= opening
            # Zeros would wipe the later words out of a product.
            images = images.masked_fill(later, self.fusion in {"mul", "dot"})
        return combine(self.fusion, inputs, images)


class Filters(nn.Module):
    """An unpadded convolution over words, computed only where there are words."""

    def __init__(self, settings: Architecture, width: int, count: int) -> None:
        super().__init__()
        self.width = width
        self.linear = nn.Linear(width * settings.embedding_size, count)
        self.activation = ACTIVATIONS[settings.filter_activation]()

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(B, T, D) to an output for each window, and their mask. A short question has one."""
        batch, length = mask.shape
        overhang = self.width - 1
        starts = torch.arange(max(1, length - overhang), device=mask.device)
        whole = starts < (mask.sum(1, keepdim=True) - overhang).clamp(min=1)  # (B, windows)
        question, start = whole.nonzero(as_tuple=True)
        rows = (question * (length + overhang) + start)[:, None]
        rows = rows + torch.arange(self.width, device=mask.device)
        padded = functional.pad(vectors, (0, 0, 0, overhang)).flatten(0, 1)
        windows = padded.index_select(0, rows.flatten()).view(len(rows), -1)
        found = self.activation(self.linear(windows))
        outputs = found.new_zeros(whole.numel(), found.shape[1])
        outputs.index_copy_(0, question * len(starts) + start, found)
        return outputs.view(batch, len(starts), -1), whole


class Convolutional(nn.Module):
    """Filters of each width, then pooling, flattening or an RNN."""

    def __init__(self, settings: Architecture, vocabulary: int) -> None:
        super().__init__()
        self.settings = settings
        views = zip(settings.filter_widths, cycle(settings.filters), strict=False)
        self.views = nn.ModuleList(Filters(settings, width, count) for width, count in views)
        tables = len(self.views) if settings.separate_embeddings else 1
        self.words = nn.ModuleList(Words(settings, vocabulary) for _ in range(tables))
        if settings.encoder == "cnn-rnn":
            self.recurrence = Recurrence(settings, settings.filters[0])

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        vectors = cycle([table(words) for table in self.words])
        return torch.cat([self._reduce(*view(next(vectors), mask)) for view in self.views], 1)

    def _reduce(self, windows: Tensor, mask: Tensor) -> Tensor:
        match self.settings.encoder:
            case "cnn-rnn":
                encoded: Tensor = self.recurrence(windows, mask)
                return encoded
            case "cnn-flat":
                span = self.settings.filter_pool
                return functional.max_pool1d(windows.mT, span, ceil_mode=True).flatten(1)
            case _:
                return pool(windows, mask, self.settings.pooling)
