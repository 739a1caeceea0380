"""The four formats of predictions, each written a row at a time."""

import csv
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, starmap
from pathlib import Path
from typing import TextIO

from vqakit.answering import Alternative, Answer
from vqakit.data import Dataset, Example
from vqakit.data.rows import column_key
from vqakit.errors import VqaError
from vqakit.evaluation.asking import Asking
from vqakit.evaluation.prediction import COLUMNS, Prediction, result_id
from vqakit.evaluation.spreadsheet import as_text

type Rows = Iterable[tuple[Example, Prediction]]


def check_format(path: Path, top_k: int) -> None:
    suffix = path.suffix.lower()
    if suffix not in {".csv", ".jsonl", ".json", ".txt"}:
        raise VqaError(f"The name {path} must end in .csv, .jsonl, .json or .txt.")
    if top_k > 1 and suffix in {".json", ".txt"}:
        raise VqaError(f"A {suffix} file has no room for alternatives. Write .csv or .jsonl.")


def write_predictions(
    path: Path, dataset: Dataset, predictions: Iterable[Prediction], asking: Asking
) -> None:
    rows = zip(dataset, predictions, strict=True)
    # Until there is an answer to write, a file from an earlier run stays as it is.
    rows_in_hand = chain([next(rows)], rows)
    whole_bytes = None

    def measured(file: TextIO) -> Rows:
        nonlocal whole_bytes
        whole_bytes = 0
        for row in rows_in_hand:
            yield row
            file.flush()
            whole_bytes = os.fstat(file.fileno()).st_size

    try:
        # A file name that is not valid Unicode is written with escapes.
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            _write(file, path.suffix.lower(), measured(file), dataset, asking)
    except OSError:
        # On a full disk, the "ye" of a torn "yes" would still be read as an answer.
        if whole_bytes is not None:
            with suppress(OSError):
                os.truncate(path, whole_bytes)
        raise


def _write(file: TextIO, suffix: str, rows: Rows, dataset: Dataset, asking: Asking) -> None:
    match suffix:
        case ".csv":
            _write_csv(file, _Layout(dataset, asking), rows)
        case ".jsonl":
            _write_json_lines(file, _Layout(dataset, asking), rows)
        case ".json":
            _write_vqa_results(file, rows)
        case _:
            file.writelines(" ".join(p.given.splitlines()) + "\n" for _, p in rows)


class _Layout:
    """The columns of the two formats that carry the input through."""

    def __init__(self, dataset: Dataset, asking: Asking) -> None:
        self.dataset = dataset
        self.choices = asking.choices or ()
        self.has_ids = any(example.question_id is not None for example in dataset)
        self.has_truth = dataset.has_answers
        ranks = range(2, asking.top_k + 1)
        self.alternatives = [(f"answer_{rank}", f"confidence_{rank}") for rank in ranks]
        # An input column must not pass for one of the output's when the file is scored.
        taken = {"alternatives", *chain(*COLUMNS.values())} - {*COLUMNS["question_id"]}
        taken |= {column_key(name) for name in chain(*self.alternatives)}
        taken |= {"truth"} if self.has_truth else set()
        taken |= {"questionid"} if self.has_ids else set()
        self.extras: dict[str, str] = {}
        for column in dataset.extra_columns:
            if self.has_ids and column_key(column) == "questionid" and self._holds_ids(column):
                continue
            name = column
            while column_key(name) in taken or name.casefold() in map(str.casefold, self.extras):
                name = f"input_{name}"
            self.extras[name] = column

    def _holds_ids(self, column: str) -> bool:
        return all((e.extras or {}).get(column) == str(e.question_id) for e in self.dataset)

    def record(self, example: Example, prediction: Prediction) -> dict[str, object]:
        extras = example.extras or {}
        others = tuple(starmap(Alternative, prediction.alternatives))
        answer = Answer(example.question, prediction.text, 0, prediction.abstained, others)
        return {
            **({"question_id": example.question_id} if self.has_ids else {}),
            "image": example.image_name,
            **answer.to_dict(),
            "confidence": prediction.confidence,  # a failed row has none
            **({"truth": example.answers} if self.has_truth else {}),
            **{name: extras.get(column, "") for name, column in self.extras.items()},
            "error": prediction.error,
        }

    def cells(self, example: Example, prediction: Prediction) -> Iterator[tuple[str, object]]:
        """The record with its lists spread out or joined."""
        for name, value in self.record(example, prediction).items():
            if name == "alternatives":
                others = iter(prediction.alternatives)
                for names in self.alternatives:
                    yield from zip(names, next(others, (None, None)), strict=True)
            elif isinstance(value, tuple):  # several answers, in a form that reads back as data
                yield name, json.dumps(value, ensure_ascii=False) if value[1:] else "".join(value)
            else:
                yield name, value

    def is_ascii(self) -> bool:
        texts = (
            (e.image_name, e.question, *e.answers, *(e.choices or ()), *(e.extras or {}).values())
            for e in self.dataset
        )
        return all(map(str.isascii, chain(self.extras, self.choices, chain.from_iterable(texts))))


def _write_csv(file: TextIO, layout: _Layout, rows: Rows) -> None:
    writer = csv.writer(file)
    for number, row in enumerate(rows):
        cells = dict(layout.cells(*row))
        if number == 0:
            # Excel needs the mark to read UTF-8; other programs are happier without it.
            if not layout.is_ascii() or not row[1].text.isascii():
                file.write("\ufeff")
            writer.writerow(map(as_text, cells))
        writer.writerow(map(_cell, cells.values()))


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    return as_text(value) if isinstance(value, str) else value


def _write_json_lines(file: TextIO, layout: _Layout, rows: Rows) -> None:
    file.writelines(json.dumps(layout.record(*row)) + "\n" for row in rows)


def _write_vqa_results(file: TextIO, rows: Rows) -> None:
    for row, (example, prediction) in enumerate(rows):
        result = {"question_id": result_id(example, row), "answer": prediction.given}
        file.write((",\n" if row else "[\n") + json.dumps(result))
    file.write("\n]\n")
