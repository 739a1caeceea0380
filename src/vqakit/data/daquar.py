"""DAQUAR: a question, its answer and (in triples) the image's name, a line each."""

import re
from itertools import batched, islice
from pathlib import Path

from vqakit.data.example import Dataset, Example
from vqakit.data.pictures import PictureFolders
from vqakit.data.problems import reading
from vqakit.data.request import Request, split_in_name
from vqakit.errors import VqaError

_OFFICIAL_NAME = re.compile(
    r"qa\.(?P<classes>894|37)\.raw\.(?:reduced\.)?(?P<split>train|test)\.(?:format_triple|txt)",
    re.IGNORECASE,
)
_IMAGE = re.compile(r"image\d+", re.IGNORECASE)
_IMAGE_AT_END = re.compile(r" (?:in|of) (?:the|this) image\d+ ?\?$", re.IGNORECASE)
_IMAGE_FOLDERS = ("nyu_depth_images", "nyu_depth-images")


def daquar_files(source: Path) -> dict[str, Path]:
    """The file of each split in a folder, or the one file given. Empty if it is not DAQUAR."""
    if source.is_file():
        return {split_in_name(source.name) or "all": source} if _is_daquar(source) else {}
    full: dict[str, Path] = {}
    reduced: dict[str, Path] = {}
    for path, name in _official_files(source):
        (full if name["classes"] == "894" else reduced).setdefault(name["split"].lower(), path)
    if not full:
        full = reduced
    return full | {f"reduced-{split}": path for split, path in reduced.items()}


def read_daquar(request: Request, files: dict[str, Path]) -> Dataset:
    split = request.choose(files)
    path = files[split]
    return Dataset(
        name=str(request.source),
        split=split if split != "all" else None,
        convention="daquar",
        examples=_examples(path, request.limit),
        pictures=PictureFolders.near([path.parent], request.images, *_IMAGE_FOLDERS),
        files=(path, *(other for other, _ in _official_files(path.parent))),
    )


def _official_files(folder: Path) -> list[tuple[Path, re.Match[str]]]:
    paths = sorted(folder.iterdir())
    return [(path, name) for path in paths if (name := _OFFICIAL_NAME.fullmatch(path.name))]


def _is_daquar(path: Path) -> bool:
    if _OFFICIAL_NAME.fullmatch(path.name) or path.suffix.lower() == ".format_triple":
        return True
    if path.suffix.lower() not in {".txt", ""}:
        return False
    start = [text for _, text in _lines(path, 3)]
    return _is_triple(start) or any(_IMAGE.search(text) and "?" in text for text in start[:1])


def _is_triple(start: list[str]) -> bool:
    return len(start) == 3 and bool(_IMAGE.fullmatch(start[2]))


def _lines(path: Path, limit: int | None = None) -> list[tuple[int, str]]:
    with reading(path), path.open(encoding="utf-8-sig") as file:
        stripped = enumerate((line.replace("\N{NBSP}", " ").strip() for line in file), 1)
        return list(islice(((number, text) for number, text in stripped if text), limit))


def _examples(path: Path, limit: int | None) -> list[Example]:
    """Stops at the first fault: once a line is lost, every later record is out of step."""
    lines = _lines(path)
    triples = path.suffix.lower() == ".format_triple" or _is_triple([text for _, text in lines[:3]])
    size = 3 if triples else 2
    layout = "a question, its answer and a name such as image3"
    if not triples:
        layout = 'a question that ends like "in the image3 ?", then its answer'
    origin = f"{path}, line"
    examples = []
    for record in islice(batched(lines, size, strict=False), limit):
        (number, question), answer = record[0], record[1][1] if len(record) > 1 else ""
        names = _IMAGE.findall(record[-1][1] if triples else question)
        misplaced = answer.endswith("?") or (triples and names != [record[-1][1]])
        if len(record) < size or not names or misplaced:
            raise VqaError(f"{origin} {number}: expected {layout}, each on a line of its own.")
        examples.append(
            Example(
                question if triples else _IMAGE_AT_END.sub(" ?", question),
                names[-1].lower(),
                tuple(filter(None, map(str.strip, answer.split(";")))),
                origin=origin,
                position=number,
            )
        )
    return examples
