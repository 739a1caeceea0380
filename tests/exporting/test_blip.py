import re

import numpy as np
import onnx
import pytest
from PIL import ExifTags, Image

import vqakit
from tests.conftest import ROOT
from tests.manual import blocks
from vqakit.exporting.runtime.blip import load

QUESTIONS = ["What is this?", "?", "Is this cat's shirt red " * 5]


@pytest.fixture(scope="module")
def model(tiny_folder):
    return vqakit.load(tiny_folder, "cpu", "full")


@pytest.fixture(scope="module")
def exported(tiny_folder, tmp_path_factory):
    """Moved after it was written, as exports are."""
    parent = tmp_path_factory.mktemp("blip")
    vqakit.export(parent / "written", model=tiny_folder)
    return (parent / "written").rename(parent / "my modèl")


def test_the_script_answers_as_vqakit_does(check_example, exported, model, photo):
    check_example(exported, model, photo, QUESTIONS)
    check_example(exported, model, photo, ["what is this?"], ["Red cat", "shirts", "10:30"])


def test_the_script_reads_a_picture_as_vqakit_does(check_example, exported, model, photo, tmp_path):
    picture = Image.open(photo).convert("RGBA")
    picture.paste((0, 0, 0, 0), (0, 0, 200, 100))
    picture.getexif()[ExifTags.Base.Orientation] = 6
    picture.save(tmp_path / "turned.png", exif=picture.getexif())
    check_example(exported, model, tmp_path / "turned.png", QUESTIONS[:1])


def test_the_script_names_bad_input(bare_python, exported):
    done = bare_python(exported / "example.py", exported / "README.md", "What is this?")
    assert done.returncode == 2
    assert re.fullmatch(r"Error: .*README.md is not an image.*\n", done.stderr)


def test_heat_maps_are_the_same(exported, model, photo):
    ours, theirs = (each.explain(photo, QUESTIONS[0]) for each in (model, load(exported)))
    np.testing.assert_allclose(theirs.heat_maps, ours.heat_maps, atol=1e-3)


def test_the_graphs_are_standard_onnx_and_no_file_names_this_machine(exported, tiny_folder):
    graphs = sorted(exported.glob("*.onnx"))
    assert [path.stem for path in graphs] == ["read", "remember", "see", "write"]
    for path in graphs:
        onnx.checker.check_model(path, full_check=True)
        assert {node.domain for node in onnx.load(path).graph.node} == {""}
    for path in exported.rglob("*.*"):
        if path.suffix != ".pyc":
            content = path.read_bytes()
            assert not any(bytes(place) in content for place in (ROOT / "src", tiny_folder)), path


def test_the_docs_run_the_graphs_by_hand(bare_python, exported, model, photo):
    _, program = blocks(ROOT / "docs/export.md", "python")[-1]
    # The tiny model ends at once, so the program goes on to score its likeliest answer.
    best = model.ask(Image.open(photo).resize((32, 32)), "What is this?")
    program += f"""
path = [answer[0], *tokenizer.encode("{best.text} [SEP]", add_special_tokens=False).ids]
steps = np.arange(len(path) - 1, dtype=np.int32)
run("write", **text(path, causal=True), ends=steps)
print(np.exp(known["log_probabilities"][steps, path[1:]].sum()))
"""
    done = bare_python("-c", program.replace('"photo.jpg"', repr(str(photo))), cwd=exported)
    assert done.stderr == ""
    assert float(done.stdout.split()[-1]) == pytest.approx(best.confidence, rel=1e-3)
