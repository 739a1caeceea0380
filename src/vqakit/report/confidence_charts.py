"""The points of the report's two confidence charts, in percent."""

from typing import NamedTuple

import numpy as np

from vqakit.metrics.confidence import coverage, reliability
from vqakit.metrics.summary import Graded

_CURVE_POINTS = 200
_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)


class Point(NamedTuple):
    x: float
    score: float
    answers: int


class Charts(NamedTuple):
    #: Against the mean confidence of each bin.
    bins: list[Point]
    calibration_error: float
    #: Against the share of all questions that are answered.
    curve: list[Point]
    #: The curve's point at some values of `--min-confidence`; None if no answer reaches one.
    thresholds: dict[float, Point | None]


def confidence_charts(graded: Graded) -> Charts | None:
    """None if the answers have no confidences."""
    confidences = np.array(graded.confidences, np.float64)  # None becomes NaN
    known = ~np.isnan(confidences)
    if not known.any():
        return None
    binned = reliability(confidences[known], graded.headline[known])
    kept = coverage(confidences[known], graded.headline[known])

    def on_curve(index: int) -> Point:
        count = int(kept.counts[index])
        return Point(100 * count / len(known), 100 * float(kept.scores[index]), count)

    steps = np.linspace(0, kept.counts[-1], _CURVE_POINTS + 1)[1:]
    reaching = {level: int((kept.confidences >= level).sum()) for level in _THRESHOLDS}
    return Charts(
        [Point(100 * x, 100 * y, int(count)) for count, x, y in zip(*binned, strict=True)],
        100 * binned.calibration_error,
        list(map(on_curve, np.unique(np.searchsorted(kept.counts, steps)).tolist())),
        {level: on_curve(count - 1) if count else None for level, count in reaching.items()},
    )
