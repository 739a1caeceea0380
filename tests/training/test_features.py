"""The feature cache, and Kraino's feature files."""

import os
import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import FileLock
from numpy.lib import format as npy

import vqakit
from tests.training.samples import COLOURS, LEFT, flag
from vqakit import VqaError
from vqakit.models.classic.feature_files import read_feature_file
from vqakit.training import feature_cache
from vqakit.training.extraction import Extractor
from vqakit.training.feature_cache import cached, cached_features


@pytest.fixture
def extract(flags):
    """Cache each picture's first pixel. Gives them, and how many had to be encoded."""

    def run(identity="first pixel", fail_after=None):
        encoded = []

        def encode(pixels):
            if len(encoded) == fail_after:
                raise KeyboardInterrupt
            encoded.extend(pixels)
            return pixels[:, 0, 0]

        data = vqakit.read_dataset(flags)
        images = [(data, name) for name in dict.fromkeys(e.image_name for e in data)]
        extractor = Extractor(identity, (3,), np.uint8, 16, np.asarray, encode)
        return cached_features(extractor, images).read(np.arange(36)).tolist(), len(encoded)

    return run


def test_images_are_found_by_content_and_encoder(extract, flags):
    pixels, encoded = extract()
    assert (pixels[1], encoded) == ([221, 31, 31], 36)
    assert extract() == (pixels, 0)
    assert extract("another") == (pixels, 36)
    flag("blue", "red", 25).save(flags.parent / "red-red-0.bmp")
    assert extract() == ([[55, 55, 245], *pixels[1:]], 1)


def test_a_run_on_other_data_does_not_wait_for_this_one(monkeypatch):
    monkeypatch.setattr(feature_cache, "FileLock", partial(FileLock, timeout=0))

    def doubled(number):
        def encode(numbers):
            inner = doubled(number - 1) if number > 1 else 0  # while this run is encoding
            yield np.array([inner + 2])

        found = cached("numbers", "doubled", np.dtype(int), [b"%064d" % number], [number], encode)
        return found.read(np.array([0]))[0]

    assert doubled(2) == 4


def test_extraction_resumes_and_mends_damage(extract, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        extract(fail_after=16)
    (path,) = (tmp_path / "cache" / "features").glob("*.bin")
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content + b"half a record")
    pixels, encoded = extract()
    assert encoded == 36 - 15
    assert pixels == extract("afresh")[0]


def test_a_disk_that_is_too_small_is_found_out_first(extract, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=9))
    with pytest.raises(VqaError, match="VQAKIT_CACHE"):
        extract()


def write_blobs(path, content, protocol=2):
    holder = np.empty((), object)
    holder[()] = content
    with path.open("wb") as file:
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(holder))
        pickle.dump(holder, file, protocol)
    return path


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("kind", ["<f4", ">f8"])
def test_feature_files_are_read(tmp_path, protocol, kind):
    regions = np.arange(6, dtype=kind).reshape(3, 2).T
    table = read_feature_file(write_blobs(tmp_path / "b.npy", {"image3": regions}, protocol))
    assert table.features.tolist() == [regions.tolist()]
    assert (table.row("photos/image3.png"), table.row("image4")) == (0, None)


def test_python_2_s_strings_are_read(tmp_path):
    path = write_blobs(tmp_path / "b.npy", {b"image3": np.float32([1.5, -2])}, 3)
    content = path.read_bytes()
    for length in b"\x06image3", b"\x08" + np.float32([1.5, -2]).tobytes():
        assert pickle.SHORT_BINBYTES + length in content
        content = content.replace(pickle.SHORT_BINBYTES + length, pickle.SHORT_BINSTRING + length)
    path.write_bytes(content)
    table = read_feature_file(path)
    assert (table.names, table.features.tolist()) == (["image3"], [[[1.5, -2]]])


def test_a_feature_file_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(VqaError, match="mkdir, which is refused"):
        read_feature_file(write_blobs(tmp_path / "b.npy", {"a": MakesAFolder()}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({}, "names no images"),
        ([1], "names no images"),
        ({"a": [1.0, 2.0]}, "'a' has a list, not a NumPy array"),
        ({"a": np.ones(2), "b": np.ones(3)}, "'b' is shaped"),
        ({"a": np.full(2, np.nan)}, "not finite"),
    ],
)
def test_a_wrong_feature_file_is_refused(tmp_path, content, cause):
    with pytest.raises(VqaError, match=f"not a dictionary from image names.*{cause}"):
        read_feature_file(write_blobs(tmp_path / "b.npy", content))


def test_a_model_of_a_feature_file_answers_only_about_its_images(train, flags, tmp_path, caplog):
    blobs = {p.stem: np.float32(COLOURS[p.stem.split("-")[0]]) for p in flags.parent.glob("*.bmp")}
    path = write_blobs(tmp_path / "blobs.npy", blobs)
    model = train("lstm-cnn", features=path, epochs=8)
    assert "answers only about the 36 images" in caplog.text
    with pytest.raises(VqaError, match="Attention needs regions"):
        train("san", "san", features=path)
    del blobs["red-red-0"]
    with pytest.raises(VqaError, match=r"lacks \(1\):\s+red-red-0.bmp"):
        train("lstm-cnn", "short", features=write_blobs(path, blobs))

    path.unlink()
    model = vqakit.load(model.folder)
    assert model.ask("blue-red-1", LEFT).text == "blue"
    assert vqakit.evaluate(flags, model=model)["failed"] == 0
    for stranger in "new.jpg", flag("red", "red"):
        with pytest.raises(VqaError, match="answers only about the images in that file"):
            model.ask(stranger, LEFT)
