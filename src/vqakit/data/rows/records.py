"""JSON and JSON Lines."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from vqakit.data.problems import reading
from vqakit.data.rows.table import Cell, RawRow, Table, column_key, to_cell
from vqakit.errors import VqaError

_SNIFFED_CHARACTERS = 100
# Numbers keep their spelling. NaN is how pandas writes an empty cell.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode

type _Records = Callable[[], Iterator[tuple[int, object]]]


def read_json_lines(path: Path) -> Table:
    with reading(path), path.open(encoding="utf-8-sig") as file:
        is_one_list = file.read(_SNIFFED_CHARACTERS).lstrip().startswith("[")
    return read_json(path) if is_one_list else _by_line(path)


def _by_line(path: Path) -> Table:
    return _table(path, f"{path}, line", partial(_lines, path))


def read_json(path: Path) -> Table:
    try:
        with reading(path):
            document = _decode(path.read_text(encoding="utf-8-sig"))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # Hugging Face writes JSON Lines under this suffix
            return _by_line(path)
        raise VqaError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    records = _records_in(document, path)
    return _table(path, f"{path}, record", lambda: enumerate(records, 1))


def _lines(path: Path) -> Iterator[tuple[int, object]]:
    with reading(path), path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    yield number, _decode(line)
                except (json.JSONDecodeError, RecursionError) as error:
                    yield number, error


def _records_in(document: object, path: Path) -> list[object]:
    """A list of objects: bare, under some key, keyed by id, or stored by column."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise VqaError(f"{path} must hold a list of objects, one for each question.")
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        if values and _asks(values[0]):
            return values
        labels = dict.fromkeys(label for column in values for label in column)
        return [{name: cells.get(label) for name, cells in document.items()} for label in labels]
    if _asks(document):
        if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        return [document]
    lists = {
        key: value
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if len(lists) != 1:
        found = f", not several ({', '.join(map(repr, lists))})" if lists else ""
        raise VqaError(f"{path} must hold one list of objects, one for each question{found}.")
    return lists.popitem()[1]


def _asks(record: dict[str, object]) -> bool:
    return "question" in map(column_key, record)


def _table(path: Path, origin: str, records: _Records) -> Table:
    keys = dict.fromkeys(key for _, item in records() if isinstance(item, dict) for key in item)
    spellings: dict[str, str] = {}
    names = {key: spellings.setdefault(key.strip().casefold(), key.strip()) for key in keys}
    header = tuple(spellings.values())

    def rows() -> Iterator[RawRow]:
        for number, record in records():
            if isinstance(record, dict):
                values = {names[key]: value for key, value in record.items()}
                if len(values) < len(record):
                    yield number, "two keys differ only in letter case"
                else:
                    yield number, _cells(values, header)
            elif isinstance(record, Exception):
                yield number, f"not valid JSON ({getattr(record, 'msg', 'nested too deeply')})"
            elif record is not None:
                yield number, "not an object with named fields"

    table = Table(path, origin, header, rows)
    if not header:
        list(table.rows())  # raises if that is because every line is broken
    return table


def _cells(values: dict[str, object], header: tuple[str, ...]) -> list[Cell] | str:
    try:
        return [to_cell(values.get(name)) for name in header]
    except RecursionError:
        return "nested too deeply"
