"""Files from the Hugging Face hub: downloaded once, checked on every use."""

import errno
import hashlib
import logging
from contextlib import suppress
from pathlib import Path

from vqakit.errors import VqaError
from vqakit.privacy import switch_off_telemetry

_DISK_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS}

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
        _remove_abandoned(repository)
        # The client checks only the size, and unless forced it hands back any copy that it has.
        for force in (True,) if isinstance(cached, str) else (False, True):
            path = Path(hf_hub_download(repository, name, revision=revision, force_download=force))
            if _is_intact(path):
                return path
        raise ValueError("its checksum is not that of the published file")
    except Exception as error:  # the client passes on the errors of whatever transport it uses
        raise VqaError(f"Cannot download {name} of {repository}: {_explained(error)}") from error


def _explained(error: BaseException) -> str:
    from huggingface_hub.constants import HF_HUB_CACHE

    cause = error.__cause__ or error  # the client's own words are about its arguments
    reason = str(cause).strip().partition("\n")[0] or repr(cause)
    if getattr(error, "errno", None) in _DISK_ERRORS:
        return f"{reason}\nIt goes into {HF_HUB_CACHE}. Make room there, or set HF_HOME."
    if getattr(getattr(cause, "response", None), "status_code", None) in {401, 403}:
        return f"{reason}\nCheck the name. A private or gated model needs your token in HF_TOKEN."
    return f"{reason}\nCheck the name and the connection, or give a folder that holds the model."


def _is_intact(path: Path) -> bool:
    """The hub's cache names each file by its hash: SHA-256 if it is large, else git's SHA-1."""
    # One link only: a second may lead to a store that names files by another hash, as long.
    expected = path.readlink().name if path.is_symlink() else ""
    if len(expected) == 64:
        digest = hashlib.sha256()
    elif len(expected) == 40:
        digest = hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    else:  # a file system without links keeps no hash
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == expected


def _remove_abandoned(repository: str) -> None:
    """The client neither resumes nor removes what a killed download left, up to a whole file."""
    from filelock import FileLock
    from huggingface_hub.constants import HF_HUB_CACHE
    from huggingface_hub.file_download import repo_folder_name

    folder = repo_folder_name(repo_id=repository, repo_type="model")
    for part in Path(HF_HUB_CACHE, folder, "blobs").glob("*.incomplete"):
        lock = Path(HF_HUB_CACHE, ".locks", folder, f"{part.name.partition('.')[0]}.lock")
        with suppress(OSError), FileLock(lock, blocking=False):  # a live download holds it
            part.unlink()
