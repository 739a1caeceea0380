import pytest
import torch

from vqakit.training.calibration import TEMPERATURES, best_temperature
from vqakit.training.schedule import Schedule


def history(*accuracies):
    return [{"val_accuracy": a, "val_loss": 100 - a, "val_wups_0_9": -a} for a in accuracies]


def scales(schedule, epochs):
    return [schedule.rate_scale(epochs[:count]) for count in range(len(epochs) + 1)]


def test_the_best_epoch_follows_the_chosen_metric():
    assert Schedule().best(history(1, 5, 5, 2)) == 1
    assert Schedule(select_by="wups").best(history(3, 1, 5)) == 1
    assert Schedule().best([{}, {}, {}]) == 2


def test_patience_counts_epochs_without_any_gain():
    schedule = Schedule(patience=2)
    assert not schedule.is_over(history(1, 5, 4))
    assert schedule.is_over(history(1, 5, 4, 4))
    still_learning = [{"val_accuracy": 9 - n, "val_loss": 9 - n} for n in range(5)]
    assert not schedule.is_over(still_learning)


def test_the_san_project_stops_after_three_rises_in_a_row():
    schedule = Schedule(patience=3, stop_on="rises")
    assert not schedule.is_over(history(9, 8, 7, 8, 7, 6))
    assert schedule.is_over(history(9, 8, 7, 8, 7, 6, 5))


def test_steps_and_cosine():
    assert scales(Schedule(schedule="step", rate_epochs=2), [{}] * 4) == [1, 1, 0.5, 0.5, 0.25]
    assert scales(Schedule(schedule="cosine", epochs=2), [{}]) == pytest.approx([1, 0.5])


def test_kraino_s_early_stopping_reduces_every_epoch_past_the_patience():
    schedule = Schedule(schedule="plateau", rate_patience=1, max_reductions=2, patience=0)
    flat = history(5, 4, 4, 4, 4)
    assert scales(schedule, flat[:4]) == [1, 1, 1, 0.5, 0.25]
    assert not schedule.is_over(flat[:4])
    assert schedule.is_over(flat)


def test_kraino_s_fixed_reduction_works_without_validation():
    schedule = Schedule(schedule="plateau-steps", rate_patience=1, max_reductions=2)
    assert scales(schedule, [{}] * 6) == [1, 1, 0.5, 0.5, 0.25, 0.25, 0.25]


def test_calibration_finds_the_temperature_that_made_the_data():
    chance = torch.Generator().manual_seed(0)
    scores = 4 * torch.randn(4000, 5, generator=chance)
    truth = torch.multinomial((scores / 2).softmax(1), 1, generator=chance)[:, 0]
    confidences = torch.stack([(scores / t).log_softmax(1).amax(1) for t in TEMPERATURES])
    credit = (scores.argmax(1) == truth).double()
    assert best_temperature(confidences, credit) == pytest.approx(2, rel=0.1)


def test_automatic_decay_takes_the_same_share_of_the_weights_in_any_epoch():
    for rate, steps in (0.003, 48), (0.001, 3000):
        assert rate * Schedule().decay(rate, steps) * steps == pytest.approx(1 / 14)
    assert Schedule().decay(0.01, 1) == Schedule().decay(0.01, 30) == pytest.approx(1 / 6)
    assert Schedule().decay(1e-5, 48) == 1
    assert Schedule(weight_decay=0.1).decay(0.003, 48) == 0.1
