from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vqakit.data import Example
from vqakit.models.classic.architecture import Architecture
from vqakit.models.classic.text import UNKNOWN, Text
from vqakit.training.classic.targets import (
    Targets,
    epoch_targets,
    shuffled_in_groups,
    usable_answers,
)
from vqakit.training.classic.task import lenient_hits
from vqakit.training.holdout import hold_out_images, hold_out_last

EXAMPLES = [
    Example("?", "a", ("cat", "dog", "dog", "fox"), answer_confidences=("yes", "no", "no", "yes")),
    Example("?", "b", ("dog", "cat"), answer_confidences=("maybe", "no")),
    Example("?", "c", ("emu",), answer_confidences=("yes",)),
]


def taught(mode, top=0, epoch=0):
    """For each row of an epoch: its question, and the share of each answer."""
    given = [answers for answers in usable_answers(EXAMPLES, "vqa", mode, top) if answers]
    text = Text.learn(Architecture(), "vqa", [], Counter(a for each in given for a in each))
    targets = epoch_targets(Targets.encode(text, given), mode, 0, np.random.default_rng(epoch))
    rows = [(int(question), {}) for question in targets.questions]
    for place, tokens, share in zip(*targets.of(np.arange(len(targets))), strict=True):
        rows[place][1][text.spell(tokens)] = float(share)
    return rows


def test_all_answers_share_one_row():
    assert taught("all")[0] == (0, {"cat": 0.25, "dog": 0.5, "fox": 0.25})


def test_the_top_k_filter_drops_answers_and_then_questions():
    assert taught("all", top=1) == [(0, {"dog": 1}), (1, {"dog": 1})]


def test_kraino_s_modes():
    assert taught("single_frequent") == [(0, {"dog": 1}), (1, {"dog": 1}), (2, {"emu": 1})]
    assert [question for question, _ in taught("all_repeat")] == [0, 0, 0, 0, 1, 1, 2]
    assert taught("all_repeat_confidentonly") == [(0, {"cat": 1}), (0, {"fox": 1}), (1, {"emu": 1})]
    confident = taught("single_confident")
    assert len(confident) == 3
    assert confident[0][1].keys() < {"cat", "fox"}


@pytest.mark.parametrize(
    ("mode", "varies"), [("single_random", 0), ("single_random_each_epoch", 1)]
)
def test_only_the_san_project_draws_again_each_epoch(mode, varies):
    assert (len({str(taught(mode, epoch=epoch)) for epoch in range(9)}) > 1) == varies


def test_the_lenient_score_credits_unk_only_where_no_answer_is_known():
    places = torch.tensor([0, 0, 1, 2, 2])
    answers = torch.tensor([UNKNOWN, 5, UNKNOWN, 5, 6])[:, None]
    assert lenient_hits(places, answers, torch.full((5, 1), UNKNOWN)) == 1
    assert lenient_hits(places, answers, torch.full((5, 1), 5)) == 2


@given(st.lists(st.integers(0, 5), min_size=1), st.integers(1, 4))
def test_shuffling_uses_every_row_once_and_keeps_groups_together(images, most):
    images = np.array(images)
    order = shuffled_in_groups(images, most, np.random.default_rng(0))
    assert sorted(order) == list(range(len(images)))
    runs = 1 + np.count_nonzero(np.diff(images[order]))
    assert runs <= sum(-(-count // most) for count in Counter(images.tolist()).values())


@given(st.lists(st.sampled_from("abcdefgh"), min_size=1), st.floats(0, 0.99))
def test_no_image_is_on_both_sides(names, share):
    examples = [Example(str(number), name) for number, name in enumerate(names)]
    learn, check = hold_out_images(examples, share, 0)
    assert learn
    assert len(learn) + len(check) == len(examples)
    assert not {e.image_name for e in learn} & {e.image_name for e in check}
    assert bool(check) == (share > 0 and len(set(names)) > 1)


def test_the_last_tenth_of_daquar_is_kraino_s():
    assert list(map(len, hold_out_last([None] * 6795, 0.1))) == [6115, 680]
