"""Fixtures that the whole suite shares."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

import vqakit
from vqakit.cli import main

pytest_plugins = ["tests.chromium", "tests.tiny_blip"]

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def _reference_folder(*parts):
    folder = Path(os.environ.get("VQAKIT_TEST_DATA", ROOT.parent / "shared"), *parts)
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session")
def daquar():
    return _reference_folder("data", "daquar")


@pytest.fixture(scope="session")
def vqa2():
    return _reference_folder("data", "vqa2")


@pytest.fixture(scope="session")
def golden():
    return _reference_folder("golden")


@pytest.fixture(scope="session")
def photo():
    """An orange tabby cat."""
    return ROOT / "examples" / "cat.jpg"


@pytest.fixture(scope="session")
def blip():
    """The pretrained model on its default path. Its engine stays in the user's cache."""
    return vqakit.load(device="cpu")


@pytest.fixture
def vqa(capsys):
    """Run the command in this process; give its exit status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
