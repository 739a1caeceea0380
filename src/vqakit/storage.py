"""Where caches live, how they are keyed, and how a file is written so that no kill can tear it."""

import hashlib
import os
import uuid
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash
from platformdirs import user_cache_path


def cache_folder(*parts: str) -> Path:
    """A folder under the cache root, created if need be. Anything in it may vanish."""
    folder = Path(os.environ.get("VQAKIT_CACHE") or user_cache_path("vqakit"), *parts).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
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
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    scratch = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
