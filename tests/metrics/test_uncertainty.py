import numpy as np
import pytest

from vqakit.metrics.uncertainty import intervals, paired_p_values


@pytest.mark.parametrize("count", [2_000, 5_000, 40_000])  # the larger are resampled in packs
def test_independent_questions_give_the_binomial_interval(count):
    scores = (np.arange(count) < 0.3 * count)[None].astype(float)
    margin = 1.96 * np.sqrt(0.3 * 0.7 / count)
    assert intervals(scores, np.arange(count))[0] == pytest.approx(
        [0.3 - margin, 0.3 + margin], abs=margin / 10
    )


def test_copies_of_a_question_on_one_image_add_no_certainty():
    scores, images = (np.arange(100) % 2)[None].astype(float), np.arange(100)
    assert intervals(scores.repeat(9, 1), images.repeat(9)) == pytest.approx(
        intervals(scores, images)
    )


def test_a_perfect_score_on_ten_images_is_not_certain():
    clopper_pearson = [0.6915, 1]
    assert intervals(np.ones((1, 10)), np.arange(10))[0] == pytest.approx(clopper_pearson, abs=1e-4)


def test_intervals_cover_the_truth_nineteen_times_in_twenty():
    random, images = np.random.default_rng(1), np.arange(100).repeat(5)
    ease = random.beta(1, 1, size=(400, 100))[:, images]
    low, high = intervals((random.random(ease.shape) < ease).astype(float), images).T
    assert np.mean((low < 0.5) & (high > 0.5)) == pytest.approx(0.95, abs=0.03)


def test_the_paired_test_equals_the_sign_test_on_single_questions():
    nine_wins_one_loss = [1.0] * 9 + [-1.0] + [0.0] * 5
    gaps = np.array([nine_wins_one_loss, np.negative(nine_wins_one_loss), np.zeros(15)])
    assert paired_p_values(gaps, np.arange(15)) == pytest.approx([22 / 1024] * 2 + [1], abs=0.01)


def test_wins_on_a_single_image_prove_nothing():
    assert paired_p_values(np.ones((1, 50)), np.zeros(50, int)) == [1]
