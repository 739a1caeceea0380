"""CSV and TSV, with whichever separator gives the header."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from vqakit.data.problems import reading
from vqakit.data.rows.table import HEADER_SEARCH_ROWS, HeaderTest, RawRow, Table, find_header

_SEPARATORS = ",;\t|"


def read_delimited(path: Path, is_header: HeaderTest) -> Table:
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        start = list(islice(file, HEADER_SEARCH_ROWS))
    found = {mark: find_header(_leniently(start, mark), is_header) for mark in _SEPARATORS}
    separator = max(found, key=lambda mark: (is_header(found[mark][1]), len(found[mark][1])))
    skipped, header = found[separator]
    return Table(path, f"{path}, line", header, partial(_rows, path, separator, skipped))


def _leniently(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]


def _rows(path: Path, separator: str, skipped: int) -> Iterator[RawRow]:
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        # Strict, or a quote left open would swallow the rows below it without a word.
        lines = (line.rstrip(" \r\n") + "\n" for line in islice(file, skipped, None))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        while True:
            number = skipped + reader.line_num + 1
            try:
                yield number, [cell.strip() for cell in next(reader)]
            except StopIteration:
                return
            except csv.Error as error:
                advice = "a cell that starts with a double quote must end with one"
                yield number, f"{error}; {advice}".replace("\t", "tab")
