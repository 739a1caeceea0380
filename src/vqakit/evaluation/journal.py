"""Finished answers, kept beside the output so that a stopped run can go on.

Each line holds a batch's answers under a key that covers all they depend on. An entry of another
model, option, picture or question therefore never matches, and a torn line never decodes.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from filelock import FileLock

from vqakit.errors import VqaError
from vqakit.evaluation.prediction import Prediction
from vqakit.storage import cache_folder, content_key

_decode = msgspec.json.Decoder(tuple[str, list[Prediction]]).decode


@contextmanager
def open_journal(out: Path) -> Iterator[Journal]:
    """The journal of `out`, which no other run may write meanwhile."""
    lock = FileLock(cache_folder("locks") / content_key(os.fsencode(out.resolve())))
    try:
        held = lock.acquire(blocking=False)
    except TimeoutError:
        raise VqaError(f"Another run is writing {out}. Wait for it, or use another name.") from None
    with held:
        out.parent.mkdir(parents=True, exist_ok=True)
        path = out.with_name(f"{out.name}.resume")
        with path.open("a+b") as file:
            yield (journal := Journal(file))
        if journal.spent:
            path.unlink(missing_ok=True)


class Journal:
    """Reads what earlier runs left in `file`, which is open for appending, and adds to it."""

    def __init__(self, file: BinaryIO) -> None:
        #: Set once no later run can need it.
        self.spent = False
        self._file = file
        self._offsets: dict[str, int] = {}
        offset, line = file.seek(0), b"\n"
        for line in file:
            with suppress(ValueError):
                self._offsets[_decode(line)[0]] = offset
            offset += len(line)
        if not line.endswith(b"\n"):
            file.write(b"\n")

    def __contains__(self, key: str) -> bool:
        return key in self._offsets

    def __getitem__(self, key: str) -> list[Prediction]:
        self._file.seek(self._offsets[key])
        return _decode(self._file.readline())[1]

    def add(self, key: str, predictions: list[Prediction]) -> None:
        self._file.seek(0, os.SEEK_END)
        self._file.write(msgspec.json.encode((key, predictions)) + b"\n")
        self._file.flush()
