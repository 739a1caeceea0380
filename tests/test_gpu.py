"""Each kind of model on CUDA, against the CPU. Skipped without a GPU."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import vqakit
from tests.models.chat import tiny
from tests.teaching.samples import COLORS, NAME, tile, write_tiles
from tests.training.samples import BOTH, LEFT, RIGHT, SAN, flag, write_flags
from vqakit.models.classic.presets import PRESETS
from vqakit.training.teaching import course, deep

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")

PICTURES = [flag("red", "blue"), flag("green", "red"), flag("blue", "blue")]
QUESTIONS = ["what is this ?", "is this a red cat ?", "what", "a b c d e f g " * 6]
CHOICES = ["red", "cat", "red shirt"]
TOLERANCES = {"auto": 0.05, "full": 1e-3}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VQAKIT_CACHE", str(tmp_path / "cache"))


def confidences(model, picture, **options):
    answers = model.ask(picture, QUESTIONS, top_k=3, **options)
    return np.array([[each.confidence for each in answer.ranked] for answer in answers])


def assert_as_on_the_cpu(folder, precision, choices=CHOICES):
    gpu, cpu = vqakit.load(folder, "cuda", precision), vqakit.load(folder, "cpu", "full")
    for picture in PICTURES:
        for options in ({}, {"choices": choices}):
            found, expected = (confidences(model, picture, **options) for model in (gpu, cpu))
            assert found == pytest.approx(expected, abs=TOLERANCES[precision])
    return gpu, cpu


@pytest.mark.parametrize("precision", TOLERANCES)
def test_blip_answers_and_looks_as_on_the_cpu(tiny_folder, precision):
    found, expected = (
        model.explain(PICTURES[0], QUESTIONS[0]).heat_maps
        for model in assert_as_on_the_cpu(tiny_folder, precision)
    )
    assert found == pytest.approx(expected, abs=TOLERANCES[precision])


@pytest.mark.parametrize("choices", [None, CHOICES])
def test_predict_gives_the_answers_of_ask(tiny_folder, tmp_path, choices):
    model, table = vqakit.load(tiny_folder, "cuda"), write_flags(tmp_path / "data")
    vqakit.predict(table, out := tmp_path / "out.jsonl", model=model, choices=choices)
    for row in map(json.loads, out.read_text().splitlines()):
        answer = model.ask(table.with_name(row["image"]), row["question"], choices=choices)
        assert row["confidence"] == pytest.approx(answer.confidence, abs=0.005)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_classic_model_trains_here_and_answers_anywhere(preset, tmp_path):
    table = write_flags(tmp_path / "data")
    vqakit.train(preset, table, tmp_path / "model", settings=SAN, device="cuda")
    assert_as_on_the_cpu(tmp_path / "model", "full", ["red", "green", "red, blue"])


@pytest.mark.parametrize(
    "backbone", [{}, {"backbone": "resnet18", "backbone_weights": "random", "image_side": 64}]
)
def test_training_learns(tmp_path, backbone):
    settings = SAN | {"epochs": 40, "patience": 0, "dropout": 0, "hidden_size": 64} | backbone
    settings |= {"learning_rate": 0.005, "validation": 0}
    model = vqakit.train("san", write_flags(tmp_path), tmp_path / "model", settings=settings)
    answers = model.ask(PICTURES[1], [LEFT, RIGHT, BOTH])
    assert [answer.text for answer in answers] == ["green", "red", "green, red"]
    assert model.explain(PICTURES[1], LEFT).heat_maps.max() == 1


def test_a_run_begun_on_the_cpu_goes_on_here(tmp_path):
    stored = Path(__file__).with_name("training") / "format1" / "unfinished"
    folder = stored.copy_into(tmp_path)
    model = vqakit.train(
        "bow-cnn", write_flags(tmp_path / "data"), folder, resume=True, device="cuda"
    )
    assert model.manifest.finished


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("kind", [tiny.llava, tiny.qwen2_vl, tiny.paligemma, tiny.blip2_t5])
def test_a_chat_model_answers_as_on_the_cpu(kind, precision, tmp_path):
    assert_as_on_the_cpu(tiny.save(kind, tmp_path), precision)


@pytest.mark.parametrize("effort", ["quick", "deep"])
def test_a_model_taught_here_answers_anywhere(effort, tiny_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(course, "_ENOUGH_HELD_OUT", 1)
    monkeypatch.setattr(course, "merit_of", lambda *_: -1e9)  # keeps the fine-tuning
    monkeypatch.setattr(deep, "_RATE", 0.005)
    tiles, out = write_tiles(tmp_path / "data"), tmp_path / "model"
    taught = vqakit.teach(tiles, out, effort=effort, model=tiny_folder, device="cuda")
    assert taught.manifest.adapted == (effort == "deep")
    for model in (taught, vqakit.load(out, "cuda"), vqakit.load(out, "cpu", "full")):
        assert [model.ask(tile(name, 99), NAME).text for name in COLORS] == list(COLORS)
    assert taught.explain(tile("甲"), NAME).heat_maps.max() == 1
