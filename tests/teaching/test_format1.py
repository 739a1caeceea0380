"""Folders as release 0.1 wrote them, from the tiles of `samples.py`. Never regenerate them."""

import json
from pathlib import Path

import pytest

import vqakit
from tests.teaching.samples import COLORS, NAME, tile
from vqakit.training import loop

STORED = Path(__file__).parent / "format1"


def test_a_stored_folder_answers_as_it_did():
    model = vqakit.load(STORED / "deep", "cpu", "full")
    for question, expected in json.loads((STORED / "answers.json").read_bytes()).items():
        answer = model.ask(tile("甲", 99), question, top_k=2)
        said = {each.text: each.confidence for each in answer.ranked}
        assert said == pytest.approx(expected, abs=1e-4)


def test_a_stored_run_goes_on_after_its_finished_stage(teach, tiles, tmp_path, monkeypatch):
    (STORED / "unfinished").copy(tmp_path / "model")
    steps, step = [], loop._Loop._step
    monkeypatch.setattr(loop._Loop, "_step", lambda *a, **k: steps.append(step(*a, **k)))
    model = teach(tiles, model=STORED / "base", resume=True)
    assert [model.ask(tile(name, 99), NAME).text for name in COLORS] == list(COLORS)
    resumed = len(steps)
    teach(tiles, "afresh", model=STORED / "base")
    assert resumed == len(steps) - resumed - 30
