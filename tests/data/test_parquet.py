import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.data.samples import touch, write, write_table
from vqakit import VqaError, read_dataset


def shard(path, *images):
    return write_table(path, [[{"bytes": b, "path": name}, "Q?", "a"] for b, name in images])


def test_embedded_pictures_across_shards_in_any_order(tmp_path):
    contents = [b"picture %d" % number for number in range(80)]
    for index, part in enumerate((contents[:50], contents[50:])):
        shard(tmp_path / f"data/test-0000{index}-of-00002.parquet", *((b, None) for b in part))
    shard(tmp_path / "data/train-00000-of-00001.parquet", (b"other", None))
    dataset = read_dataset(tmp_path)
    dataset.check_images()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(dataset.image, [e.image_name for e in dataset][::-1]))
    assert (dataset.split, found) == ("test", contents[::-1])


def test_names_tell_pictures_apart_exactly(tmp_path):
    images = [(b"one", "a.jpg"), (b"two", "a.jpg"), (b"one", "a.jpg")]
    dataset = read_dataset(shard(tmp_path / "t.parquet", *images))
    first, second, third = (example.image_name for example in dataset)
    assert first == third == "a.jpg" != second
    assert (dataset.image(second), dataset.image(first)) == (b"two", b"one")


def test_a_path_without_bytes_is_looked_for_on_disk(tmp_path):
    (path,) = touch(tmp_path, "b.jpg")
    dataset = read_dataset(shard(tmp_path / "t.parquet", (b"one", "a.jpg"), (None, "b.jpg")))
    assert dataset.image("b.jpg") == path


def test_class_labels_and_floats_are_read_as_people_see_them(tmp_path):
    features = {"info": {"features": {"label": {"names": ["no", "yes"], "_type": "ClassLabel"}}}}
    table = pa.table(
        {"image_id": [7.0, 8.0], "question": ["Q?", "Q?"], "label": [1, -1]},
        metadata={"huggingface": json.dumps(features)},
    )
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    found = [(e.image_name, e.answers) for e in read_dataset(tmp_path / "t.parquet")]
    assert found == [("7", ("yes",)), ("8", ())]


def test_a_damaged_shard_is_not_passed_over(tmp_path):
    shard(tmp_path / "test-00000-of-00002.parquet", (b"one", None))
    write(tmp_path / "test-00001-of-00002.parquet", "half a file")
    with pytest.raises(VqaError, match=r"00001-of-00002.parquet is not a Parquet file"):
        read_dataset(tmp_path)


def test_a_missing_shard_is_noted(tmp_path, caplog):
    shard(tmp_path / "test-00000-of-00003.parquet", (b"one", None))
    assert len(read_dataset(tmp_path)) == 1
    assert "only 1 of the 3 shards" in caplog.text
