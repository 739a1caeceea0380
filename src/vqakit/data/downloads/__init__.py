"""Fetching the published data sets into a folder that `read_dataset` reads."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vqakit.data.downloads.catalogue import CATALOGUE, Item
from vqakit.data.downloads.checks import Damaged, check_file
from vqakit.data.downloads.transfer import transfer
from vqakit.data.downloads.unpacking import is_unpacked, settle, unpack
from vqakit.data.problems import raise_problems
from vqakit.data.request import match_split
from vqakit.errors import VqaError
from vqakit.storage import cache_folder, content_key, user_path

_log = logging.getLogger(__name__)


def download(
    name: str,
    out: str | os.PathLike[str] | None = None,
    *,
    splits: str | Sequence[str] = (),
    images: bool = True,
    mirror: str | None = None,
) -> Path:
    """Fetch, check and unpack a data set into `out` (by default its name), and give that folder.

    What is already there is kept, so a second call goes on where the first stopped. `splits` and
    `images` narrow what is fetched. `mirror` is an address that serves the same files by name.
    """
    name = name.lower()
    items = _select(name, [splits] if isinstance(splits, str) else splits, images)
    if mirror is not None and not mirror.lower().startswith(("http://", "https://")):
        raise VqaError(f"A mirror's address starts with http:// or https://, unlike {mirror!r}.")
    folder = user_path(out or name)
    problems = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _alone_in(folder):
            settle(folder)  # after a run that was killed
            for item in items:
                try:
                    _obtain(item, folder, mirror)
                except VqaError as error:
                    problems.append(str(error))
    except OSError as error:
        raise VqaError(f"Cannot download into {folder}: {error.strerror or error}.") from error
    advice = "Run the same command again: it resumes, and uses files that were put there by hand."
    raise_problems(f"Files of {name} that could not be fetched", problems, advice)
    return folder


def _select(name: str, splits: Sequence[str], images: bool) -> list[Item]:
    if name not in CATALOGUE:
        if name == "shapes":
            raise VqaError("shapes is built in and needs no download: give it as DATA.")
        raise VqaError(f"There is no download called {name!r}. Choose: {', '.join(CATALOGUE)}.")
    items = [item for item in CATALOGUE[name] if images or not item.is_pictures]
    known = dict.fromkeys(item.split for item in items if item.split)
    if splits and not known:
        raise VqaError(f"{name} is not divided into splits.")
    wanted = {match_split(split, known, name) for split in splits}
    return [item for item in items if not wanted or item.split in {None, *wanted}]


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = cache_folder("downloads") / content_key(os.fsencode(folder.resolve()))
    try:
        with FileLock(lock, blocking=False):
            yield
    except Timeout:
        raise VqaError(f"Another download into {folder} is running.") from None


def _obtain(item: Item, folder: Path, mirror: str | None) -> None:
    """From the folder itself if it can be, else from the first address that gives it whole."""
    sources = {item.local_name(address): address for address in item.addresses}
    if mirror:
        sources = {name: f"{mirror.rstrip('/')}/{name}" for name in sources}
    if item.contents and is_unpacked(item.contents, folder):
        _log.info("%s is already unpacked.", next(iter(sources)))
        for name in sources:
            (folder / f"{name}.part").unlink(missing_ok=True)
        return None
    for name in sources:
        if (folder / name).exists():
            try:
                return _install(folder / name, name, item, folder)
            except VqaError as error:  # the user's own file, so it is not ours to delete
                advice = " Replace or delete it." if isinstance(error, Damaged) else ""
                raise VqaError(f"{folder / name} cannot be used: {error}.{advice}") from error

    faults = []
    for name, address in sources.items():
        try:
            return _fetch(address, name, item, folder)
        except VqaError as error:
            faults.append(f"{address}: {error}.\n    To do it by hand, save it as {folder / name}")
    raise VqaError("\n  or ".join(faults))


def _fetch(address: str, name: str, item: Item, folder: Path) -> None:
    part = folder / f"{name}.part"
    part.parent.mkdir(exist_ok=True)
    resumed = part.exists()
    size = f" ({item.size / 1e6:,.2f} MB)" if item.size else ""
    _log.info("%s %s%s", "Resuming" if resumed else "Downloading", name, size)
    try:
        transfer(address, part, item)
        _install(part, name, item, folder)
    except Damaged:
        part.unlink(missing_ok=True)
        if not resumed:
            raise
        _fetch(address, name, item, folder)  # the fault may have lain in the old part
    else:
        if item.contents:
            part.unlink()
        else:
            part.replace(folder / name)


def _install(file: Path, name: str, item: Item, folder: Path) -> None:
    _log.info("Checking %s%s", "and unpacking " if item.contents else "", name)
    check_file(file, item)
    if item.contents:
        unpack(file, name, item.contents, folder)
