from pathlib import Path
from types import SimpleNamespace

import pytest

import vqakit
from tests.training.samples import SAN, write_flags


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VQAKIT_CACHE", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def blank_curves(monkeypatch):
    """Drawing takes longer than a tiny model's whole training."""
    figure = SimpleNamespace(savefig=Path.touch)
    monkeypatch.setattr("vqakit.training.run_folder.draw_curves", lambda *_: figure)


@pytest.fixture
def flags(tmp_path):
    return write_flags(tmp_path / "data")


@pytest.fixture
def train(flags, tmp_path):
    """Train a tiny model on the flags. Upper-case arguments are options of `vqakit.train`."""

    def run(preset="san", out="model", **values):
        options = {key.lower(): values.pop(key) for key in list(values) if key.isupper()}
        data = options.pop("data", flags)
        return vqakit.train(preset, data, tmp_path / out, settings=SAN | values, **options)

    return run
