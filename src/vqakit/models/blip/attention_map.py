"""Where the question's words drew from the picture."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]


def attention_map(
    queries: Floats, owners: Floats, bias: Floats, *keys_and_values: Floats, grid_side: int
) -> Floats:
    """One question's queries from `Read`, and the image from `See`, to a square grid."""
    drawn = np.zeros(bias.shape[-1], np.float32)
    for layer in range(len(queries) // 2, len(queries)):
        keys, values = keys_and_values[2 * layer][0], keys_and_values[2 * layer + 1][0]
        _, heads, width = keys.shape
        by_head = queries[layer, 1:-1].reshape(-1, heads, width).swapaxes(0, 1)
        logits = by_head @ keys.transpose(1, 2, 0) / np.sqrt(width) + bias[0]
        shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
        shares /= shares.sum(axis=-1, keepdims=True)
        drawn += (shares.sum(axis=1) * np.linalg.norm(values, axis=-1).T).sum(axis=0)
    holders = owners.astype(int)
    per_patch = (drawn[holders] / np.bincount(holders)[holders])[1:]
    above_usual = (per_patch - np.median(per_patch)).clip(0)  # every patch gets some attention
    return np.asarray(above_usual, np.float32).reshape(grid_side, grid_side)
