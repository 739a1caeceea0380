"""Teaching in two processes. Run as a module, this file is the `vqa` that they run."""

import json

import vqakit
from tests.teaching.samples import COLORS, NAME, tile
from tests.training.launching import launch
from vqakit.cli import main
from vqakit.training.teaching import course, deep


def test_deep_teaching_under_accelerate(tiles, tiny_folder, tmp_path):
    out = tmp_path / "model"
    options = ["--model", tiny_folder, "--precision", "full", "--effort", "deep", "--json"]
    done = launch(
        "accelerate", "tests.teaching.test_launched", "teach", tiles, "--out", out, *options
    )
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert (summary["adapted"], summary["held_out"]["after"]["accuracy"]) == (True, 100)
    assert done.stderr.count("Fine-tuning for") == done.stderr.count("Epoch 1,") == 1
    model = vqakit.load(out, "cpu", "full")
    assert [model.ask(tile(name, seed=999), NAME).text for name in COLORS] == list(COLORS)
    assert not list(out.glob(".teaching-*"))


if __name__ == "__main__":
    # As the fixtures `teach` and `deep_wins` have it.
    course._ENOUGH_HELD_OUT, course.merit_of, deep._RATE = 1, lambda *_: -1e9, 0.005
    main()
