"""Encoded images and questions on disk, found by their content and read through a memory map.

One file per encoder holds records of one size: a key, a checksum and the array. Records are only
ever appended, so a kill costs one batch and a damaged record is simply encoded again.
"""

import logging
import mmap
import shutil
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import batched, islice
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from filelock import FileLock
from numpy.typing import DTypeLike, NDArray
from PIL import Image

from vqakit.cores import usable_cores
from vqakit.data import Dataset
from vqakit.errors import VqaError
from vqakit.images import image_content, image_key, read_image
from vqakit.progress import progress
from vqakit.storage import cache_folder, content_key

#: Given some items, yields their arrays in that order, stacked in batches of any size.
type Encode[Item] = Callable[[list[Item]], Generator[NDArray[Any]]]

_RESIDENT_BYTES = 512 << 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Extractor:
    """How pictures become arrays. `identity` must change whenever the result would."""

    identity: str
    shape: tuple[int, ...]
    dtype: DTypeLike
    image_side: int
    #: Runs on several threads, a picture at a time.
    prepare: Callable[[Image.Image], NDArray[Any]]
    #: Takes prepared pictures, stacked.
    encode: Callable[[NDArray[Any]], NDArray[Any]]
    batch_size: int = 8


class _Records:
    """The whole records that a cache file held when it was opened."""

    def __init__(self, path: Path, layout: np.dtype[np.void]) -> None:
        count = path.stat().st_size // layout.itemsize
        self.table: NDArray[np.void] = np.empty(0, layout)
        self._path, self._bytes_read = path, 0
        if count:
            with path.open("rb") as file:
                self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self.table = np.frombuffer(self._map, layout, count)

    def read(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        values: NDArray[Any] = self.table["values"][rows]
        # Pages once read count against the process. Handed back, they stay in the system's cache.
        self._bytes_read += values.nbytes
        if self._bytes_read > _RESIDENT_BYTES and hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)
            self._bytes_read = 0
        return values

    def find(self, keys: set[bytes]) -> dict[bytes, int]:
        """The row of each key that has a sound record."""
        found, layout = {}, self.table.dtype
        with self._path.open("rb", buffering=0) as file:
            for row in range(len(self.table)):
                file.seek(row * layout.itemsize)
                if (key := file.read(layout["key"].itemsize)) in keys:
                    record = np.frombuffer(key + file.read(layout.itemsize - len(key)), layout)[0]
                    if record["checksum"] == _checksum(key, record["values"]):
                        found[key] = row
        return found


class CachedFeatures:
    """The items are numbered in the order they were asked for."""

    def __init__(self, records: _Records, rows: list[int], keys: list[bytes]) -> None:
        self._records = records
        self._rows = np.array(rows, np.intp)
        self.keys = keys
        #: Changes with the content of any item.
        self.fingerprint = content_key(*keys)

    def read(self, items: NDArray[np.intp]) -> NDArray[Any]:
        return self._records.read(self._rows[items])


def cached_features(extractor: Extractor, images: Sequence[tuple[Dataset, str]]) -> CachedFeatures:
    """Encode those of the images, each a data set and a name in it, that the cache lacks."""
    keys = []
    with progress("Reading images", len(images)) as advance:
        for dataset, image_name in images:
            content = image_content(dataset.image(image_name), side=extractor.image_side)
            keys.append(image_key(content).encode())
            advance(1)
    values = np.dtype((extractor.dtype, extractor.shape))
    encode = partial(_encode_images, extractor)
    return cached("images", extractor.identity, values, keys, images, encode)


def cached[Item](
    noun: str,
    identity: str,
    values: np.dtype[Any],
    keys: list[bytes],
    items: Sequence[Item],
    encode: Encode[Item],
) -> CachedFeatures:
    """Encode those of the items whose key, a `content_key`, the cache of this `identity` lacks."""
    layout = np.dtype([("key", "S64"), ("checksum", "<u8"), ("values", values)])
    name = content_key(f"{identity} {layout}".encode())[:24]
    path = cache_folder("features") / f"{name}.bin"
    with FileLock(path.with_suffix(".lock")):
        path.touch()
        records = _Records(path, layout)
        rows = records.find(set(keys))
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in rows}
        if missing:
            _check_room(noun, path.parent, len(missing) * layout.itemsize)
            _log.info(f"Encoding {len(missing):,} {noun}; {len(rows):,} are cached.")
            first_new = len(records.table)
            del records  # Windows cannot shorten a mapped file
            with progress(f"Encoding {noun}", len(missing)) as advance:
                _append(path, layout, first_new, missing, encode, advance)
            rows |= {key: row for row, key in enumerate(missing, first_new)}
            records = _Records(path, layout)
    return CachedFeatures(records, [rows[key] for key in keys], keys)


def _check_room(noun: str, folder: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise VqaError(
            f"The {noun}' features need {needed / 1e9:,.1f} GB, and {folder} has {free / 1e9:,.1f} "
            "GB free. Set VQAKIT_CACHE to a folder on a larger disk."
        )


def _encode_images(
    extractor: Extractor, images: list[tuple[Dataset, str]]
) -> Generator[NDArray[Any]]:
    def prepare(image: tuple[Dataset, str]) -> NDArray[Any]:
        dataset, name = image
        picture = read_image(dataset.image(name), side=extractor.image_side, name=name)
        return extractor.prepare(picture)

    with ThreadPoolExecutor(usable_cores()) as pool:
        prepared = pool.map(prepare, images, buffersize=2 * extractor.batch_size)
        for batch in batched(prepared, extractor.batch_size, strict=False):
            yield extractor.encode(np.stack(batch))


def _append[Item](
    path: Path,
    layout: np.dtype[np.void],
    first_row: int,
    items: Mapping[bytes, Item],
    encode: Encode[Item],
    advance: Callable[[int], None],
) -> None:
    keys = iter(items)
    with path.open("ab") as file, closing(encode(list(items.values()))) as batches:
        file.truncate(first_row * layout.itemsize)  # drops a record that a kill left unfinished
        for values in batches:
            batch = np.empty(len(values), layout)
            batch["key"] = some = list(islice(keys, len(values)))
            batch["values"] = values
            batch["checksum"] = list(map(_checksum, some, batch["values"], strict=True))
            file.write(batch.tobytes())
            file.flush()
            advance(len(batch))


def _checksum(key: bytes, values: NDArray[Any]) -> int:
    return xxhash.xxh3_64_intdigest(values.tobytes(), seed=xxhash.xxh3_64_intdigest(key))
