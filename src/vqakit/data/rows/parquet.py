"""Parquet, a few rows at a time, with files embedded as Hugging Face stores them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile
from xxhash import xxh3_128_hexdigest

from vqakit.data.problems import reading
from vqakit.data.rows.table import Cell, Embedded, RawRow, Table, cell_text, to_cell
from vqakit.errors import VqaError

_ROWS_AT_ONCE = 32
_BUFFER_BYTES = 1 << 20


def read_parquet(path: Path) -> Table:
    with _opened(path) as file:
        header = tuple(name.strip() for name in file.schema_arrow.names)
    return Table(path, f"{path}, row", header, partial(_rows, path))


def embedded_files(path: Path, column: int) -> Iterator[tuple[str, bytes]]:
    """The `Embedded.digest` and the bytes of each file in a column."""
    with _opened(path) as file:
        for (value,) in _values(file, [file.schema_arrow.names[column]]):
            for content in _contents(value):
                yield xxh3_128_hexdigest(content), content


def _contents(value: object) -> list[bytes]:
    match value:
        case (bytes() as content) | {"bytes": bytes() as content}:
            return [content]
        case list():
            return [content for item in value for content in _contents(item)]
    return []


@contextmanager
def _opened(path: Path) -> Iterator[ParquetFile]:
    with reading(path):
        try:
            # Unbuffered, a whole row group is read at once: gigabytes, where it holds pictures.
            with ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, ValueError, OverflowError) as error:  # also as Python values
            raise VqaError(f"{path} is not a Parquet file, or is damaged ({error})") from error


def _values(file: ParquetFile, columns: list[str] | None = None) -> Iterator[tuple[Any, ...]]:
    for batch in file.iter_batches(_ROWS_AT_ONCE, columns=columns, use_threads=False):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _rows(path: Path) -> Iterator[RawRow]:
    with _opened(path) as file:
        labels = _class_labels(file.schema_arrow)
        for number, values in enumerate(_values(file), 1):
            yield number, list(map(_cell, values, labels, strict=True))


def _class_labels(schema: pa.Schema) -> list[list[str] | None]:
    """For each column, the names that its numbers stand for, if it is a `ClassLabel`."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))

    def labels(column: str) -> list[str] | None:
        match described:
            case {"info": {"features": {**features}}}:
                match features.get(column):
                    case {"names": [*names]}:
                        return [cell_text(to_cell(name)) for name in names]
        return None

    return list(map(labels, schema.names))


def _cell(value: object, labels: list[str] | None = None) -> Cell:
    match value:
        case bytes():
            return _cell({"bytes": value})
        case {"bytes": bytes() | None as content, **rest}:
            path = str(rest.get("path") or "")
            return Embedded(xxh3_128_hexdigest(content), path) if content else path
        case list():
            return [_cell(item) for item in value]
        case int() if labels:
            return labels[value] if 0 <= value < len(labels) else ""
        case float():  # pandas turns whole numbers into floats when one of them is missing
            return f"{value:.15g}" if value == value else ""
        case _:
            return to_cell(value)
