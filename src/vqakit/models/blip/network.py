"""BLIP for question answering: the one definition that every engine runs or is exported from.

Shapes: B images, T image tokens, Q questions, L slots per question, N text tokens, H heads,
E values per head, D = H * E, V words. A bias is added to attention logits, so a large negative one
hides a token.

Text is packed: the N real tokens of all questions lie in one row, and only attention within a
question lays them out as (Q, L). Padding then costs next to nothing. See `packing.py`.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from vqakit.models.blip.checkpoint import Sizes
from vqakit.models.blip.packing import Packed

_PIXEL_MEAN = (0.48145466, 0.4578275, 0.40821073)
_PIXEL_DEVIATION = (0.26862954, 0.26130258, 0.27577711)


def _stack[Layer: nn.Module](layers: Iterable[Layer]) -> Sequence[Layer]:
    """A `ModuleList` whose items keep their type."""
    return cast(Sequence[Layer], nn.ModuleList(layers))


def _split_heads(states: Tensor, heads: int) -> Tensor:
    """(..., tokens, D) to (..., H, tokens, E)."""
    return torch.unflatten(states, -1, (heads, -1)).transpose(-2, -3)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
    """Three of (..., H, tokens, E) to (..., queries, D)."""
    if queries.is_cpu and queries.dtype == torch.bfloat16 and bias is not None:
        # Fine-tuning: the fused kernel is four times slower at this.
        logits = queries * queries.shape[-1] ** -0.5 @ keys.mT + bias.to(queries.dtype)
        mixed: Tensor = logits.softmax(-1) @ values
    else:
        mixed = functional.scaled_dot_product_attention(queries, keys, values, bias)
    return mixed.transpose(-2, -3).flatten(-2)


class Mlp(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.up = nn.Linear(width, hidden)
        self.down = nn.Linear(hidden, width)

    def forward(self, states: Tensor) -> Tensor:
        result: Tensor = self.down(functional.gelu(self.up(states)))
        return result


class VisionLayer(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width, self.heads = sizes.vision_width, sizes.vision_heads
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp = Mlp(width, sizes.vision_hidden)

    def attend(self, tokens: Tensor, bias: Tensor | None) -> Tensor:
        """tokens (B, T, D), bias (B, 1, 1, T)."""
        parts = self.qkv(self.attention_norm(tokens)).chunk(3, dim=-1)
        queries, keys, values = (_split_heads(part, self.heads) for part in parts)
        update: Tensor = self.out(_attend(queries, keys, values, bias))
        return tokens + update

    def transform(self, tokens: Tensor) -> Tensor:
        update: Tensor = self.mlp(self.mlp_norm(tokens))
        return tokens + update


class Vision(nn.Module):
    """A ViT. Its first token is the class token; the rest are patches, row by row."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.patches = nn.Linear(3 * sizes.patch_side**2, sizes.vision_width)
        self.class_token = nn.Parameter(torch.zeros(1, 1, sizes.vision_width))
        self.positions = nn.Parameter(torch.zeros(1, sizes.grid_side**2 + 1, sizes.vision_width))
        self.layers = _stack(VisionLayer(sizes) for _ in range(sizes.vision_layers))
        self.norm = nn.LayerNorm(sizes.vision_width)

    def embed(self, pixels: Tensor) -> Tensor:
        """Bytes (B, side, side, 3) to (B, T, D)."""
        grid, patch = self.sizes.grid_side, self.sizes.patch_side
        patches = pixels.reshape(-1, grid, patch, grid, patch * 3).transpose(2, 3)
        patches = patches.reshape(-1, grid * grid, patch * patch * 3).to(self.positions.dtype)
        mean, deviation = (  # made on the device: a CUDA graph cannot record a copy to it
            torch.stack([patches.new_full((), 255 * value) for value in color]).repeat(patch**2)
            for color in (_PIXEL_MEAN, _PIXEL_DEVIATION)
        )
        tokens = self.patches((patches - mean) / deviation)
        return (
            torch.cat([self.class_token.expand(tokens.shape[0], -1, -1), tokens], 1)
            + self.positions
        )

    def forward(self, pixels: Tensor) -> Tensor:
        """Bytes (B, side, side, 3) to (B, T, D)."""
        tokens = self.embed(pixels)
        for layer in self.layers:
            tokens = layer.transform(layer.attend(tokens, None))
        result: Tensor = self.norm(tokens)
        return result


class Memory(NamedTuple):
    """What a text layer cross-attends to: one for all the questions, or one for each."""

    keys: Tensor  # (1 or Q, T, H, E)
    values: Tensor  # (1 or Q, T, H, E)
    bias: Tensor  # (1 or Q, 1, 1, T)
    shared: bool


class TextLayer(nn.Module):
    """A BERT layer that also attends to a memory: the image, or the question."""

    def __init__(self, sizes: Sizes, memory_width: int) -> None:
        super().__init__()
        width, self.heads = sizes.text_width, sizes.text_heads
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width, eps=1e-12)
        self.cross_query = nn.Linear(width, width)
        self.cross_key = nn.Linear(memory_width, width)
        self.cross_value = nn.Linear(memory_width, width)
        self.cross_out = nn.Linear(width, width)
        self.cross_norm = nn.LayerNorm(width, eps=1e-12)
        self.mlp = Mlp(width, sizes.text_hidden)
        self.mlp_norm = nn.LayerNorm(width, eps=1e-12)

    def forward(
        self, states: Tensor, text: Packed[Tensor], memory: Memory
    ) -> tuple[Tensor, Tensor]:
        """states (N, D). Also gives the queries put to the memory, (N, D), for heat maps."""

        def by_question(flat: Tensor) -> Tensor:
            return _split_heads(functional.embedding(text.slots, flat), self.heads)

        def packed(grid: Tensor) -> Tensor:
            return functional.embedding(text.places, grid.flatten(0, 1))

        queries, keys, values = map(by_question, self.qkv(states).chunk(3, dim=-1))
        mixed = packed(_attend(queries, keys, values, text.bias))
        states = self.attention_norm(states + self.out(mixed))

        queries = self.cross_query(states)
        recalled = memory.keys.transpose(1, 2), memory.values.transpose(1, 2), memory.bias
        if memory.shared:
            mixed = _attend(_split_heads(queries[None], self.heads), *recalled)[0]
        else:
            mixed = packed(_attend(by_question(queries), *recalled))
        states = self.cross_norm(states + self.cross_out(mixed))
        return self.mlp_norm(states + self.mlp(states)), queries


class Text(nn.Module):
    """The question encoder, or the answer decoder: they differ only in their masks and memory."""

    def __init__(self, sizes: Sizes, memory_width: int) -> None:
        super().__init__()
        self.heads = sizes.text_heads
        self.words = nn.Embedding(sizes.vocabulary, sizes.text_width)
        self.positions = nn.Embedding(sizes.positions, sizes.text_width)
        self.norm = nn.LayerNorm(sizes.text_width, eps=1e-12)
        self.layers = _stack(TextLayer(sizes, memory_width) for _ in range(sizes.text_layers))

    def remember(self, states: Tensor, slots: Tensor | None = None) -> list[Tensor]:
        """Each layer's keys, then values, for a memory of (B, T, D), or (N, D) with its slots."""
        projected = [
            projection(states)
            for layer in self.layers
            for projection in (layer.cross_key, layer.cross_value)
        ]
        if slots is not None:
            projected = [functional.embedding(slots, flat) for flat in projected]
        # Heads move to the front inside attention, where that costs least.
        return [part.unflatten(-1, (self.heads, -1)) for part in projected]

    def forward(
        self, text: Packed[Tensor], remembered: Sequence[Tensor], bias: Tensor, *, shared: bool
    ) -> tuple[Tensor, list[Tensor]]:
        """The final states (N, D), and each layer's queries to the memory."""
        states = self.norm(self.words(text.tokens) + self.positions(text.positions))
        all_queries = []
        for layer, keys, values in zip(self.layers, remembered[::2], remembered[1::2], strict=True):
            states, queries = layer(states, text, Memory(keys, values, bias, shared))
            all_queries.append(queries)
        return states, all_queries


class Blip(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.vision = Vision(sizes)
        self.encoder = Text(sizes, sizes.vision_width)
        self.decoder = Text(sizes, sizes.text_width)
        self.head = nn.Sequential(
            nn.Linear(sizes.text_width, sizes.text_width),
            nn.GELU(),
            nn.LayerNorm(sizes.text_width, eps=1e-12),
            nn.Linear(sizes.text_width, sizes.vocabulary),
        )
