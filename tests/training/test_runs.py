"""Seeds, kills, and what may be overwritten."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from filelock import FileLock

import vqakit
from tests.training.samples import BOTH, LEFT, checksum, flag, write_flags, write_rows
from vqakit import VqaError


class Killed(BaseException):
    pass


def curves(folder):
    lines = (folder / "curves.jsonl").read_text().splitlines()
    return [json.loads(line) | {"seconds": 0} for line in lines]


@pytest.fixture
def kill_at(monkeypatch):
    """Stop a run just before its nth file would be put in place."""
    replace = Path.replace

    def arm(nth):
        def counting(path, target):
            nonlocal nth
            if (nth := nth - 1) == 0:
                raise Killed
            return replace(path, target)

        monkeypatch.setattr(Path, "replace", counting)

    return arm


def test_the_seed_decides_the_result_and_the_caller_s_own_is_kept(train):
    state = torch.get_rng_state()
    one, two, other = train(out="1"), train(out="2"), train(out="3", seed=1)
    assert checksum(one.folder) == checksum(two.folder) != checksum(other.folder)
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
def test_a_run_killed_at_any_write_resumes_to_the_same_model(
    train, kill_at, monkeypatch, optimizer
):
    monkeypatch.setattr("vqakit.training.loop._SECONDS_BETWEEN_CHECKPOINTS", 0)
    values = {"batch_size": 48, "optimizer": optimizer, "schedule": "step", "rate_epochs": 1}
    unbroken = train(out="unbroken", **values).folder
    for nth in range(1, 99, 1 if optimizer == "adam" else 5):
        kill_at(nth)
        try:
            train(out=f"killed{nth}", **values)
            break
        except Killed:
            resumed = train(out=f"killed{nth}", RESUME=True, **values).folder
        assert checksum(resumed) == checksum(unbroken)
        assert repr(curves(resumed)) == repr(curves(unbroken))  # 1.0 is no epoch number
        assert {p.name for p in resumed.iterdir()} == {p.name for p in unbroken.iterdir()}
    assert 14 < nth < 30


def test_the_best_model_so_far_survives_a_kill(train, kill_at, tmp_path, caplog):
    kill_at(6)
    with pytest.raises(Killed):
        train()
    assert vqakit.load(tmp_path / "model").ask(flag("red", "red"), LEFT).confidence > 0
    assert "unfinished" in caplog.text
    with pytest.raises(VqaError, match=r"unfinished run.*--resume"):
        train()


def test_the_best_epoch_is_kept_and_training_stops_early(train):
    model = train("blind-bow", epochs=200, patience=2, averaging_epochs=0, keep_every=2)
    history = curves(model.folder)
    assert len(history) < 50
    assert model.scores["accuracy"] == max(epoch["val_accuracy"] for epoch in history)
    assert len(list(model.folder.glob("epoch-*.safetensors"))) == len(history) // 2
    assert f"{model.scores['accuracy']:.2f}" in (model.folder / "README.md").read_text()


@pytest.mark.parametrize("preset", ["san", "ask-your-neurons"])
def test_eval_gives_the_scores_that_training_reported(train, tmp_path, preset):
    folder = tmp_path / "splits"
    write_flags(folder, "train.csv")
    write_flags(folder, "val.csv", shades=[20, 30])
    model = train(preset, DATA=folder, validation="val")
    scored = vqakit.evaluate(folder, model=model.folder, split="val")
    assert model.scores == pytest.approx({key: scored[key] for key in model.scores})


def test_a_finished_model_is_overwritten_only_when_asked(train):
    folder = train().folder
    before = checksum(folder)
    with pytest.raises(VqaError, match=r"finished model.*--overwrite"):
        train(seed=1)
    with pytest.raises(VqaError, match="began with seed=0"):
        train(seed=1, RESUME=True)
    with pytest.raises(VqaError, match="Unknown backbone"):
        train(backbone="nonesuch", OVERWRITE=True)
    assert checksum(train(RESUME=True).folder) == before
    (folder / "notes.txt").write_text("mine")
    assert checksum(train("blind-bow", OVERWRITE=True).folder) != before
    assert (folder / "notes.txt").exists()
    assert not (folder / "backbone.safetensors").exists()


@pytest.mark.parametrize("name", ["README.md", "model.safetensors"])
def test_someone_else_s_files_are_never_replaced(train, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(VqaError, match=f"not a vqakit model.*{name}"):
        train(out=".", OVERWRITE=True)
    assert (tmp_path / name).read_text() == "mine"


def test_two_runs_cannot_share_a_folder(train, tmp_path):
    (tmp_path / "model").mkdir()
    with FileLock(tmp_path / "model" / ".training.lock"), pytest.raises(VqaError, match="Another"):
        train()


def test_resuming_on_a_changed_picture_is_refused(train, flags, kill_at):
    kill_at(6)
    with pytest.raises(Killed):
        train()
    flag("red", "blue", 30).save(flags.parent / "red-blue-0.bmp")
    with pytest.raises(VqaError, match="trained on other"):
        train(RESUME=True)


def test_a_moved_folder_works_without_its_data_or_cache(train, flags, tmp_path):
    model = train()
    expected = model.ask(flag("red", "blue"), BOTH, top_k=3)
    moved = model.folder.rename(tmp_path / "elsewhere")
    shutil.rmtree(flags.parent)
    shutil.rmtree(tmp_path / "cache")
    assert vqakit.load(moved).ask(flag("red", "blue"), BOTH, top_k=3) == expected


def test_a_missing_image_is_an_error_unless_the_model_is_blind(train, flags):
    (flags.parent / "red-blue-0.bmp").unlink()
    with pytest.raises(VqaError, match=r"red-blue-0.bmp.*missing"):
        train()
    assert train("blind-bow").scores


def test_divergence_is_reported(train):
    with pytest.raises(VqaError, match=r"diverged.*learning_rate"):
        train("blind-bow", optimizer="sgd", learning_rate=1000, batch_size=2, pooling="sum")


def test_one_row_is_enough_and_answers_keep_their_usual_spelling(train, tmp_path):
    one = write_rows(tmp_path / "one.csv", [("a", "Who?", "Zoë")])
    assert train("blind-lstm", "1", DATA=one).ask("a", "who").text == "Zoë"
    rows = [("a", "Which?", answer) for answer in ("USB  c", "USB C", "USB C", "<unk>")]
    model = train("blind-bow", "2", DATA=write_rows(tmp_path / "four.csv", rows), epochs=9)
    assert [each.text for each in model.ask("a", "Which?", top_k=5).ranked] == ["USB C", "<unk>"]
    assert model.scores == {}


def test_an_overlong_question_is_named(train, tmp_path):
    data = write_rows(tmp_path / "long.csv", [("a", "Who?", "me"), ("b", "why " * 200, "so")])
    with pytest.raises(VqaError, match=r"line 3.*limit is 500"):
        train("blind-bow", DATA=data)


def test_vqa_has_the_lenient_score_beside_the_official_one(train, vqa2):
    model = train("blind-bow", DATA=vqa2, LIMIT=600, validation="val", recipe="san-project")
    assert 0 < model.scores["vqa_accuracy"] < model.scores["san_project_accuracy"] < 100
