"""Taking the wanted files out of a zip or tar archive: all of them, or none."""

import errno
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple, cast

from vqakit.data.downloads.catalogue import Contents
from vqakit.data.downloads.checks import Damaged, check_room
from vqakit.errors import VqaError
from vqakit.progress import progress

_UNPACKING, _UNPACKED = ".unpacking", ".unpacked"


class _Member(NamedTuple):
    path: str
    size: int
    open: Callable[[], IO[bytes] | None]


def is_unpacked(contents: Contents, folder: Path) -> bool:
    return len(list((folder / contents.folder).glob(contents.pattern))) >= contents.at_least


def unpack(archive: Path, name: str, contents: Contents, folder: Path) -> None:
    """Only plain files come out, without their folders, and none replaces a file that is there."""
    staging = folder / _UNPACKING
    (staging / contents.folder).mkdir(parents=True)
    try:
        with _members(archive, name) as members:
            wanted = _wanted(members, contents)
            check_room(folder, sum(member.size for member in wanted.values()))
            with progress(f"Unpacking {name}", len(wanted)) as advance:
                for file_name, member in wanted.items():
                    source = cast(IO[bytes], member.open())
                    with source, (staging / contents.folder / file_name).open("wb") as copy:
                        shutil.copyfileobj(source, copy)  # a zip's CRC is checked at the end
                    advance(1)
        staging.rename(folder / _UNPACKED)
    finally:
        settle(folder)


def settle(folder: Path) -> None:
    """Put in place the files of an archive that came out whole, and drop those of any other."""
    shutil.rmtree(folder / _UNPACKING, ignore_errors=True)
    unpacked = folder / _UNPACKED
    for parent, _, names in unpacked.walk():
        target = folder / parent.relative_to(unpacked)
        target.mkdir(exist_ok=True)
        for name in names:
            if not (target / name).exists(follow_symlinks=False):
                (parent / name).move_into(target)
    shutil.rmtree(unpacked, ignore_errors=True)


@contextmanager
def _members(archive: Path, name: str) -> Iterator[list[_Member]]:
    try:
        if name.endswith(".zip"):
            with zipfile.ZipFile(archive) as zipped:
                entries = [entry for entry in zipped.infolist() if not entry.is_dir()]
                yield [_Member(e.filename, e.file_size, partial(zipped.open, e)) for e in entries]
        else:
            with tarfile.open(archive) as tar:
                yield [
                    _Member(e.name, e.size, partial(tar.extractfile, e)) for e in tar if e.isreg()
                ]
    except Exception as error:  # from the archive and each decompressor alike
        # A full disk is not the archive's fault, but a seek to before its start is.
        if isinstance(error, VqaError) or getattr(error, "errno", None) not in {None, errno.EINVAL}:
            raise
        raise Damaged(f"it is not a whole archive ({type(error).__name__})") from error


def _wanted(members: list[_Member], contents: Contents) -> dict[str, _Member]:
    wanted: dict[str, _Member] = {}
    for member in members:
        path = PureWindowsPath(member.path)  # knows both separators, and drives
        if path.anchor or ".." in path.parts:
            raise Damaged(f"it holds {member.path!r}, which points outside its folder")
        if fnmatchcase(path.name, contents.pattern):
            if path.name in wanted:
                raise Damaged(f"it holds two files called {path.name!r}")
            wanted[path.name] = member
    if len(wanted) < contents.at_least:
        raise Damaged(
            f"it holds {len(wanted):,} files like {contents.pattern}, not {contents.at_least:,}"
        )
    return wanted
