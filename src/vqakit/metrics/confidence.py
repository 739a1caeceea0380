"""What confidence is worth: whether it predicts the score, and what abstaining would buy."""

from typing import NamedTuple

import numpy as np

from vqakit.metrics.groups import Floats, Indices, sums_by_group

BINS = 10


class Reliability(NamedTuple):
    """For each tenth of the confidence scale that has answers: how many, and their means."""

    counts: Indices
    confidences: Floats
    scores: Floats

    @property
    def calibration_error(self) -> float:
        """The expected gap between confidence and score."""
        return float(np.average(np.abs(self.confidences - self.scores), weights=self.counts))


class Coverage(NamedTuple):
    """For each distinct confidence, highest first: the answers that reach it, and their mean."""

    confidences: Floats
    counts: Indices
    scores: Floats


def reliability(confidences: Floats, scores: Floats) -> Reliability:
    bins = np.minimum((confidences * BINS).astype(np.intp), BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    means = sums_by_group(np.array([confidences, scores]), bins)[:, used] / counts[used]
    return Reliability(counts[used], means[0], means[1])


def coverage(confidences: Floats, scores: Floats) -> Coverage:
    """No threshold can part equally confident answers, so they come in together."""
    levels, groups, sizes = np.unique(-confidences, return_inverse=True, return_counts=True)
    counts = np.cumsum(sizes)
    return Coverage(-levels, counts, np.cumsum(np.bincount(groups, weights=scores)) / counts)
