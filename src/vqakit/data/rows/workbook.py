"""Excel workbooks, with each cell as the sheet shows it."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import Workbook, load_workbook

from vqakit.data.problems import reading
from vqakit.data.rows.table import HEADER_SEARCH_ROWS, HeaderTest, RawRow, Table, find_header
from vqakit.errors import VqaError

_FIXED_DIGITS = re.compile(r"(?P<whole>0+)(?:\.(?P<decimals>0+))?(?P<percent>%?)")


def read_workbook(path: Path, is_header: HeaderTest) -> list[Table]:
    """The visible sheets that have the header, or else the first that is not empty."""
    tables = []
    with _opened(path) as book:
        for sheet in book.worksheets:
            skipped, header = find_header(islice(_cells(sheet), HEADER_SEARCH_ROWS), is_header)
            if header and sheet.sheet_state == "visible":
                rows = partial(_rows, path, sheet.title, skipped, len(header))
                origin = f"{path}, sheet {sheet.title!r}, row"
                tables.append(Table(path, origin, header, rows, sheet.title))
    if not tables:
        raise VqaError(f"{path} is empty.")
    return [table for table in tables if is_header(table.header)] or tables[:1]


@contextmanager
def _opened(path: Path) -> Iterator[Workbook]:
    with reading(path), path.open("rb") as file:
        try:
            with warnings.catch_warnings(action="ignore"):  # of styles, which do not matter here
                book = load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                yield book
        except Exception as error:  # from the zip, XML and workbook layers alike
            raise VqaError(
                f"{path} is not an .xlsx workbook, or is damaged or locked by a password ({error})."
            ) from error


def _cells(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs write a size that would cut the sheet short
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, [_shown(cell.value, cell.number_format) for cell in row]


def _rows(path: Path, title: str, skipped: int, width: int) -> Iterator[RawRow]:
    with _opened(path) as book:
        for number, cells in islice(_cells(book[title]), skipped, None):
            yield number, cells[:width]  # further right are notes in the margin


def _shown(value: object, number_format: str | None) -> str:
    """Excel stores 007 as 7 and 50% as 0.5, with a format that restores them."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            digits = _FIXED_DIGITS.fullmatch(number_format or "")
            if not digits:
                return f"{value:.15g}" if isinstance(value, float) else str(value)
            decimals = len(digits["decimals"] or "")
            width = len(digits["whole"]) + (decimals and decimals + 1)
            scaled = value * 100 if digits["percent"] else value
            return f"{scaled:0{width}.{decimals}f}{digits['percent']}"
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.time() if not value.second:
            return f"{value.hour}:{value.minute:02d}"
        case _:
            return str(value).strip()
