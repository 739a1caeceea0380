"""Training in two processes. Run as a module, this file is the program that they run."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import vqakit
from tests.training.launching import launch
from tests.training.samples import SAN, checksum, write_flags
from vqakit import VqaError
from vqakit.cli import main
from vqakit.models.folder import WEIGHTS, read_tensors
from vqakit.training import loop, processes, run_folder

#: Nothing is left to chance, and the 108 questions make 3 batches or 6 halves.
EXACT = SAN | {"validation": 0, "batch_size": 36, "optimizer": "sgd", "clip_norm": 0.5}
EXACT |= {"dropout": 0, "feature_dropout": 0, "embedding_dropout": 0}
#: An odd number of halves, so that in one step the second process has none.
UNEVEN = SAN | {"batch_size": 26, "epochs": 3}


class Killed(BaseException):
    pass


def program(folder):
    def train(out, settings, **options):
        data, out = folder / "data", folder / out
        return vqakit.train("san", data, out, settings=settings, precision="full", **options)

    def step_until_killed(self, *given, **named):
        if self._at.steps == 6:
            raise Killed
        step(self, *given, **named)

    step = loop._Loop._step
    loop._SECONDS_BETWEEN_CHECKPOINTS = processes._SECONDS_FOR_THE_FIRST_TO_FAIL = 0
    run_folder.draw_curves = lambda *_: SimpleNamespace(savefig=Path.touch)
    if not processes.is_first():
        Path.replace = None  # every file of a model is put in place with it
    train("exact", EXACT)
    train("unbroken", UNEVEN)
    loop._Loop._step = step_until_killed
    with pytest.raises(Killed):
        train("resumed", UNEVEN)
    loop._Loop._step = step
    processes.wait_for_all()
    train("resumed", UNEVEN, resume=True)
    sets = [f"--set={key}={value}" for key, value in (SAN | {"epochs": 3}).items()]
    options = [*sets, "--precision=full", "--json"]
    with pytest.raises(SystemExit, match="0"):
        main(["train", "san", f"{folder}/data", f"--out={folder}/command", *options])
    with pytest.raises(VqaError, match="differ in their data or settings"):
        train("refused", UNEVEN | {"seed": processes.place()[0]})
    with pytest.raises(VqaError, match="shared disk"):
        train(f"disk{processes.place()[0]}", UNEVEN)


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launched")
    write_flags(folder / "data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VQAKIT_CACHE", str(folder / "cache"))
        done = launch("torchrun", "tests.training.test_processes", folder)
    assert done.returncode == 0, done.stderr
    (folder / "output").write_text(done.stdout)
    (folder / "notes").write_text(done.stderr)
    return folder


def test_two_processes_take_the_steps_that_one_takes(launched, train):
    alone = train(PRECISION="full", **EXACT).folder
    weights = [read_tensors(folder / WEIGHTS).tensors for folder in (alone, launched / "exact")]
    torch.testing.assert_close(*weights)


def test_a_killed_run_resumes_to_the_same_model(launched):
    assert checksum(launched / "resumed") == checksum(launched / "unbroken")


def test_the_command_speaks_once(launched):
    scores = json.loads((launched / "output").read_text())["validation"]
    assert scores == vqakit.load(launched / "command").scores
    assert (launched / "notes").read_text().count("Epoch 3,") == 1


def test_processes_that_differ_leave_no_model(launched):
    assert not (launched / "refused").exists()


def test_two_processes_fill_one_cache_with_each_image_once(launched, train, tmp_path):
    train(PRECISION="full", **EXACT)
    (shared,), (own,) = (folder.glob("cache/features/*.bin") for folder in (launched, tmp_path))
    assert shared.stat().st_size == own.stat().st_size


def test_processes_cannot_share_one_gpu(monkeypatch):
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(VqaError, match="cannot share cuda:1"):
        processes.join("cuda:1")


if __name__ == "__main__":
    program(Path(sys.argv[1]))
