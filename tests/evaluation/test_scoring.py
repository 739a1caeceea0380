import random

import pytest

from benchmarks.scoring_peers import plain_vqa_accuracy
from tests.evaluation.swatches import ANSWERS, ROWS, write_table, write_vqa
from vqakit import Answer, VqaError, evaluate, predict, read_dataset, score


def test_the_golden_daquar_scores(daquar, golden):
    found = score(daquar, golden / "daquar_predictions.txt")
    expected = [5673, 23.814560197426407, 27.76824059647093, 58.48588832399704]
    keys = ("count", "accuracy", "wups_0_9", "wups_0_0")
    assert [found[key] for key in keys] == pytest.approx(expected, abs=1e-9)


def test_real_vqa_data_scores_as_the_plain_procedure(vqa2):
    dataset, chance = read_dataset(vqa2), random.Random(0)
    answers = [chance.choice([*e.answers, "Two", "the Yes."]) for e in dataset]
    found = score(dataset, answers)
    for kind, scores in [("", found), *found["by_answer_type"].items()]:
        pairs = zip(dataset, answers, strict=True)
        plain = [plain_vqa_accuracy(e.answers, a) for e, a in pairs if kind in {"", e.answer_type}]
        assert scores["vqa_accuracy"] == round(100 * sum(plain) / len(plain), 2)


def test_a_table(table):
    found = score(table, ANSWERS, thresholds=[1])
    assert found["accuracy"] == pytest.approx(400 / 6)
    assert found["wups_1_0"] > 500 / 6  # a sofa is a couch
    assert found["by_question_type"]["color"]["accuracy"] == pytest.approx(200 / 3)
    assert found["by_answer_type"]["number"]["count"] == 1
    assert "vqa_accuracy" not in found


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "txt"])
@pytest.mark.parametrize("least", [0, 0.5])
def test_eval_equals_predict_then_score(model, tmp_path, suffix, least):
    awkward = [("red.png", f"Say {text}", text) for text in ("=1", "'=1", 'a "b"; é', "None")]
    table, out = write_table(tmp_path, ROWS + awkward), tmp_path / f"out.{suffix}"
    predict(table, out, model=model, min_confidence=least)
    found = evaluate(table, model=model, min_confidence=least)
    assert found == score(table, out)
    assert (found["accuracy"], found["answered"]["count"]) == ((20, 3) if least else (80, 10))


def test_on_daquar_too(daquar, model, tmp_path):
    found = evaluate(daquar, model=model, limit=40, choices=["two"], out=tmp_path / "out.txt")
    assert found == score(daquar, tmp_path / "out.txt", limit=40)
    assert found == score(daquar, [Answer("", "two", 1)] * 40, limit=40)
    assert found["accuracy"] > 0 == score(daquar, ["two"] * 40, limit=40)["accuracy"]


def test_a_subset_of_vqa_shows_its_coverage(tmp_path):
    found = score(write_vqa(tmp_path), {12: "red", 11: "Red."}, per_question=True)
    assert (found["count"], found["total"], found["vqa_accuracy"]) == (2, 3, 30)
    assert found["coverage"] == pytest.approx(200 / 3)
    assert found["by_answer_type"]["other"]["vqa_accuracy"] == 60
    assert found["by_question_type"]["is the"]["vqa_accuracy"] == 0
    by_id = {one["question_id"]: one["vqa_accuracy"] for one in found["per_question"]}
    assert by_id == {11: 60, 12: 0}


def test_comparison_uses_the_questions_in_both(tmp_path):
    found = score(write_vqa(tmp_path), {10: "red", 11: "red"}, {11: "no", 12: "no"})
    difference = found["others"][0]["difference"]
    assert difference["count"] == 1
    assert difference["vqa_accuracy"]["points"] == pytest.approx(40)
    with pytest.raises(VqaError, match="no question in common"):
        score(tmp_path, {10: "red"}, {11: "no"})


def test_files_of_one_name_are_told_apart(table, model, tmp_path):
    paths = [tmp_path / run / "out.txt" for run in "ab"]
    for path in paths:
        predict(table, path, model=model)
    found = score(table, *paths)
    assert (found["name"], found["others"][0]["name"]) == ("a/out.txt", "b/out.txt")


def test_predictions_are_not_taken_for_their_own_truth(model, tmp_path):
    predict(write_vqa(tmp_path), out := tmp_path / "out.csv", model=model)
    with pytest.raises(VqaError, match="is a file of predictions"):
        score(out, out)
    with pytest.raises(VqaError, match="is a file of predictions"):
        evaluate(out, model=model)
    assert score(out, out, columns="answer=answer")["accuracy"] == 100
    assert score(out, out, columns="answer=truth")["vqa_accuracy"] == 53.33


def test_an_unreadable_image_counts_as_wrong(table, model, tmp_path):
    (tmp_path / "images" / "red.png").write_text("not a picture")
    found = evaluate(table, model=model, out=tmp_path / "out.csv")
    assert (found["failed"], found["accuracy"]) == (2, pytest.approx(200 / 6))
    assert found == score(table, tmp_path / "out.csv")


def test_bad_arguments_stop_it_before_any_answer(table, model, tmp_path):
    for options, message in [({"report": table}, "must end in"), ({"thresholds": [9]}, "0 to 1")]:
        with pytest.raises(VqaError, match=message):
            evaluate(table, model=model, **options)
    with pytest.raises(VqaError, match="has no answers"):
        evaluate(write_table(tmp_path, [("red", "Q?")], ("image", "question")), model=model)
    assert model.seen == []
