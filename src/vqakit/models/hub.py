"""Files from the Hugging Face hub: downloaded once, checked on every use."""

import hashlib
import logging
from pathlib import Path

from vqakit.errors import VqaError
from vqakit.privacy import switch_off_telemetry

_log = logging.getLogger(__name__)


def hub_file(repository: str, name: str, revision: str | None = None) -> Path:
    """The file's local copy. The network is touched only if that is missing or damaged."""
    switch_off_telemetry()
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, name, revision=revision)
        if isinstance(cached, str) and _is_intact(Path(cached)):
            return Path(cached)
        _log.info("Downloading %s from %s", name, repository)
        damaged = isinstance(cached, str)
        return Path(hf_hub_download(repository, name, revision=revision, force_download=damaged))
    except Exception as error:  # the client passes on the errors of whatever transport it uses
        reason = str(error).strip().partition("\n")[0]
        raise VqaError(
            f"Cannot download {name} of {repository}: {reason}\n"
            "Check the name and the connection, or give a folder that holds the model."
        ) from error


def _is_intact(path: Path) -> bool:
    """The hub's cache names each file by its hash: SHA-256 if it is large, else git's SHA-1."""
    expected = path.resolve().name
    if len(expected) == 64:
        digest = hashlib.sha256()
    elif len(expected) == 40:
        digest = hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    else:  # a file system without links keeps no hash
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == expected
