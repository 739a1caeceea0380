"""The arithmetic of teaching, piece by piece."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vqakit import read_dataset
from vqakit.models.blip.checkpoint import find_checkpoint
from vqakit.models.blip.weights import load_network
from vqakit.models.taught.adapter import adapted_reader
from vqakit.models.taught.answers import Answers, answer_key
from vqakit.models.taught.lesson import Blend, Lesson
from vqakit.training.holdout import held_out_folds
from vqakit.training.teaching.deep import DeepTask, _by_image, _filled
from vqakit.training.teaching.exam import lowest_threshold
from vqakit.training.teaching.observations import Eyes, Observations, Pictures
from vqakit.training.teaching.ridge import Ridge
from vqakit.training.teaching.scorer import Scorer
from vqakit.training.teaching.table import Table

SEEDS = st.integers(0, 10_000)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Left  Lung", "left lung", True),
        ("10 mm", "10mm", True),
        ("a ,b", "A, b", True),
        ("e\u0301", "É", True),
        ("1 2", "12", False),
        ("1, 5", "1,5", False),
        ("1.5", "15", False),
    ],
)
def test_which_answers_are_one(one, other, same):
    assert (answer_key(one) == answer_key(other)) == same


def test_the_base_model_s_words_find_a_taught_answer():
    answers = Answers(["coffee_table", "2"], "daquar")
    assert list(map(answers.spell, ["Coffee table", "two", "sofa"])) == [
        "coffee_table",
        "2",
        "sofa",
    ]


@given(SEEDS, st.sampled_from([0.02, 0.5, 1.0]), st.integers(2, 8))
def test_the_best_answer_does_not_depend_on_how_many_are_asked_for(seed, share, count):
    chance = np.random.default_rng(seed)
    lesson = Lesson(Answers(list("ABCD"), "table"), None, None, Blend(1.5, share))
    logits = chance.normal(size=4).astype(np.float32)
    scores = np.log(np.sort(chance.dirichlet(np.ones(8)))[::-1])
    general = list(zip(chance.permutation(list("abcdwxyz")).tolist(), scores, strict=True))
    ranked = lesson.best_answers(logits, general[:count], count)
    assert ranked[:1] == lesson.best_answers(logits, general[:1], 1)
    texts, chances = [text.lower() for text, _ in ranked], np.exp([score for _, score in ranked])
    assert len(set(texts)) == count
    assert list(chances) == sorted(chances, reverse=True)
    assert chances.sum() <= 1 + 1e-9


@given(st.integers(1, 60), st.integers(1, 5), SEEDS)
def test_folds_share_no_image_and_leave_some_to_learn_from(images, most, seed):
    folds = held_out_folds(images, 0.2, most, seed)
    held = [image for fold in folds for image in fold]
    assert len(held) == len(set(held))
    assert all(0 < len(fold) < images for fold in folds)
    assert bool(folds) == (images > 1)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=200), st.integers(1, 40))
def test_batches_hold_each_row_once_and_groups_one_image(images, size):
    images = np.array(images)
    batches = _filled(_by_image(np.arange(len(images)), images), size)
    groups = [group for batch in batches for group in batch]
    assert sorted(np.concatenate(groups)) == list(range(len(images)))
    assert all(len(set(images[group])) == 1 for group in groups)
    assert all(0 < sum(map(len, batch)) < size + 8 for batch in batches)


def test_leaving_a_row_out_is_what_a_fit_without_it_gives():
    states, targets = torch.randn(30, 12, generator=torch.Generator().manual_seed(0)).split(10, 1)
    whole = Ridge(states, [(states[:7], targets[:7]), (states[7:], targets[7:])])
    weights, bias = Ridge(states, [(states[1:], targets[1:])]).plain()
    assert whole.left_out(states, targets)[0] == pytest.approx(states[0] @ weights + bias, abs=1e-5)


def test_the_threshold_is_the_lowest_with_nine_in_ten_right():
    confidence = np.repeat([0.955, 0.605, 0.3], [10, 10, 20])
    credit = np.repeat([1, 0, 1, 0], [18, 2, 5, 15])
    found = lowest_threshold(confidence, credit)
    assert (found.min_confidence, found.answered, found.precision) == (0.31, 50, 90)
    assert lowest_threshold(confidence, credit / 2) is None


def test_fine_tuning_computes_what_the_adapted_engine_and_the_stored_head_do(tiny_folder, tiles):
    table, eyes = Table(read_dataset(tiles)), Eyes(find_checkpoint(str(tiny_folder)), "cpu", "full")
    pictures, rows, words = Pictures(table, eyes), np.arange(len(table)), eyes.reader.words
    asked = [(image, row.question) for image, row in zip(table.images, table.examples, strict=True)]
    torch.manual_seed(0)
    scorer = Scorer(table.targets(rows), Observations(pictures, eyes.reader, asked), words)
    network = load_network(eyes.checkpoint)
    task = DeepTask(scorer, network, words, table, pictures, rows, "cpu", torch.float32).eval()
    for weights in task.parameters():
        weights.data.normal_(std=0.1)
    reader = adapted_reader(eyes.reader, eyes.checkpoint, task.adapter(), "cpu", "full")
    evidence = Observations(pictures, reader, asked, "random").evidence(rows[:5])
    stored = Lesson(scorer.targets.answers, scorer.learnt(), None, None).logits(evidence)
    with torch.no_grad():
        trained, _ = task._score([rows[:2], rows[2:4], rows[4:5]])
    assert stored == pytest.approx(trained.numpy(), abs=0.02)
    assert stored.std(0).min() > 0.1
