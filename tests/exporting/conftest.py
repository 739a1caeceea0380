import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.teaching.conftest import deep_wins, teach, tiles  # noqa: F401
from tests.training.conftest import _own_cache, blank_curves, flags, train  # noqa: F401


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """Runs a Python that has the four libraries of an export, and nothing else."""
    libraries = tmp_path_factory.mktemp("libraries")
    for name in ("numpy", "onnxruntime", "PIL", "tokenizers"):
        (libraries / name).symlink_to(Path(find_spec(name).origin).parent)

    def run(*arguments, cwd=libraries):
        command = [sys.executable, "-S", *map(str, arguments)]
        environment = os.environ | {"PYTHONPATH": str(libraries)}
        return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd)

    for name in ("vqakit", "torch"):
        assert "ModuleNotFoundError" in run("-c", f"import {name}").stderr
    return run


@pytest.fixture(scope="session")
def check_example(bare_python):
    """Checks that an export's script gives a model's answers, alternatives and confidences."""

    def check(folder, model, image, questions, choices=None):
        options = ["--top-k", 3, *(f"--choice={choice}" for choice in choices or [])]
        done = bare_python(folder / "example.py", image, *questions, *options)
        assert (done.returncode, done.stderr) == (0, "")
        answers = model.ask(image, questions, top_k=3, choices=choices)
        for line, answer in zip(done.stdout.splitlines(), answers, strict=True):
            found = json.loads(line)
            ranked = [found, *found["alternatives"]]
            assert [each["answer"] for each in ranked] == [each.text for each in answer.ranked]
            assert [each["confidence"] for each in ranked] == pytest.approx(
                [each.confidence for each in answer.ranked], rel=5e-3
            )

    return check
