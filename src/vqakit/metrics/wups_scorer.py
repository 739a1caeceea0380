"""Accuracy and WUPS of answers that are sets of items (Malinowski and Fritz, arXiv:1410.0210)."""

from collections.abc import Sequence
from math import prod
from numbers import Real
from statistics import fmean
from typing import Literal

from vqakit.errors import VqaError
from vqakit.metrics.conventions import check_answers, split_items
from vqakit.metrics.wordnet import similarities

type Consensus = Literal["average", "min"]

#: The reference script's threshold for "only identical items match".
EXACT = -1
_BELOW_THRESHOLD_WEIGHT = 0.1


def wups(
    truth: str | Sequence[str],
    prediction: str,
    threshold: float = 0.9,
    *,
    consensus: Consensus = "average",
) -> float:
    """One question's WUPS, from 0 to 1. Commas separate the items of an answer.

    `truth` may be several people's answers. "average" consensus takes the mean score over them;
    "min" consensus, so named because agreeing with one person is enough, takes the highest.
    """
    truths = check_answers([truth] if isinstance(truth, str) else truth, prediction)
    if threshold != EXACT:
        check_threshold(threshold)
    if consensus not in {"average", "min"}:
        raise VqaError(f'The consensus is "average" or "min", not {consensus!r}.')
    predicted = split_items(prediction)
    scores = [set_scores(split_items(text), predicted, [threshold])[0] for text in truths]
    return fmean(scores) if consensus == "average" else max(scores)


def accuracy(
    truth: str | Sequence[str], prediction: str, *, consensus: Consensus = "average"
) -> float:
    """1 if the answers hold the same items, in any order, else 0. Otherwise like `wups`."""
    return wups(truth, prediction, EXACT, consensus=consensus)


def check_threshold(threshold: object) -> None:
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise VqaError(f"A WUPS threshold is from 0 to 1, not {threshold!r}.")


def set_scores(
    truth: Sequence[str], prediction: Sequence[str], thresholds: Sequence[float]
) -> list[float]:
    """The lesser of how well the prediction's items are in the truth, and the other way round."""
    if set(truth) == set(prediction):
        return [1.0] * len(thresholds)
    if max(thresholds) == EXACT:  # no need to load WordNet
        return [0.0] * len(thresholds)
    # Weighting keeps the order of similarities, so it can follow the maximum.
    there, back = _closest(prediction, truth), _closest(truth, prediction)
    if 0 in there or 0 in back:
        return [0.0] * len(thresholds)
    return [
        0.0 if limit == EXACT else min(_weighted(there, limit), _weighted(back, limit))
        for limit in thresholds
    ]


def _closest(items: Sequence[str], others: Sequence[str]) -> list[float]:
    return [
        max([similarities(item, other)[0] for other in others])
        for item in items
        if item not in others
    ]


def _weighted(closest: list[float], threshold: float) -> float:
    return prod([w if w >= threshold else _BELOW_THRESHOLD_WEIGHT * w for w in closest], start=1.0)
