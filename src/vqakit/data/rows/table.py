"""What every kind of table file is read into."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from vqakit.data.problems import raise_problems

#: How far down a title and notes may push the header.
HEADER_SEARCH_ROWS = 100


@dataclass(frozen=True, slots=True)
class Embedded:
    """Stands for the bytes of a file held in a cell, which stay on disk."""

    digest: str
    path: str


#: Text without outer spaces, or a list or object of cells. Numbers are text, and null is "".
type Cell = str | Embedded | list[Cell] | dict[str, Cell]
#: A row's number as an editor or spreadsheet shows it, and its cells or else what is wrong.
type RawRow = tuple[int, Sequence[Cell] | str]
type HeaderTest = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Table:
    path: Path
    #: Followed by a row's number, it says where the row is: "photos.csv, line".
    origin: str
    header: tuple[str, ...]
    raw_rows: Callable[[], Iterator[RawRow]]
    sheet: str | None = None

    def rows(self, problems: list[str] | None = None) -> Iterator[tuple[int, list[Cell]]]:
        """The number and cells of each row that is not empty, as many as the header has.

        Bad rows are added to `problems` or, without it, raised together at the end.
        """
        found = [] if problems is None else problems
        width = len(self.header)
        header = list(self.header)
        for number, raw in self.raw_rows():
            if isinstance(raw, str):
                found.append(f"{self.origin} {number}: {raw}")
            elif any(raw[width:]):
                found.append(
                    f"{self.origin} {number}: more cells than the header's {width}; "
                    "put double quotes around text that holds the separator"
                )
            elif any(raw):
                cells = [*raw[:width], *[""] * (width - len(raw))]
                if cells != header or width == 1:  # files joined end to end repeat their header
                    yield number, cells
        if problems is None:
            raise_problems("Bad rows", found)


def column_key(name: str) -> str:
    """The same for `Image Name`, `image_name` and `imageName`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Embedded):
        return cell.path
    return json.dumps(cell, ensure_ascii=False, default=cell_text)


def to_cell(value: object) -> Cell:
    match value:
        case str():
            return value.strip()
        case None:
            return ""
        case bool():
            return str(value).lower()
        case list() | tuple():
            return [to_cell(item) for item in value]
        case dict():
            return {str(key): to_cell(item) for key, item in value.items()}
        case _:
            return str(value)


def find_header(
    rows: Iterable[tuple[int, list[str]]], is_header: HeaderTest
) -> tuple[int, tuple[str, ...]]:
    """The first row that passes, else the first of the widest, for an error message to quote."""
    best: tuple[int, tuple[str, ...]] = (0, ())
    for number, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
        if is_header(cells):
            return number, tuple(cells)
        if len(cells) > len(best[1]):
            best = number, tuple(cells)
    return best
