import os

import pytest

from vqakit import VqaError
from vqakit.storage import cache_folder, replacing


def replace(path, text):
    with replacing(path) as scratch:
        scratch.write_text(text)


def test_a_failed_write_is_named_and_leaves_the_old_file(tmp_path):
    replace(path := tmp_path / "page.html", "old")
    with pytest.raises(VqaError, match=r"page\.html: No space"), replacing(path) as scratch:
        scratch.write_text("ne")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_only_the_scratch_files_of_earlier_runs_are_removed(tmp_path):
    names = [".a[1].0123abcd.png", ".a[1].original.png", ".b.0123abcd.png", ".a[1].4567abcd.png"]
    for name in names:
        (tmp_path / name).touch()
    for name in names[:3]:
        os.utime(tmp_path / name, (0, 0))
    replace(tmp_path / "a[1].png", "new")
    assert {path.name for path in tmp_path.iterdir()} == {*names[1:], "a[1].png"}


def test_the_longest_name_can_be_written(tmp_path):
    replace(path := tmp_path / f"{'a' * 251}.png", "new")
    assert path.read_text() == "new"


def test_a_cache_that_cannot_be_made_names_the_way_out(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VQAKIT_CACHE", str(tmp_path / "file"))
    with pytest.raises(VqaError, match="Set VQAKIT_CACHE"):
        cache_folder("engines")
