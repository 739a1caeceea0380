import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqakit import VqaError
from vqakit.metrics import accuracy, question_scores, wups
from vqakit.metrics.groups import Answers
from vqakit.metrics.questions import commonest

answers = st.sampled_from(["sofa", "couch", "bed", "Bed", "2", "book, lamp", "lamp", ""])


@given(st.lists(st.tuples(st.lists(answers, min_size=2, max_size=5), answers), min_size=1))
def test_equals_one_question_at_a_time(questions):
    scores = question_scores(*zip(*questions, strict=True), thresholds=[0.75])
    assert list(scores["accuracy"]) == pytest.approx([accuracy(*q) for q in questions])
    assert list(scores["wups_0_75"]) == pytest.approx([wups(*q, 0.75) for q in questions])
    best = [wups(*q, 0.75, consensus="min") for q in questions]
    assert list(scores["min_consensus_wups_0_75"]) == best


@pytest.mark.parametrize(
    ("truth", "prediction", "on_tables", "on_daquar"),
    [
        (" Living Room ", "living room", 1, 0),
        ("café", "CAFE\N{COMBINING ACUTE ACCENT}", 1, 0),
        ("red, blue", "blue,red", 1, 1),
        ("1,5", "5,1", 0, 1),
        ("007", "7", 0, 0),
    ],
)
def test_what_counts_as_the_same_answer(truth, prediction, on_tables, on_daquar):
    assert question_scores([[truth]], [prediction], "table")["accuracy"] == [on_tables]
    assert question_scores([[truth]], [prediction], "daquar")["accuracy"] == [on_daquar]


def test_vqa_accuracy_beside_a_match_with_the_commonest_answer():
    people = ["sofa"] * 3 + ["couch"] * 7
    scores = question_scores([people] * 2, ["sofa", "couch"], "vqa", thresholds=[])
    assert {name: list(values) for name, values in scores.items()} == {
        "vqa_accuracy": [0.9, 1],
        "accuracy": [0, 1],
    }


@pytest.mark.parametrize(("truths", "predictions"), [([["a"]], []), ([], []), (["ab"], ["a"])])
def test_bad_arguments(truths, predictions):
    with pytest.raises(VqaError):
        question_scores(truths, predictions)


@given(st.lists(st.lists(st.sampled_from("abc"), min_size=1), min_size=1))
def test_the_commonest_answers_at_once_and_one_at_a_time(truths):
    answers = Answers.of(truths, ["a"] * len(truths)).only_the_commonest()
    assert [answers.texts[number] for number in answers.human] == list(map(commonest, truths))
