import pytest

import vqakit
from tests.teaching.samples import write_tiles
from vqakit.training.teaching import course, deep


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VQAKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def tiles(tmp_path):
    return write_tiles(tmp_path / "data")


@pytest.fixture
def teach(tiny_folder, tmp_path, monkeypatch):
    """Teach the tiny BLIP, in float32 and on one fold unless told otherwise."""
    monkeypatch.setattr(course, "_ENOUGH_HELD_OUT", 1)

    def run(data, out="model", **options):
        usual = {"model": tiny_folder, "device": "cpu", "precision": "full"}
        return vqakit.teach(data, tmp_path / out, **usual | options)

    return run


@pytest.fixture
def deep_wins(monkeypatch):
    """The tiles are so easy that fine-tuning has nothing to add, and would be left out."""
    monkeypatch.setattr(course, "merit_of", lambda *_: -1e9)
    monkeypatch.setattr(deep, "_RATE", 0.005)
