import shutil

import pytest

import vqakit
from tests.teaching.samples import COLORS, IS_RED, NAME, tile

QUESTIONS = [NAME, IS_RED, "cat's shirt: 10 - 30"]


@pytest.mark.usefixtures("deep_wins")
def test_the_script_answers_as_vqakit_does(
    teach, tiles, check_example, photo, tmp_path, monkeypatch
):
    tile(name := next(iter(COLORS)), seed=999).save(picture := tmp_path / "tile.png")
    deep = teach(tiles, "deep", effort="deep")
    assert deep.manifest.adapted
    assert deep.ask(picture, NAME).text == name
    vqakit.export(first := tmp_path / "deep-onnx", model=deep.name)
    for image in (picture, photo):
        check_example(first, deep, image, QUESTIONS)
    check_example(first, deep, picture, QUESTIONS, [*COLORS, "red cat"])

    # BLIP's own graphs are the same, and slow to write.
    monkeypatch.setattr(
        "vqakit.exporting.graphs.write_graph", lambda _, path: shutil.copy(first / path.name, path)
    )
    quick = teach(tiles, "quick")
    files = vqakit.export(second := tmp_path / "quick-onnx", model=quick)
    assert second / "taught-read.onnx" not in files
    check_example(second, quick, picture, QUESTIONS)
