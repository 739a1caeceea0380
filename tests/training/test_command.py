import json
import subprocess
import sys

import pytest
from PIL import Image

from tests.training.samples import LEFT
from vqakit.models.classic.presets import PRESETS
from vqakit.report.curves import draw_curves
from vqakit.training.classic.settings import TYPES, preset_settings
from vqakit.training.options import checked, read_toml


def test_train_then_ask_explain_predict_and_eval(vqa, flags, tmp_path, monkeypatch):
    monkeypatch.setattr("vqakit.training.run_folder.draw_curves", draw_curves)
    config, out = tmp_path / "run.toml", tmp_path / "model"
    config.write_text('backbone = "pixels"\nimage_side = 8\ngrid = 2\nepochs = 50\n')
    sets = ["--set", "epochs=2", "--set", "show_predictions=1"]
    status, output, notes = vqa(
        "train", "san", flags, "--out", out, "--config", config, *sets, "--json"
    )
    assert (status, json.loads(output)["preset"]) == (0, "san")
    assert "Epoch 2" in notes
    assert "Epoch 3" not in notes
    assert f"Validation: {LEFT!r}, said" in notes
    assert Image.open(out / "curves.png").width > 1000

    picture, heat = flags.parent / "red-blue-0.bmp", tmp_path / "heat.png"
    status, output, _ = vqa(
        "ask", picture, LEFT, "--model", out, "--top-k", 2, "--explain", heat, "--json"
    )
    assert (status, len(json.loads(output)["alternatives"]), heat.exists()) == (0, 1, True)
    assert vqa("predict", flags, "--model", out, "--out", tmp_path / "said.txt")[0] == 0
    assert len((tmp_path / "said.txt").read_text().splitlines()) == 108
    assert json.loads(vqa("eval", flags, "--model", out, "--json")[1])["count"] == 108


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "epochs"], "KEY=VALUE"),
        (["--set", "epoch=3"], "Did you mean epochs?"),
        (["--config", "absent.toml"], "does not exist"),
        (["--resume", "--overwrite"], "not both"),
        (["--precision", "half"], "auto or full"),
        (["--set", "word_vectors=absent.txt"], "does not exist"),
    ],
)
def test_bad_input_leaves_no_folder(vqa, flags, tmp_path, arguments, message):
    status, output, notes = vqa("train", "blind-bow", flags, "--out", tmp_path / "m", *arguments)
    assert (status, output, (tmp_path / "m").exists()) == (2, "", False)
    assert message in notes


def test_models_lists_every_preset(vqa):
    assert [model["name"] for model in json.loads(vqa("models", "--json")[1])] == ["blip", *PRESETS]
    assert "  ask-your-neurons " in vqa("models")[1]


@pytest.mark.parametrize("preset", ["san", "ask-your-neurons"])
def test_a_preset_s_settings_print_as_a_config_file(vqa, tmp_path, preset):
    (tmp_path / "run.toml").write_text(vqa("models", preset)[1])
    values = checked(read_toml(tmp_path / "run.toml"), TYPES)
    assert preset_settings(preset, values) == preset_settings(preset, {})
    assert "learning_rate" in values


def test_a_mistake_is_found_before_pytorch_is_imported(tmp_path):
    program = (
        "import sys, vqakit\n"
        "try: vqakit.train('san', 'absent.csv', 'out')\n"
        "except vqakit.VqaError: print('torch' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b"False"
    )
