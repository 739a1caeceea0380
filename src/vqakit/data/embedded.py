"""Pictures that are stored inside Parquet files."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import IO

from vqakit.data.example import Example, Pictures
from vqakit.data.rows import Embedded
from vqakit.errors import VqaError
from vqakit.storage import cache_folder


class EmbeddedPictures:
    """Parquet can only be read in order, so pictures are copied to a scratch file as they pass.

    That gives random access without holding them in memory.
    """

    #: Finds the other names. Set once the rows are read, as they decide the split and its folder.
    on_disk: Pictures

    def __init__(self) -> None:
        self._digests: dict[str, str] = {}
        self._columns: dict[Path, int] = {}
        self._spans: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()

    def add(self, picture: Embedded, file: Path, column: int) -> str:
        """Give the picture's name: its stored path, unless a different picture has that."""
        self._columns[file] = column
        name = picture.path or picture.digest[:16]
        if self._digests.setdefault(name, picture.digest) != picture.digest:
            name = f"{name}#{picture.digest[:16]}"
            self._digests[name] = picture.digest
        return name

    def get(self, image_name: str) -> Path | bytes:
        if (digest := self._digests.get(image_name)) is None:
            return self.on_disk.get(image_name)
        with self._lock:
            while digest not in self._spans:
                passing, content = next(self._stream, ("", b""))
                if not passing:
                    raise VqaError(f"The image {image_name!r} can no longer be read from its file.")
                if passing not in self._spans:
                    self._spans[passing] = self._scratch.seek(0, 2), self._scratch.write(content)
            start, size = self._spans[digest]
            self._scratch.seek(start)
            return self._scratch.read(size)

    def check(self, examples: list[Example]) -> None:
        self.on_disk.check([e for e in examples if e.image_name not in self._digests])

    @cached_property
    def _stream(self) -> Iterator[tuple[str, bytes]]:
        from vqakit.data.rows.parquet import embedded_files

        columns = self._columns.items()
        return (found for file, column in columns for found in embedded_files(file, column))

    @cached_property
    def _scratch(self) -> IO[bytes]:
        # Not in the system's temporary folder, which is often memory.
        scratch = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
        weakref.finalize(self, scratch.close)
        return scratch
