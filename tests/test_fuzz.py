"""Damaged input to each of our parsers gives a result or a `VqaError`, and nothing else.

VQAKIT_TEST_FUZZ sets how many damaged copies of each sample are tried.
"""

import io
import json
import os
import random
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

import vqakit
from tests.data.samples import touch, write, write_table, write_vqa
from tests.evaluation.swatches import ROWS, SwatchModel
from tests.evaluation.swatches import write_table as write_swatches
from tests.test_images import FORMATS, PICTURE, as_tiff, saved
from vqakit import VqaError
from vqakit.data.downloads.catalogue import Contents
from vqakit.data.downloads.unpacking import unpack
from vqakit.images import read_image
from vqakit.models.classic.feature_files import read_feature_file
from vqakit.models.classic.word_vectors import read_word_vectors
from vqakit.training.classic.settings import TYPES, preset_settings
from vqakit.training.options import checked, read_toml

pytestmark = pytest.mark.filterwarnings("ignore")

COPIES = int(os.environ.get("VQAKIT_TEST_FUZZ", "30"))
NESTED = "[" * 1200 + "]" * 1200
SPLINTERS = [
    *(text.encode() for text in ("\0", "\n", "\r", '"', "'", ",", ";", "\t", "\\", "/", "..", "~")),
    *(
        text.encode()
        for text in ("\ufeff", "\u2028", "²", "٣", "İ", "['a\\N']", "[", "{", "-", ".")
    ),
    *(
        b"\xff",
        b"\xff\xff\xff\x7f",
        b"\\ud800",
        b"\\u0000",
        b"9" * 5000,
        b"a" * 300,
        b"1e999",
        b"nan",
    ),
    *(b"[" * 100_000, NESTED.encode()),
]
VALUES = [
    *(
        None,
        True,
        0,
        -1,
        1.5,
        10**30,
        float("nan"),
        float("inf"),
        "",
        " ",
        "\0",
        "\ud800",
        "a" * 300,
    ),
    *([], {}, [[]], [None], [{}], ["a", 1], {"answer": {}}, {"path": []}, json.loads(NESTED)),
]


def damaged(content, chance):
    """Within the format, where it has an outer layer that would catch most damage."""
    if content.startswith(b"PK") and chance.random() < 0.7:
        return _damaged_zip(content, chance)
    if chance.random() < 0.7:
        with suppress(ValueError):
            return json.dumps(_damaged_value(json.loads(content), chance)).encode()
    result = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        start, source = chance.randrange(len(content)), chance.randrange(len(content))
        size = chance.choice([0, 1, 1, 1, 4, 30])
        options = [chance.randbytes(size), chance.choice(SPLINTERS), content[source : source + 20]]
        result[start : start + size] = chance.choice([*options, b""])
    return bytes(result[: chance.randrange(len(content))] if chance.random() < 0.1 else result)


def _damaged_value(value, chance):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.1:
        return chance.choice(VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = _damaged_value(value[key], chance)
    return value


def _damaged_zip(content, chance):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        target = chance.choice([name for name in old.namelist() if "docProps" not in name])
        for name in old.namelist():
            new.writestr(
                name, damaged(old.read(name), chance) if name == target else old.read(name)
            )
    return result.getvalue()


def fuzz(path, use):
    """`use` must accept the file as it is now."""
    use()
    sound, chance = path.read_bytes(), random.Random(path.name)
    for _ in range(COPIES):
        path.write_bytes(damaged(sound, chance))  # after a failure, the file is its example
        with suppress(VqaError):
            use()


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VQAKIT_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def table(tmp_path):
    return write_swatches(tmp_path)


def evaluate(path):
    """Whatever a reader lets through must also get through the writers and the metrics."""
    for suffix in ("csv", "json"):
        out = path.parent / "answers" / f"out.{suffix}"
        vqakit.evaluate(path, model=SwatchModel(), out=out)
    json.dumps(vqakit.data_stats(path))


def write_rich_table(path):
    header = ["image", "question", "answers", "question_id", "choices", "split", "note"]
    listed = repr if path.suffix in {".csv", ".xlsx"} else list
    rows = [
        [image, question, listed([answer]), number, listed([answer, "x"]), "test", 0.5]
        for number, (image, question, answer) in enumerate(ROWS[:3])
    ]
    return write_table(path, rows, header)


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "xlsx", "parquet"])
def test_tables(table, suffix):
    path = write_rich_table(table.with_name(f"rich.{suffix}"))
    fuzz(path, lambda: evaluate(path))


def test_the_description_in_a_parquet_file(tmp_path):
    path = tmp_path / "hub.parquet"
    image = {"bytes": saved(PICTURE, "PNG"), "path": "a.png"}
    rows = pa.Table.from_pylist([{"image": image, "question": "What?", "label": 1}])
    features = {"label": {"names": ["red", "blue"], "_type": "ClassLabel"}}
    about = write(tmp_path / "about", json.dumps({"info": {"features": features}}))

    def use():
        described = rows.replace_schema_metadata({"huggingface": about.read_bytes()})
        pyarrow.parquet.write_table(described, path)
        evaluate(path)

    fuzz(about, use)


@pytest.mark.parametrize("lines", ["what ?\nred\nimage1\n", "what in the image1 ?\nred, 2\n"])
def test_daquar(tmp_path, lines):
    write(tmp_path / "image1.png", saved(PICTURE, "PNG"))
    path = write(tmp_path / "questions.txt", lines * 2)
    fuzz(path, lambda: evaluate(path))


@pytest.mark.parametrize("kind", ["questions", "annotations"])
def test_vqa(tmp_path, kind):
    write(tmp_path / "val2014" / "COCO_val2014_000000000042.jpg", saved(PICTURE, "JPEG"))
    write_vqa(tmp_path, task="MultipleChoice", count=2, multiple_choices=["yes", "no"])
    (path,) = tmp_path.glob(f"*{kind}.json")
    fuzz(path, lambda: evaluate(path))


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "txt"])
def test_predictions(table, suffix):
    vqakit.predict(table, out := table.with_name(f"out.{suffix}"), model=SwatchModel())
    fuzz(out, lambda: vqakit.score(table, out))


@pytest.mark.parametrize("kind", [*FORMATS, "deep"])
def test_pictures(tmp_path, kind):
    small = PICTURE.reduce(8)
    content = as_tiff(np.asarray(small, np.float32)) if kind == "deep" else saved(small, kind)
    path = write(tmp_path / kind, content)
    fuzz(path, lambda: read_image(path, side=4))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_archives(tmp_path, kind):
    touch(tmp_path / "files", "a.png", "b.png")
    path = Path(shutil.make_archive(tmp_path / "archive", kind, tmp_path / "files"))
    fuzz(path, lambda: unpack(path, path.name, Contents("*.png", "out"), tmp_path))


def test_settings(tmp_path):
    lines = 'epochs = 3\n[model]\ncell = "gru"\nlearning_rate = 0.1\nvalidation = "0.2"\n'
    path = write(tmp_path / "settings.toml", lines)
    fuzz(path, lambda: preset_settings("san", checked(read_toml(path), TYPES)))


def test_word_vectors(tmp_path):
    path = write(tmp_path / "vectors.txt", "2 3\nwhat 0.1 0.2 0.3\nred 1 2 3\n")
    fuzz(path, lambda: read_word_vectors(path, ["what", "red", "other"]))


def test_feature_files(tmp_path):
    np.save(path := tmp_path / "blobs.npy", {"a": np.ones(3), "b": np.zeros(3)})
    fuzz(path, lambda: read_feature_file(path))


@pytest.mark.parametrize("name", ["vqakit.json", "vocabularies.json", "model.safetensors"])
def test_model_folders(tmp_path, name):
    stored = Path(__file__).with_name("training") / "format1" / "attention"
    folder = stored.copy_into(tmp_path)
    fuzz(folder / name, lambda: vqakit.load(folder, "cpu").ask(PICTURE, "What?", top_k=3))
