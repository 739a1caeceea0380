"""Where caches live, how they are keyed, and how a file is written so that no kill can tear it."""

import glob
import hashlib
import os
import time
import uuid
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash
from platformdirs import user_cache_path

from vqakit.errors import VqaError

_STARTED = time.time()
_STEM_CHARACTERS = 50  # of a scratch file's name, which must fit where the file's own just does


def user_path(name: str | os.PathLike[str]) -> Path:
    """With `~` as a shell takes it. `Path.expanduser` raises for a name such as `~draft.csv`."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def cache_folder(*parts: str) -> Path:
    """A folder under the cache root, created if need be. Anything in it may vanish."""
    folder = user_path(os.environ.get("VQAKIT_CACHE") or user_cache_path("vqakit")).joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise VqaError(
            f"Cannot make the cache folder {folder}: {error.strerror}. "
            "Set VQAKIT_CACHE to a folder where you may write."
        ) from error
    return folder


def checksum(path: Path) -> str:
    """A fingerprint that shows accidental damage, at the speed of reading the file."""
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def content_key(*parts: Buffer) -> str:
    """A name for content. Cryptographic, so one user's upload cannot pose as another's."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path`, such as a full disk, into a `VqaError` that names it."""
    try:
        yield
    except OSError as error:
        raise VqaError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    prefix = f".{path.stem[:_STEM_CHARACTERS]}."
    scratch = path.with_name(f"{prefix}{uuid.uuid4().hex[:8]}{path.suffix}")
    with writing(path):
        _remove_abandoned(path.parent, prefix, path.suffix)
        try:
            yield scratch
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())  # or a power cut could leave neither this file nor the last
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def _remove_abandoned(folder: Path, prefix: str, suffix: str) -> None:
    """The scratch files of killed runs: those that nothing has written since this one began."""
    for scratch in folder.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 8}{glob.escape(suffix)}"):
        with suppress(OSError):
            if scratch.stat().st_mtime < _STARTED:
                scratch.unlink()
