"""Teaching a tiny BLIP, from the table to the answers."""

import json
import logging
import shutil
from itertools import count

import pytest

import vqakit
from tests.teaching.samples import COLORS, IS_RED, NAME, tile, tile_rows, write_table, write_tiles
from vqakit import VqaError
from vqakit.models.folder import read_tensors
from vqakit.training import loop
from vqakit.training.teaching import course, table


def names(model):
    return [model.ask(tile(name, seed=999), NAME).text for name in COLORS]


def checksum(model):
    return read_tensors(vqakit.storage.user_path(model.name) / "model.safetensors").checksum


def test_it_learns_words_that_the_base_model_cannot_spell(teach, tiles, tmp_path):
    taught = teach(tiles)
    loaded = vqakit.load(tmp_path / "model", "cpu", "full")
    assert names(taught) == names(loaded) == list(COLORS)
    held = loaded.manifest.held_out
    assert (held.before["accuracy"], held.after["accuracy"]) == (0, 100)
    assert (held.questions, held.images, loaded.manifest.learnt_questions) == (10, 5, 48)
    stored = {path.name for path in (tmp_path / "model").iterdir()} - {".training.lock"}
    assert stored == {"README.md", "model.safetensors", "vqakit.json"}
    card = (tmp_path / "model" / "README.md").read_text()
    assert "| Accuracy | 0.0 | 100.0 |" in card
    assert "--min-confidence 0 it answered 100%" in card


def test_the_command_on_sixteen_rows(vqa, tiny_folder, tmp_path):
    command = ["teach", write_tiles(tmp_path / "data", 8), "--out", tmp_path / "model"]
    command += ["--model", tiny_folder, "--precision", "full"]
    status, output, _ = vqa(*command)
    assert status == 0
    assert "On 16 held-out questions about 8 images" in output
    assert "too few rows to tell" in output
    summary = json.loads(vqa(*command, "--resume", "--json")[1])
    assert summary["held_out"]["after"]["accuracy"] > summary["held_out"]["before"]["accuracy"]
    assert "holds a finished model" in vqa(*command)[2]


def test_one_row_is_learnt_though_nothing_can_be_held_out(teach, tmp_path):
    data = write_table(tmp_path, tile_rows(tmp_path, 1)[:1])
    model = teach(data, effort="deep")
    assert model.manifest.held_out is None
    assert model.ask(tmp_path / "tile-0.png", NAME).text == "Zorblax 7"


def test_case_and_spacing_make_no_other_answer(teach, tiles, tmp_path):
    rows = tile_rows(tiles.parent, 24)
    clean = teach(tiles, "clean")
    rows[0][2], rows[6][2], rows[2][2], rows[3][2] = "ZORBLAX  7", "zorblax7", "QÜX ,flarn", "No"
    messy = teach(write_table(tiles.parent, rows), "messy")
    assert checksum(messy) == checksum(clean)


def test_a_picture_under_two_names_is_on_one_side(teach, tmp_path):
    rows = tile_rows(tmp_path, 5)
    for file, question, answer in list(rows):
        rows.append(
            [shutil.copy(tmp_path / file, tmp_path / f"copy-{file}").name, question, answer]
        )
    held = teach(write_table(tmp_path, rows)).manifest.held_out
    assert (held.questions, held.images) == (4, 2)


def test_a_grown_table_encodes_only_what_is_new(teach, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("VQAKIT_CACHE", str(tmp_path / "cache"))
    teach(write_tiles(tmp_path / "data", 24))
    grown = write_tiles(tmp_path / "data", 27)
    with pytest.raises(VqaError, match="other questions, answers, images or base model"):
        teach(grown, resume=True)
    caplog.set_level(logging.INFO, "vqakit")
    assert teach(grown, overwrite=True).manifest.learnt_questions == 54
    assert "Encoding 3 images; 24 are cached." in caplog.text


def test_mislabelled_rows_are_the_first_suspects(teach, tmp_path):
    rows = tile_rows(tmp_path, 24)
    rows[4][2], rows[13][2] = "Zorblax 7", "no"
    suspects = teach(write_table(tmp_path, rows)).suspects
    found = {(row.place[-7:].strip(), likelier) for row, likelier in suspects}
    assert found == {("line 6", "甲"), ("line 15", "yes")}


def test_it_is_never_worse_than_the_base_model(teach, tiny_folder, tmp_path):
    """The held-out rows have the base model's own answers, and the others contradict them."""
    base = vqakit.load(tiny_folder, "cpu", "full")
    rows = [[f, q, base.ask(tmp_path / f, q).text] for f, q, _ in tile_rows(tmp_path, 10)]
    for row in rows[4:]:
        row[2] = "nonsense"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(course.Course, "_folds", lambda self: [self._rows[:4]])
        held = teach(write_table(tmp_path, rows)).manifest.held_out
    assert held.before["accuracy"] == held.after["accuracy"] == 100


def test_only_the_commonest_answers_are_learnt(tiles):
    rows = table.Table(vqakit.read_dataset(tiles))
    targets = rows.targets(rows.images.argsort(), most=1)
    assert (targets.answers.texts, len(targets.rows)) == (["no"], 16)


@pytest.mark.parametrize("effort", ["quick", "deep"])
def test_a_stopped_run_ends_as_an_unbroken_one(effort, teach, tiles, deep_wins, monkeypatch):
    whole = teach(tiles, "whole", effort=effort)
    steps, step = count(), loop._Loop._step

    def stopping(*arguments, **options):
        if next(steps) == 155:  # within the last stage
            raise KeyboardInterrupt
        step(*arguments, **options)

    monkeypatch.setattr(loop._Loop, "_step", stopping)
    with pytest.raises(KeyboardInterrupt):
        teach(tiles, effort=effort)
    with pytest.raises(VqaError, match=r"unfinished.*--resume"):
        vqakit.load(tiles.parent.parent / "model")
    with pytest.raises(VqaError, match=f"began with --effort {effort}"):
        teach(tiles, effort={"quick": "deep", "deep": "quick"}[effort], resume=True)
    assert checksum(teach(tiles, effort=effort, resume=True)) == checksum(whole)
    assert next(steps) < 300, "finished stages were done again"


def test_starting_again_trusts_nothing_of_the_stopped_run(teach, tiles, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(course, "held_out_scores", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            teach(tiles)
    next((tmp_path / "model").glob("*/*/checkpoint.safetensors")).write_text("damaged")
    with pytest.raises(VqaError, match="is damaged"):
        teach(tiles, resume=True)
    assert names(teach(tiles, overwrite=True)) == list(COLORS)


def test_fine_tuning_that_does_not_help_is_left_out(teach, tiles, monkeypatch, caplog):
    monkeypatch.setattr(course, "merit_of", lambda *_: 1e9)
    model = teach(tiles, effort="deep")
    assert not model.manifest.adapted
    assert "the quick model is kept" in caplog.text
    assert checksum(model) == checksum(teach(tiles, "quick"))


@pytest.mark.parametrize("precision", ["auto", "full"])
def test_a_fine_tuned_model_scores_what_training_reported(
    precision, teach, tiles, deep_wins, monkeypatch, tmp_path
):
    monkeypatch.setattr(course.Course, "_folds", lambda self: [self._rows[:12]])
    held = teach(tiles, effort="deep", precision=precision).manifest.held_out
    model = vqakit.load(tmp_path / "model", "cpu", precision)
    assert model.manifest.adapted
    answers = [
        model.ask(tiles.parent / e.image_name, e.question) for e in vqakit.read_dataset(tiles)
    ]
    error = 1 - sum(answer.confidence for answer in answers[:12]) / 12
    assert held.after["accuracy"] == 100
    assert error == pytest.approx(held.calibration_error, abs=1e-3)
    assert names(model) == list(COLORS)
    assert model.ask(tile("甲"), IS_RED, choices=["Yes", "No"]).text == "No"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effort": "slow"}, "Use quick or deep"),
        ({"precision": "half"}, "Use auto or full"),
        ({"model": "nothing"}, "There is no model"),
        ({"resume": True, "overwrite": True}, "not both"),
    ],
)
def test_bad_options_are_refused_before_any_work(teach, tiles, tmp_path, options, message):
    with pytest.raises(VqaError, match=message):
        teach(tiles, **options)
    assert not (tmp_path / "model").exists()


def test_gaps_in_the_table_are_named(teach, tmp_path):
    rows = tile_rows(tmp_path, 4)
    rows[2][2] = ""
    with pytest.raises(VqaError, match=r"without an answer(?s:.*)line 4"):
        teach(write_table(tmp_path, rows))
    rows[2] = ["gone.png", NAME, "x"]
    with pytest.raises(VqaError, match=r"gone\.png"):
        teach(write_table(tmp_path, rows))


def test_it_starts_only_from_a_pretrained_model_that_is_still_there(
    teach, tiles, tiny_folder, tmp_path
):
    base = shutil.copytree(tiny_folder, tmp_path / "base")
    with pytest.raises(VqaError, match="not a vqakit model"):
        teach(tiles, "base", model=base)
    teach(tiles, model=base)
    with pytest.raises(VqaError, match="teach the whole table again"):
        teach(tiles, "again", model=tmp_path / "model")
    (base / "config.json").write_text((base / "config.json").read_text() + " ")
    with pytest.raises(VqaError, match="gone or has changed"):
        vqakit.load(tmp_path / "model")
