"""Finding the file that a data set means by an image's name."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path

from vqakit.data.example import Example
from vqakit.data.problems import NoPictures, list_problems
from vqakit.errors import VqaError

# 42 stands for 0042.jpg, whose zeros a spreadsheet drops, and for COCO's file of that id.
_NUMBERED = re.compile(r"(?:coco_[a-z]+\d{4}_)?0*(\d+)")
# COCO 2017 has the same pictures as COCO 2014, named by the twelve digits alone.
_COCO_PREFIX = re.compile(r"^coco_[a-z]+\d{4}_(?=\d{12})")


def image_files(folder: Path, *, deep: bool = True) -> Iterator[tuple[Path, str]]:
    """The folder and name of each picture. Hidden files, such as macOS's `._a.jpg`, are not."""
    from vqakit.images import IMAGE_SUFFIXES

    visited = set()
    for parent, folders, names in folder.walk(follow_symlinks=True):
        if (real := parent.resolve()) in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if deep and not name.startswith("."))
        for name in names:
            if not name.startswith(".") and name[name.rfind(".") :].lower() in IMAGE_SUFFIXES:
                yield parent, name


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _parts(image_name: str) -> list[str]:
    return [part for part in re.split(r"[\\/]", image_name) if part not in {"", "."}]


class PictureFolders:
    """Pictures on disk, named with or without their folder or extension, in any letter case.

    Nothing is looked at until a picture is needed. A name that fits two files is an error.
    """

    def __init__(self, beside: Sequence[Path], within: Sequence[Path]) -> None:
        """Subfolders are searched only `within`: a table may lie in someone's home folder."""
        self._roots = [(root, False) for root in beside] + [(root, True) for root in within]
        self._index = cache(_index)
        self._subfolders = cache(_subfolders)

    @classmethod
    def near(cls, folders: Sequence[Path], images: Path | None, *usual: str) -> PictureFolders:
        """In `images` if given; otherwise in `folders`, their `images` and `usual` subfolders."""
        if images:
            return cls([], [images])
        beside = list(dict.fromkeys(folders))
        names = dict.fromkeys(map(_fold, ("images", *usual)))
        found = [inside.get(name) for inside in map(_subfolders, beside) for name in names]
        return cls(beside, [folder for folder in found if folder])

    def get(self, image_name: str) -> Path:
        match self._find(image_name):
            case [path]:
                return path
            case paths:
                raise VqaError(f"The image {self._fault(image_name, paths)}. {self._advice()}")

    def check(self, examples: list[Example]) -> None:
        faults: dict[str, str | None] = {}
        claims: dict[str, str] = {}
        for name in dict.fromkeys(example.image_name for example in examples):
            paths = self._find(name)
            faults[name] = self._fault(name, paths) if len(paths) != 1 else None
            # Without their folders, cats/1.jpg and dogs/1.jpg would both be taken for 1.jpg.
            if len(paths) == 1 and len(_parts(name)) > 1:
                rival = claims.setdefault(os.fspath(paths[0]), name)
                if _differ_in_folder(name, rival):
                    faults[name] = f"{name!r} and {rival!r} cannot both be {paths[0]}"
        problems = [f"{e.place}: {fault}" for e in examples if (fault := faults[e.image_name])]
        if problems:
            found = not all(faults.values()) or any(self._index(*root) for root in self._roots)
            title = "Questions whose image cannot be found"
            raise (VqaError if found else NoPictures)(
                list_problems(title, problems, self._advice())
            )

    def _fault(self, image_name: str, paths: list[Path]) -> str:
        if paths:
            return f"{image_name!r} could be {' or '.join(map(str, sorted(paths)[:3]))}"
        return f"{image_name!r} is missing"

    def _advice(self) -> str:
        roots = ", ".join(str(root) for root, _ in self._roots)
        return f"Looked in: {roots}. If the pictures are elsewhere, give --images DIR."

    def _find(self, image_name: str) -> list[Path]:
        parts = _parts(image_name)
        if not parts:
            return []
        written = image_name.replace("\\", "/")
        for root, _ in self._roots:
            # Paths are slow to make, and VQA has 200,000 names.
            if os.path.isfile(os.path.join(root, written)):  # noqa: PTH113, PTH118
                return [root / written]
        *folders, name = map(_fold, parts)
        places = [(folder, False) for folder in self._named_folders(folders)] + self._roots
        for key in (name, f"#{name.lstrip('0') or '0'}", _COCO_PREFIX.sub("", name)):
            found = {
                parent / file
                for root, deep in places
                for parent, file in self._index(root, deep).get(key, ())
            }
            if found:
                return self._best_placed(found, folders) if folders else list(found)
        return []

    def _named_folders(self, folders: list[str]) -> Iterator[Path]:
        """Where the end of a path leads from each root, as it may come from another computer."""
        for (root, _), start in product(self._roots, range(len(folders))):
            place: Path | None = root
            for name in folders[start:]:
                place = place and (
                    place / name if name == ".." else self._subfolders(place).get(name)
                )
            if place:
                yield place

    def _best_placed(self, found: set[Path], folders: list[str]) -> list[Path]:
        """Those whose folders agree longest with the name's, read from the right."""

        def agreement(path: Path) -> int:
            theirs = [_fold(part) for part in reversed(path.absolute().parent.parts)]
            pairs = enumerate(zip(reversed(folders), theirs, strict=False))
            return next((i for i, (a, b) in pairs if a != b), min(len(folders), len(theirs)))

        best = max(map(agreement, found))
        paths = [path for path in found if agreement(path) == best]
        if not best:  # dogs/1.jpg may have moved to the top, but is not cats/1.jpg
            tops = {root for root, _ in self._roots}
            return [path for path in paths if path.parent in tops]
        return paths


def _subfolders(folder: Path) -> dict[str, Path]:
    _, names, _ = next(folder.walk(follow_symlinks=True), (folder, [], []))
    return {_fold(name): folder / name for name in names}


def _index(root: Path, deep: bool) -> dict[str, list[tuple[Path, str]]]:
    """Each picture under its name, its name without the extension and its number."""
    index = defaultdict(list)
    for entry in image_files(root, deep=deep):
        name = _fold(entry[1])
        stem = name.rpartition(".")[0]
        index[name].append(entry)
        index[stem].append(entry)
        if number := _NUMBERED.fullmatch(stem):
            index[f"#{number[1]}"].append(entry)
    return index


def _differ_in_folder(one: str, other: str) -> bool:
    return _fold(_parts(one)[-2]) != _fold(_parts(other)[-2])
