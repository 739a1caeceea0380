"""Encoded images and questions on disk, found by their content and read through a memory map.

One file per encoder holds records of one size: a key, a checksum and the array. Records are only
ever appended, so a kill costs one batch and a damaged record is simply encoded again.
"""

import logging
import math
import mmap
import shutil
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from filelock import FileLock
from numpy.typing import NDArray

from vqakit.data import Dataset
from vqakit.errors import VqaError
from vqakit.images import image_content, image_key
from vqakit.progress import progress
from vqakit.storage import cache_folder, content_key, writing
from vqakit.training import processes
from vqakit.training.extraction import Encoded, Extractor, extract, extract_on_ray

#: Given some items, yields their arrays in that order, stacked in batches of any size.
type Encode[Item] = Callable[[list[Item]], Generator[NDArray[Any]]]

_RESIDENT_BYTES = 512 << 20
_STRETCHES_PER_SHARE = 8

_log = logging.getLogger(__name__)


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


def cached_features(
    extractor: Extractor, images: Sequence[tuple[Dataset, str]], *, ray: bool = False
) -> CachedFeatures:
    """Encode those of the images, each a data set and a name in it, that the cache lacks."""
    keys = []
    with progress("Reading images", len(images)) as advance:
        for dataset, image_name in images:
            content = image_content(dataset.image(image_name), side=extractor.image_side)
            keys.append(image_key(content).encode())
            advance(1)
    values = np.dtype((extractor.dtype, extractor.shape))
    if ray:
        if processes.is_first():
            on_ray = partial(extract_on_ray, extractor)
            found = _Cache(extractor.identity, values).fill("images", keys, images, on_ray, 1)
            if processes.is_alone():
                return found
        processes.wait_for_all()
    return cached("images", extractor.identity, values, keys, images, partial(extract, extractor))


def cached[Item](
    noun: str,
    identity: str,
    values: np.dtype[Any],
    keys: list[bytes],
    items: Sequence[Item],
    encode: Encode[Item],
) -> CachedFeatures:
    """Encode those of the items whose key, a `content_key`, the cache of this `identity` lacks."""

    def with_keys(wanted: Mapping[bytes, Item]) -> Generator[Encoded]:
        order = iter(wanted)
        with closing(encode(list(wanted.values()))) as batches:
            for batch in batches:
                yield list(islice(order, len(batch))), batch

    return _Cache(identity, values).fill(noun, keys, items, with_keys, processes.place()[1])


class _Cache:
    def __init__(self, identity: str, values: np.dtype[Any]) -> None:
        self._layout = np.dtype([("key", "S64"), ("checksum", "<u8"), ("values", values)])
        name = content_key(f"{identity} {self._layout}".encode())[:24]
        self._path = cache_folder("features") / f"{name}.bin"
        self._path.touch()

    def fill[Item](
        self,
        noun: str,
        keys: list[bytes],
        items: Sequence[Item],
        encode: Callable[[Mapping[bytes, Item]], Generator[Encoded]],
        shares: int,
    ) -> CachedFeatures:
        """Each process starts with a share of its own, then sees to it that the rest are there.

        So those with one cache divide the work, and those with separate caches each do it all.
        """
        wanted = dict(zip(keys, items, strict=True))
        rows = self._records().find(set(keys))
        if missing := len(wanted) - len(rows):
            self._check_room(noun, missing)
            _log.info(f"Encoding {missing:,} {noun}; {len(rows):,} are cached.")
            # In stretches, since neighbours may be cheaper together.
            stretch = math.ceil(len(wanted) / (shares * _STRETCHES_PER_SHARE))
            stretches = list(batched(wanted, stretch, strict=False))
            job = content_key(*wanted)[:16]  # a run on other data need not wait for this one
            with progress(f"Encoding {noun}", missing) as advance:
                for share in np.roll(range(shares), -processes.place()[0]):
                    due = [k for k in chain(*stretches[share::shares]) if k not in rows]
                    with FileLock(self._path.with_suffix(f".{job}-{share}-of-{shares}.lock")):
                        rows |= (meanwhile := self._records().find(set(due)))
                        advance(len(meanwhile))
                        if left := {key: wanted[key] for key in due if key not in rows}:
                            with closing(encode(left)) as batches:
                                for some, values in batches:
                                    rows |= self._append(some, values)
                                    advance(len(some))
        return CachedFeatures(self._records(), [rows[key] for key in keys], keys)

    def _records(self) -> _Records:
        return _Records(self._path, self._layout)

    def _check_room(self, noun: str, count: int) -> None:
        folder, needed = self._path.parent, count * self._layout.itemsize
        if needed > (free := shutil.disk_usage(folder).free):
            raise VqaError(
                f"The {noun}' features need {needed / 1e9:,.1f} GB, and {folder} has "
                f"{free / 1e9:,.1f} GB free. Set VQAKIT_CACHE to a folder on a larger disk."
            )

    def _append(self, keys: list[bytes], values: NDArray[Any]) -> dict[bytes, int]:
        batch = np.empty(len(keys), self._layout)
        batch["key"], batch["values"] = keys, values
        batch["checksum"] = list(map(_checksum, keys, batch["values"], strict=True))
        path, size = self._path, self._layout.itemsize
        with writing(path), FileLock(path.with_suffix(".lock")), path.open("ab") as file:
            file.write(bytes(-file.tell() % size))  # fills a record that a kill left unfinished
            first_row = file.tell() // size
            file.write(batch.tobytes())
        return {key: row for row, key in enumerate(keys, first_row)}


def _checksum(key: bytes, values: NDArray[Any]) -> int:
    return xxhash.xxh3_64_intdigest(values.tobytes(), seed=xxhash.xxh3_64_intdigest(key))
