import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.evaluation.swatches import ROWS, SwatchModel, read_csv, write_table
from vqakit import VqaError, predict, score

KILLED_AT_THE_THIRD_IMAGE = """
import os, signal, sys, vqakit
from tests.evaluation.swatches import SwatchModel
die = lambda seen: len(seen) == 2 and os.kill(os.getpid(), signal.SIGKILL)
vqakit.predict(sys.argv[1], sys.argv[2], model=SwatchModel(before_seeing=die))
"""


def stop_at_the_third_image(table, out):
    def interrupt(seen):
        if len(seen) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        predict(table, out, model=SwatchModel(before_seeing=interrupt))


def test_a_killed_run_has_streamed_and_goes_on(table, model, tmp_path):
    out = tmp_path / "out.csv"
    command = [sys.executable, "-c", KILLED_AT_THE_THIRD_IMAGE, table, out]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == -signal.SIGKILL
    assert [row["answer"] for row in read_csv(out)] == ["red", "green", "two"]
    assert predict(table, out, model=model).resumed == 4
    assert model.seen == ["blue"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "txt"])
def test_the_file_is_the_same_wherever_the_journal_was_torn(table, model, tmp_path, suffix):
    predict(table, whole := tmp_path / f"whole.{suffix}", model=model)
    out, journal = tmp_path / f"out.{suffix}", tmp_path / f"out.{suffix}.resume"
    stop_at_the_third_image(table, out)
    written = journal.read_bytes()
    for length in (*range(0, len(written), 23), len(written) - 1, len(written)):
        journal.write_bytes(written[:length])
        predict(table, out, model=model)
        assert out.read_bytes() == whole.read_bytes()
        assert not journal.exists()


@pytest.mark.parametrize("name", ["out.csv", "test_predictions.jsonl", "results.json"])
def test_the_output_may_lie_in_the_folder_of_the_data(table, model, tmp_path, name):
    stop_at_the_third_image(tmp_path, out := tmp_path / name)
    assert predict(tmp_path, out, model=model).resumed == 4
    assert score(tmp_path, out) == score(table, out)


def test_two_stops_in_a_row_lose_nothing(table, model, tmp_path):
    out, journal = tmp_path / "out.txt", tmp_path / "out.txt.resume"
    stop_at_the_third_image(table, out)
    journal.write_bytes(journal.read_bytes()[:10])
    stop_at_the_third_image(table, out)
    assert predict(table, out, model=model).resumed == 4


@pytest.mark.parametrize("options", [{"model": SwatchModel("other")}, {"min_confidence": 0.5}])
def test_other_settings_reuse_nothing(table, model, tmp_path, options):
    stop_at_the_third_image(table, out := tmp_path / "out.txt")
    assert predict(table, out, **{"model": model} | options).resumed == 0


def test_a_changed_picture_or_question_is_asked_again(table, model, tmp_path):
    stop_at_the_third_image(table, out := tmp_path / "out.txt")
    write_table(tmp_path, [*ROWS[:4], ("green.png", "Say bed", "bed")])
    Image.new("RGB", (9, 9), "blue").save(tmp_path / "images" / "red.png")
    predict(table, out, model=model)
    assert out.read_text().split() == ["blue", "green", "two", "blue", "bed"]


def test_two_runs_cannot_write_one_file(table, model, tmp_path):
    def intrude(seen):
        with pytest.raises(VqaError, match="Another run"):
            predict(table, tmp_path / "out.txt", model=model)

    assert predict(table, tmp_path / "out.txt", model=SwatchModel("first", intrude)).failed == 0
