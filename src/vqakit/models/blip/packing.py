"""Laying out token sequences for the network: all in one row, with no padding between them."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Tokens = tuple[int, ...]

HIDDEN = -1e4  # a bias that hides a token and still fits in 16 bits
# In rows of whole vector registers, attention sums in the same order however long the longest
# neighbour is. Otherwise the last bit differs, and rounding to 8 bits makes that a visible change.
_LANES = 16


class Packed[Array](NamedTuple):
    """The N tokens of Q questions, each with at most L."""

    tokens: Array  # (N)
    positions: Array  # (N) each token's place in its sentence
    slots: Array  # (Q, L) which of the N lies in each slot; any, where the slot is empty
    places: Array  # (N) the reverse: each token's slot among the Q * L
    bias: Array  # (Q, 1, L, L) zero where the row's token may attend to the column's


def pack_questions(questions: Sequence[Tokens], lanes: int = _LANES) -> Packed[Any]:
    """Each token sees the whole of its own question."""
    packed = _pack(list(map(_placed, questions)), lanes)
    for number, tokens in enumerate(questions):
        packed.bias[number, :, :, : len(tokens)] = 0
    return packed


def pack_by_image(groups: Sequence[Sequence[Tokens]]) -> Packed[Any]:
    """As `pack_questions`, but the questions about one image share a row, and so one memory."""
    packed = _pack(
        [[pair for tokens in group for pair in _placed(tokens)] for group in groups], _LANES
    )
    for bias, group in zip(packed.bias[:, 0], groups, strict=True):
        for start, end in pairwise(accumulate(map(len, group), initial=0)):
            bias[start:end, start:end] = 0
    return packed


def pack_prefixes(
    groups: Sequence[Sequence[Tokens]], lanes: int = _LANES
) -> tuple[Packed[Any], NDArray[np.int32]]:
    """Lay each question's answer prefixes out as a tree, so that shared beginnings run once.

    Also gives the index of each prefix's last token among the N.
    """
    trees: list[dict[Tokens, int]] = []
    ends: list[int] = []
    offset = 0
    for prefixes in groups:
        tree: dict[Tokens, int] = {}
        for prefix in prefixes:
            for length in range(1, len(prefix) + 1):
                tree.setdefault(prefix[:length], len(tree))
            ends.append(offset + tree[prefix])
        trees.append(tree)
        offset += len(tree)
    packed = _pack([[(node[-1], len(node) - 1) for node in tree] for tree in trees], lanes)
    for bias, tree in zip(packed.bias[:, 0], trees, strict=True):
        for node, slot in tree.items():
            if len(node) > 1:
                bias[slot] = bias[tree[node[:-1]]]
            bias[slot, slot] = 0
    return packed, np.array(ends, np.int32)


def with_idle_tokens(text: Packed[Any], multiple: int) -> Packed[Any]:
    """They lie in no slot. On a CPU, sizes that were not met before cost more than a few do."""
    tokens, positions, places = (
        padded(numbers, multiple) for numbers in (text.tokens, text.positions, text.places)
    )
    return text._replace(tokens=tokens, positions=positions, places=places)


def padded(numbers: NDArray[np.int32], multiple: int) -> NDArray[np.int32]:
    return np.concatenate([numbers, np.zeros(-len(numbers) % multiple, np.int32)])


def _placed(tokens: Tokens) -> list[tuple[int, int]]:
    return [(token, position) for position, token in enumerate(tokens)]


def _pack(rows: list[list[tuple[int, int]]], lanes: int) -> Packed[Any]:
    """Rows of (token, position), with everything hidden."""
    lengths = np.array([len(row) for row in rows])
    width = math.ceil(lengths.max() / lanes) * lanes
    places = np.flatnonzero(np.arange(width) < lengths[:, None]).astype(np.int32)
    slots = np.zeros((len(rows), width), np.int32)
    slots.flat[places] = np.arange(len(places))
    tokens, positions = np.array([pair for row in rows for pair in row], np.int32).T.copy()
    bias = np.full((len(rows), 1, width, width), HIDDEN, np.float32)
    return Packed(tokens, positions, slots, places, bias)
