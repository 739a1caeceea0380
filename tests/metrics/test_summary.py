import pytest

from vqakit import score
from vqakit.data import Dataset, Example


def dataset(convention, *truths):
    examples = [
        Example("Q?", "image1", answers, answer_confidences=sure) for answers, sure in truths
    ]
    return Dataset("data", None, convention, examples, pictures=None)


def test_each_class_counts_once():
    data = dataset("daquar", *[(("bed",), None)] * 3, (("sofa",), None))
    found = score(data, ["bed", "bed", "bed", "couch"])
    assert found["accuracy"] == 75
    assert found["class_normalised"] == {"accuracy": 50, "wups_0_9": 100, "wups_0_0": 100}


def test_a_vqa_class_is_the_confident_answer_that_is_commonest_in_the_split():
    mixed = ("a1",) * 6 + ("b1",) * 4
    data = dataset(
        "vqa",
        (("b1",) * 10, None),
        (mixed, None),  # b1, as the split has more of those
        (mixed, ("yes",) * 6 + ("maybe",) * 4),  # a1
    )
    assert score(data, ["b1", "no", "a1"])["class_normalised"]["vqa_accuracy"] == 75


def test_both_forms_of_consensus():
    found = score(dataset("daquar", (("bed", "bed", "cot"), None), (("2",), None)), ["cot", "3"])
    assert (found["accuracy"], found["min_consensus_accuracy"]) == (pytest.approx(100 / 6), 50)
