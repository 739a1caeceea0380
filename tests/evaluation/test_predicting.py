import json
import os

import pytest
from PIL import Image

from tests.evaluation.swatches import (
    ANSWERS,
    ROWS,
    SwatchModel,
    read_csv,
    write_csv,
    write_table,
    write_vqa,
)
from vqakit import VqaError, predict
from vqakit.evaluation import Outcome


def test_answers_in_input_order_and_sees_each_image_once(table, model, tmp_path, monkeypatch):
    monkeypatch.setattr("vqakit.answering.model.CACHED_IMAGES", 1)
    out = tmp_path / "new" / "out.txt"
    assert predict(table, out, model=model) == Outcome(count=6, failed=0, resumed=0)
    assert out.read_text().splitlines() == ANSWERS
    assert model.seen == ["red", "green", "blue"]
    assert list(out.parent.iterdir()) == [out]


def test_json_lines_have_the_fields_of_ask(table, model, tmp_path):
    predict(table, out := tmp_path / "out.jsonl", model=model, top_k=2, limit=1)
    asked = model.ask(tmp_path / "images" / "red.png", "What colour?", top_k=2).to_dict()
    assert json.loads(out.read_text()) == asked | {
        "image": "red.png",
        "truth": ["Red"],
        "error": None,
    }


def test_official_results_and_multiple_choice(model, tmp_path):
    write_vqa(tmp_path, choices=["no", "", "dark red"])
    predict(tmp_path, out := tmp_path / "results.json", model=model)
    expected = [{"question_id": id_, "answer": "dark red"} for id_ in (10, 11, 12)]
    assert json.loads(out.read_text()) == expected
    with pytest.raises(VqaError, match="choices of its own"):
        predict(tmp_path, out, model=model, choices=["yes"])


def test_a_folder_of_pictures(table, model, tmp_path):
    out = tmp_path / "out.csv"
    predict(tmp_path / "images", out, questions=["Colour?", "Say hi"], model=model, limit=3)
    found = [(row["image"], row["answer"]) for row in read_csv(out)]
    assert found == [("blue.png", "blue"), ("blue.png", "hi"), ("green.png", "green")]


def test_extra_columns_are_carried_and_never_pass_for_output(model, tmp_path):
    header = ("Photo", "Question", "Shop", "confidence", "prediction")
    table = write_table(tmp_path, [("red", "Colour?", "Zürich", "high", "old")], header)
    predict(table, out := tmp_path / "out.csv", model=model, top_k=2)
    (row,) = read_csv(out)
    assert (row["answer"], row["answer_2"], float(row["confidence"])) == ("red", "grey", 0.9)
    assert (row["Shop"], row["input_confidence"], row["input_prediction"]) == (
        "Zürich",
        "high",
        "old",
    )
    assert out.read_bytes().startswith("\ufeff".encode())  # or Excel shows ZÃ¼rich


def test_formulas_are_written_as_text(model, tmp_path):
    header = ("image", "question", "=note", "change")
    table = write_table(tmp_path, [("red", "Say =1+1", "@SUM(A1)", "-5")], header)
    predict(table, out := tmp_path / "out.csv", model=model)
    (row,) = read_csv(out)
    assert (row["answer"], row["'=note"], row["change"]) == ("'=1+1", "'@SUM(A1)", "-5")


def test_abstaining(table, model, tmp_path):
    predict(table, tmp_path / "out.txt", model=model, min_confidence=0.5)
    predict(table, tmp_path / "out.csv", model=model, min_confidence=0.5)
    assert (tmp_path / "out.txt").read_text().splitlines() == ["red", "green", "", "blue", "", ""]
    row = read_csv(tmp_path / "out.csv")[2]
    assert (row["answer"], row["abstained"]) == ("two", "true")


def test_daquar_gets_its_own_spelling(table, model, tmp_path):
    (tmp_path / "images" / "red.png").rename(tmp_path / "images" / "image1.png")
    data = tmp_path / "qa.894.raw.test.format_triple"
    data.write_text("Say two\n2\nimage1\nSay night stand and lamp\nlamp\nimage1\n")
    predict(data, out := tmp_path / "out.txt", model=model)
    assert out.read_text() == "2\nnight_stand, lamp\n"


def test_an_unreadable_image_fails_only_its_rows_until_it_is_mended(table, model, tmp_path):
    picture, out = tmp_path / "images" / "green.png", tmp_path / "out.csv"
    whole = picture.read_bytes()
    picture.write_bytes(whole[:50])
    assert predict(table, out, model=model).failed == 2
    rows = read_csv(out)
    assert [row["answer"] for row in rows] == ["red", "", "two", "blue", "", "007"]
    assert [n for n, row in enumerate(rows) if "green.png" in row["error"]] == [1, 4]

    picture.write_bytes(whole)
    assert predict(table, out, model=(again := SwatchModel())) == Outcome(6, 0, 4)
    assert again.seen == ["green"]
    assert [row["answer"] for row in read_csv(out)] == ANSWERS


def test_a_refused_question_spares_its_neighbours(model, tmp_path):
    table = write_table(tmp_path, [("red", "Refuse", "x"), ("red", "Colour?", "x")])
    predict(table, out := tmp_path / "out.csv", model=model)
    assert [(r["answer"], r["error"]) for r in read_csv(out)] == [("", "It refuses."), ("red", "")]


def test_missing_images_are_all_named_before_any_work(model, tmp_path):
    table = write_table(tmp_path, [*ROWS, ("pink.png", "Q?", "x"), ("teal.png", "Q?", "x")])
    with pytest.raises(VqaError, match=r"(?s)line 8.*pink.*line 9.*teal"):
        predict(table, tmp_path / "out.csv", model=model)
    assert model.seen == []
    assert not (tmp_path / "out.csv").exists()


def test_a_blind_model_needs_no_pictures(tmp_path):
    class Blind(SwatchModel):
        reads_pixels = False

        def see(self, image):
            return super().see(Image.new("RGB", (1, 1)) if isinstance(image, str) else image)

    table = write_csv(tmp_path / "data.csv", [("gone.png", "Say yes", "yes")])
    predict(table, out := tmp_path / "out.txt", model=Blind())
    assert out.read_text() == "yes\n"


def test_the_input_is_never_overwritten(table, model, tmp_path):
    before = table.read_bytes()
    (tmp_path / "link.csv").symlink_to(table)
    os.link(table, tmp_path / "twin.csv")
    for name in ("data.csv", "link.csv", "twin.csv", "new/../data.csv"):
        with pytest.raises(VqaError, match="part of the input"):
            predict(table, tmp_path / name, model=model)
    assert table.read_bytes() == before


def test_nor_is_the_model(table, tmp_path):
    (settings := tmp_path / "vqakit.json").write_text("{}")
    with pytest.raises(VqaError, match="part of the model"):
        predict(table, settings, model=tmp_path)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("out.xlsx", {}, "must end in"),
        ("out.txt", {"top_k": 2}, "no room"),
        ("images", {}, "is a folder"),
        ("data.csv/out.csv", {}, "Cannot write"),
        ("out.csv", {"min_confidence": 60}, "from 0 to 1"),
        ("out.csv", {"precision": "full"}, "fixed by"),
        ("out.csv", {"questions": "Q?", "split": "test"}, "folder of pictures"),
    ],
)
def test_bad_arguments(table, model, tmp_path, name, options, message):
    with pytest.raises(VqaError, match=message):
        predict(table, tmp_path / name, model=model, **options)
