import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqakit.metrics.confidence import coverage, reliability

levels = st.sampled_from([0, 0.3, 0.35, 1.0])


def test_bins_and_calibration_error():
    found = reliability(np.array([0.1, 0.9, 0.95, 1]), np.array([0.0, 1, 0, 1]))
    assert list(found.counts) == [1, 3]
    assert found.calibration_error == pytest.approx((0.1 + 3 * (0.95 - 2 / 3)) / 4)


@given(st.lists(st.tuples(levels, levels), min_size=1))
def test_each_point_of_the_curve_is_what_its_threshold_gives(pairs):
    confidences, scores = np.array(pairs, float).T
    for level, count, mean in zip(*coverage(confidences, scores), strict=True):
        kept = scores[confidences >= level]
        assert (count, mean) == (len(kept), pytest.approx(kept.mean()))
