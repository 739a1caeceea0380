import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.scoring_peers import plain_vqa_accuracy
from vqakit import VqaError
from vqakit.metrics import question_scores, vqa_accuracy
from vqakit.metrics.vqa_scorer import official_rounding

pieces = st.sampled_from([*"12,.-/ \t'", "two", "The", "dont", "none", "x"])
texts = st.lists(pieces, max_size=5).map("".join)


def test_golden_cases(golden):
    cases = [json.loads(line) for line in (golden / "vqa_accuracy.jsonl").read_bytes().splitlines()]
    assert len(cases) == 300
    for case in cases:
        found = 100 * vqa_accuracy(case["answers"], case["prediction"])
        assert official_rounding(found) == case["score"], case
    truths, predictions = ([case[key] for case in cases] for key in ("answers", "prediction"))
    at_once = question_scores(truths, predictions, "vqa")["vqa_accuracy"]
    assert [official_rounding(100 * found) for found in at_once] == [c["score"] for c in cases]


@settings(max_examples=300)
@given(st.lists(texts, min_size=1, max_size=12), texts)
def test_equals_the_plain_procedure(answers, prediction):
    expected = plain_vqa_accuracy(answers, prediction)
    assert vqa_accuracy(answers, prediction) == pytest.approx(expected)


def test_credit_for_each_number_of_matches():
    scores = [vqa_accuracy(["2"] * n + ["3"] * (10 - n), "Two.") for n in range(6)]
    assert scores == [0, 0.3, 0.6, 0.9, 1, 1]


def test_unanimous_answers_are_not_normalised():
    assert vqa_accuracy(["yes"] * 10, "Yes") == 0
    assert vqa_accuracy(["yes"] * 10, " yes\n") == 1


def test_ties_round_up():
    assert [official_rounding(x) for x in (3.125, 1.005, 1.00499)] == [3.13, 1.01, 1.0]


def test_swapped_arguments_are_refused():
    with pytest.raises(VqaError, match="come first"):
        vqa_accuracy("yes", ["yes"] * 10)


@given(st.lists(st.tuples(st.lists(texts, min_size=1, max_size=12), texts), min_size=1))
def test_many_at_once_equal_one_at_a_time(questions):
    truths, predictions = zip(*questions, strict=True)
    found = question_scores(truths, predictions, "vqa")["vqa_accuracy"]
    assert found.tolist() == [vqa_accuracy(*question) for question in questions]
