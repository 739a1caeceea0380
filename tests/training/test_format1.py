"""Folders as release 0.1 wrote them, from the flags of `samples.py`. Never regenerate them.

When the format changes, add a new set beside these.
"""

import json
import shutil
from pathlib import Path

import pytest

import vqakit
from tests.training.samples import LEFT, flag
from vqakit import VqaError
from vqakit.models.classic.backbone_names import BACKBONES
from vqakit.models.classic.backbones import build_backbone

STORED = Path(__file__).parent / "format1"
ANSWERS = json.loads((STORED / "answers.json").read_text())


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(STORED / name, tmp_path / name)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_stored_folder_answers_as_it_did(name):
    model = vqakit.load(STORED / name, device="cpu", precision="full")
    picture = flag("green", "red", 9).resize((30, 20), 0)
    for question, expected in ANSWERS[name].items():
        answer = model.ask("green-red-0" if name == "feature-file" else picture, question, top_k=2)
        said = {each.text: each.confidence for each in answer.ranked}
        assert said == pytest.approx(expected, abs=1e-4)


def test_a_run_stored_within_its_third_epoch_ends_as_it_would_have(copy, flags):
    folder = copy("unfinished")
    model = vqakit.train("bow-cnn", flags, folder, resume=True, device="cpu", precision="full")
    lines = (folder / "curves.jsonl").read_text().splitlines()
    losses = [json.loads(line)["val_loss"] for line in lines]
    assert losses == pytest.approx([2.0210, 1.6206, 1.2834, 0.9437], abs=1e-3)
    assert model.manifest.finished


def test_the_default_backbone_s_stored_weights_keep_their_names():
    """They are too large to commit, and timm names them."""
    assert BACKBONES["dinov2-small"] == "vit_small_patch14_dinov2.lvd142m"
    weights = build_backbone("dinov2-small", "random", 224, 8).state_dict()
    assert len(weights) == 174
    assert weights["body.model.pos_embed"].shape == (1, 257, 384)
    assert weights["body.model.blocks.11.attn.qkv.weight"].shape == (1152, 384)


@pytest.mark.parametrize(
    "name", ["vqakit.json", "vocabularies.json", "model.safetensors", "backbone.safetensors"]
)
def test_a_cut_or_missing_file_is_named(copy, name):
    path = copy("feedback") / name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(VqaError, match=f"{name} is damaged"):
        vqakit.load(path.parent)
    path.unlink()
    with pytest.raises(VqaError, match=rf"{name} is missing|not a model folder"):
        vqakit.load(path.parent)


def test_one_changed_bit_of_the_weights_is_noticed(copy):
    path = copy("attention") / "model.safetensors"
    *content, last = path.read_bytes()
    path.write_bytes(bytes([*content, last ^ 1]))
    with pytest.raises(VqaError, match="checksum differs"):
        vqakit.load(path.parent)


def test_a_later_format_asks_for_a_later_release(copy):
    path = copy("attention") / "vqakit.json"
    path.write_text('{"format": 2, "all": "else is new"}')
    with pytest.raises(VqaError, match="format 2, which needs a newer vqakit"):
        vqakit.load(path.parent)


def test_a_manifest_saved_by_a_windows_editor_opens(copy):
    path = copy("attention") / "vqakit.json"
    path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert vqakit.load(path.parent).ask(flag("blue", "red"), LEFT).text == "blue"
