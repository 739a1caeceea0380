"""How far a score can be trusted. Questions about one image hang together, so images are the unit.

The draws are seeded: the same scores always give the same interval.
"""

from collections.abc import Iterator

import numpy as np

from vqakit.metrics.groups import Floats, Indices, sums_by_group

DRAWS = 2000
_TAIL = 0.025
_CELLS_AT_ONCE = 1 << 19
_MOST_UNITS = 4096


def intervals(scores: Floats, images: Indices, lowest: float = 0) -> Floats:
    """95% intervals, (metrics, 2), of the means of (metrics, questions) from `lowest` to 1."""
    low, high = _bootstrap(scores, images)
    # Resampling a few alike images would claim certainty. Yet this share of all images could
    # score anything at all and still be missing from the sample.
    unseen = 1 - _TAIL ** (1 / (images.max() + 1))
    seen = scores.mean(axis=1) * (1 - unseen)
    return np.array([np.minimum(low, seen + lowest * unseen), np.maximum(high, seen + unseen)]).T


def _bootstrap(scores: Floats, images: Indices) -> Floats:
    sums = sums_by_group(np.vstack([scores, np.ones(len(images))]), _units(images))
    size = sums.shape[1]
    random = np.random.default_rng(0)
    totals = []
    for draws in _draws_in_turn(size):
        picks = random.integers(size, size=(draws, size), dtype=np.int32)
        times_picked = np.array([np.bincount(row, minlength=size) for row in picks], np.float64)
        totals.append(times_picked @ sums.T)
    drawn = np.vstack(totals)  # (draws, metrics + 1)
    return np.quantile(drawn[:, :-1] / drawn[:, -1:], [_TAIL, 1 - _TAIL], axis=0)


def _units(images: Indices) -> Indices:
    """Very many images are dealt at random into packs, which are resampled whole.

    That keeps the variance, and moves an interval less than another seed would.
    """
    count = int(images.max()) + 1
    if count <= _MOST_UNITS:
        return images
    return np.random.default_rng(0).permutation(count)[images] % _MOST_UNITS


def paired_p_values(differences: Floats, images: Indices) -> Floats:
    """How often swapping two models' answers on random images leaves as large a gap, either way."""
    sums = sums_by_group(differences, images)
    observed = np.abs(sums.sum(axis=1)) - 1e-9
    random = np.random.default_rng(0)
    as_large = np.ones(len(sums))  # the observed arrangement counts as one
    for draws in _draws_in_turn(sums.shape[1]):
        signs = 1.0 - 2.0 * random.integers(2, size=(draws, sums.shape[1]), dtype=bool)
        as_large += (np.abs(signs @ sums.T) >= observed).sum(axis=0)
    return as_large / (DRAWS + 1)


def _draws_in_turn(size: int) -> Iterator[int]:
    step = max(1, _CELLS_AT_ONCE // size)
    return (min(step, DRAWS - done) for done in range(0, DRAWS, step))
