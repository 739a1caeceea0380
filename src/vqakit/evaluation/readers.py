"""Files of predictions: those that `predict` writes, as people resave them, and other tools'."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from vqakit.data.columns import USUAL_NAMES
from vqakit.data.problems import raise_problems, reading
from vqakit.data.rows import Cell, Table, cell_text, column_key, read_tables
from vqakit.errors import VqaError
from vqakit.evaluation.prediction import COLUMNS, Prediction
from vqakit.evaluation.spreadsheet import as_typed

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}
# Other tools' files name these as data does.
_NAMES = COLUMNS | {role: USUAL_NAMES[role] for role in ("image", "question")}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listing:
    """Predictions in the order of their source, with whatever tells which question each is for."""

    name: str
    #: Followed by one of `numbers`, it says where a prediction is: "answers.csv, line".
    origin: str
    numbers: Sequence[int]
    predictions: Sequence[Prediction]
    ids: Sequence[str] | None = None
    images: Sequence[str] | None = None
    questions: Sequence[str] | None = None

    def place(self, index: int) -> str:
        return f"{self.origin} {self.numbers[index]}"


class _Result(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    question_id: int
    answer: str


def read_predictions(path: Path) -> Listing:
    if path.is_dir():
        raise VqaError(f"{path} is a folder. Give a file of predictions.")
    if path.suffix.lower() in {".txt", ""}:
        with reading(path), path.open(encoding="utf-8-sig") as file:
            lines = [Prediction(line.strip()) for line in file]
        return Listing(str(path), f"{path}, line", range(1, len(lines) + 1), lines)
    if path.suffix.lower() == ".json" and (official := _official_results(path)):
        return official
    table, *others = read_tables(path, _is_header)
    if others:
        sheets = ", ".join(repr(one.sheet) for one in (table, *others))
        raise VqaError(f"{path} has answers on several sheets ({sheets}). Keep one.")
    return _from_table(table)


def _official_results(path: Path) -> Listing | None:
    """The usual large file, read ten times as fast as a table. None if it is anything else."""
    with reading(path):
        try:
            results = msgspec.json.decode(path.read_bytes(), type=list[_Result])
        except msgspec.DecodeError:
            return None
    predictions = [Prediction(result.answer.strip()) for result in results]
    ids = [str(result.question_id) for result in results]
    listing = Listing(str(path), f"{path}, record", range(1, len(ids) + 1), predictions, ids)
    return listing if ids else None


def _is_header(cells: Sequence[str]) -> bool:
    return any(column_key(cell) in COLUMNS["answer"] for cell in cells)


def _positions(table: Table) -> dict[str, int]:
    keys = [column_key(name) for name in table.header]
    best = {role: next((n for n in names if n in keys), None) for role, names in _NAMES.items()}
    if not keys:
        raise VqaError(f"{table.path} has no predictions: rows or objects with an answer.")
    if not best["answer"]:
        raise VqaError(
            f"{table.path} has no column called answer or prediction. "
            f"Its columns: {', '.join(map(repr, table.header))}."
        )
    for key in filter(None, best.values()):
        if keys.count(key) > 1:
            raise VqaError(f"{table.path} has {keys.count(key)} columns called {key!r}. Keep one.")
    return {role: keys.index(key) for role, key in best.items() if key}


def _from_table(table: Table) -> Listing:
    positions = _positions(table)
    numbers = []
    columns: dict[str, list[str]] = {role: [] for role in positions}
    for number, cells in table.rows():
        numbers.append(number)
        for role, position in positions.items():
            columns[role].append(_text(cells[position]))
    if not table.path.suffix.lower().endswith(("json", "jsonl", "parquet")):
        columns = {role: list(map(as_typed, cells)) for role, cells in columns.items()}

    blank = [""] * len(numbers)
    flags = columns.get("abstained", blank)
    unclear = [
        f"{table.origin} {number}: {flag!r}"
        for number, flag in zip(numbers, flags, strict=True)
        if flag.lower() not in _FLAGS
    ]
    raise_problems("Rows where abstained is neither true nor false", unclear)
    confidences = _confidences(table, numbers, columns.get("confidence", blank))
    rows = zip(columns["answer"], confidences, flags, columns.get("error", blank), strict=True)
    predictions = [
        Prediction(text, confidence, _FLAGS[flag.lower()], error=None if text else error or None)
        for text, confidence, flag, error in rows
    ]
    keys = (columns.get(role) for role in ("question_id", "image", "question"))
    return Listing(str(table.path), table.origin, numbers, predictions, *keys)


def _text(cell: Cell) -> str:
    """A list holds the items of one answer."""
    return ", ".join(map(cell_text, cell)) if isinstance(cell, list) else cell_text(cell)


def _confidences(table: Table, numbers: list[int], cells: list[str]) -> Iterator[float | None]:
    """Only the report uses them, so another tool's logits must not stand in the way of a score."""
    found = [_probability(cell) if cell else None for cell in cells]
    for number, cell, confidence in zip(numbers, cells, found, strict=True):
        if cell and confidence is None:
            note = "%s %s: the confidence %r is not from 0 to 1, so that column is not used."
            _log.warning(note, table.origin, number, cell)
            return (None for _ in cells)
    return iter(found)


def _probability(cell: str) -> float | None:
    with suppress(ValueError):
        value = float(cell.removesuffix("%").replace(",", ".")) / (100 if "%" in cell else 1)
        return value if 0 <= value <= 1 else None
    return None
