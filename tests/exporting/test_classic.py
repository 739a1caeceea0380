import numpy as np
import pytest
from torch import nn

import vqakit
from tests.conftest import ROOT
from tests.training.samples import BOTH, LEFT, flag
from vqakit.exporting.runtime.classic import load

STORED = ROOT / "tests" / "training" / "format1"
QUESTIONS = [LEFT, "?", "left", f"{BOTH} " * 12, "unheard words"]
SHALLOW_CNN = {"backbone": "shallow-cnn", "image_side": 9}  # no grid divides that side
CHOICES = ["Red", "blue", "red, blue", "mauve"]


@pytest.fixture
def picture(tmp_path):
    flag("red", "blue").resize((90, 60)).save(path := tmp_path / "flag.png")
    return path


# Between them these have every part that has a stand-in, in each of its modes.
@pytest.mark.parametrize(
    ("preset", "values"),
    [
        ("san", {"share_hops": True, **SHALLOW_CNN}),
        ("lstm-cnn-sequence", {"cell": "gru", "direction": "both-sum", "layers": 2}),
        ("ask-your-neurons", {"layers": 2, "fuse_at": "first", **SHALLOW_CNN, "grid": 0}),
        ("blind-cnn-flat", {"padding": "masked", "max_question_words": 8}),
        ("blind-cnn-lstm", {"cell": "plain", "direction": "backward", "rnn_output": "states"}),
        ("blind-lstm-pooled", {"direction": "both-concat"}),
    ],
)
def test_the_script_answers_as_vqakit_does(train, check_example, picture, tmp_path, preset, values):
    model = train(preset, epochs=1, PRECISION="full", **values)
    vqakit.export(out := tmp_path / "onnx", model=model.folder)
    check_example(out, model, picture, QUESTIONS)
    ours, theirs = (
        each.ask(picture, BOTH, choices=CHOICES, top_k=4) for each in (model, load(out))
    )
    assert dict(map(_pair, theirs.ranked)) == pytest.approx(dict(map(_pair, ours.ranked)), abs=1e-3)
    if preset == "san":
        ours, theirs = (each.explain(picture, LEFT).heat_maps for each in (model, load(out)))
        np.testing.assert_allclose(theirs, ours, atol=1e-3)
    else:
        with pytest.raises(vqakit.VqaError, match="no attention"):
            load(out).explain(picture, LEFT)


def _pair(answer):
    return answer.text, answer.confidence


def test_a_model_of_a_feature_file_takes_its_images_by_name(vqa, check_example, tmp_path):
    folder, out = STORED / "feature-file", tmp_path / "onnx"
    status, printed, _ = vqa("export", "--model", folder, "--out", out, "--json")
    assert status == 0
    assert '"features.npz"' in printed
    assert "tokenizers" not in (out / "requirements.txt").read_text()
    model = vqakit.load(folder, "cpu", "full")
    check_example(out, model, model._eyes.names[-1], QUESTIONS)
    with pytest.raises(vqakit.VqaError, match=r"other\.jpg is not among the names"):
        load(out).ask("other.jpg", LEFT)


class Moody(nn.Linear):
    def forward(self, fused):
        return super().forward(fused if fused.sum() > 0 else -fused)


def test_own_parts_are_exported_if_pytorch_can(train, check_example, picture, tmp_path):
    model = train("blind-bow", epochs=1, DECODER=nn.Linear)
    vqakit.export(tmp_path / "onnx", model=model)
    check_example(tmp_path / "onnx", model, picture, QUESTIONS)
    with pytest.raises(vqakit.VqaError, match=r"cannot write this model's answer\.onnx"):
        vqakit.export(tmp_path / "none", model=train("blind-bow", "moody", epochs=1, DECODER=Moody))
    assert not (tmp_path / "none").exists()
