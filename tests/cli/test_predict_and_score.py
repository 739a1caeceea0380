import json
import re
import subprocess
import sys

import pytest

from tests.evaluation.swatches import ANSWERS, SwatchModel, read_csv, write_csv, write_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("vqakit.models.load", lambda *_: SwatchModel())
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path)
    (tmp_path / "answers.txt").write_text("\n".join(ANSWERS))
    return tmp_path


def test_eval_prints_what_predict_then_score_prints(vqa):
    assert vqa("predict", "data.csv", "--out", "out.csv") == (
        0,
        "",
        "Wrote 6 answers to out.csv.\n",
    )
    assert vqa("eval", "data.csv") == vqa("score", "data.csv", "out.csv")
    status, output, _ = vqa("eval", "data.csv", "--json", "--limit", 4, "--threshold", 0.5)
    found = json.loads(output)
    assert (status, found["count"], found["accuracy"]) == (0, 4, 75)
    assert {"wups_0_9", "wups_0_5", "wups_0_0"} <= found.keys()


def test_questions_about_a_folder(vqa, folder):
    choices = "--choice", "sky blue", "--choice", "dark green"
    _, output, _ = vqa("predict", "images", "-q", "Colour?", *choices, "--out", "o.csv", "--json")
    assert json.loads(output) == {"count": 3, "failed": 0, "resumed": 0}
    assert [row["answer"] for row in read_csv(folder / "o.csv")][:2] == ["sky blue", "dark green"]


@pytest.mark.parametrize("command", ["predict", "eval"])
def test_an_unreadable_image_shows_in_the_exit_status(vqa, folder, command):
    (folder / "images" / "red.png").write_bytes(b"")
    status, _, errors = vqa(command, "data.csv", "--out", "out.txt")
    assert status == 1
    assert "data.csv, line 2: red.png is empty" in errors
    assert "2 of 6 questions got no answer" in errors


def test_a_comparison(vqa, folder):
    (folder / "blank.txt").write_text("\n" * 6)
    _, output, _ = vqa("score", "data.csv", "answers.txt", "blank.txt", "--report", "r.html")
    assert re.search(r"Accuracy +66\.67 \(.*\) +0\.00 \(", output)
    assert re.search(r"Accuracy +-66\.67 \(.*\), p = 0\.2\d\d", output)  # three images: 2 in 8
    assert "blank.txt" in (folder / "r.html").read_text(encoding="utf-8")


def test_a_type_cannot_steer_the_terminal(vqa, folder):
    header = ("image", "question", "answer", "question_type")
    write_csv(folder / "data.csv", [("a", "Q?", "b", "\x1b[2J")] * 6, header)
    assert r"\x1b[2J (6)" in vqa("score", "data.csv", "answers.txt")[1]


def test_bad_input_exits_with_2(vqa):
    assert vqa("score", "data.csv", "gone.txt") == (2, "", "Error: gone.txt does not exist.\n")


def test_scoring_imports_nothing_heavy():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "vqakit",
        "score",
        "data.csv",
        "answers.txt",
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.findall(r"\| +(torch|nltk|openvino|matplotlib|jinja2|pyarrow)\n", imports)
