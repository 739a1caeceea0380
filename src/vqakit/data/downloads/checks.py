"""Whether a file is the published one, and whether there is room for it."""

import hashlib
import shutil
from pathlib import Path

from vqakit.data.downloads.catalogue import Item
from vqakit.errors import VqaError


class Damaged(VqaError):
    """The bytes are wrong, as opposed to missing, so nothing is gained by keeping them."""


def check_file(path: Path, item: Item) -> None:
    if item.size not in {None, size := path.stat().st_size}:
        raise Damaged(f"it has {size:,} bytes, not the published {item.size:,}")
    if item.sha256:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != item.sha256:
                raise Damaged("its checksum is not that of the published file")


def check_room(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise VqaError(f"it needs {size / 1e6:,.0f} MB, and {folder} has {free / 1e6:,.0f} MB free")
