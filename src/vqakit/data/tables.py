"""People's own data: a table with a row for each question."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import replace
from itertools import islice

from vqakit.data.columns import Layout, find_layout
from vqakit.data.embedded import EmbeddedPictures
from vqakit.data.example import Dataset, Example
from vqakit.data.pictures import PictureFolders
from vqakit.data.problems import list_problems, raise_problems
from vqakit.data.request import Request, split_spellings, usual_split
from vqakit.data.rows import Cell, Embedded, Table, cell_text
from vqakit.data.rows.table import to_cell
from vqakit.data.table_splits import note_missing_shards, table_splits
from vqakit.errors import VqaError

_EVERY_ROW = "all"
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# A list as pandas writes it into a CSV cell: with commas or, from a NumPy array, without.
_WRITTEN_LIST = re.compile(rf"\[\s*(?:{_QUOTED}\s*(?:,\s*)?)+\]")


def read_table_dataset(request: Request, named: Mapping[str, str]) -> Dataset:
    splits = table_splits(request.source, named)
    part, tables = next(iter(splits.items()))
    by_column = len(splits) == 1 and "split" in find_layout(tables[0], named).roles
    if not by_column:
        part = request.choose(splits, lambda name: _has_answers(splits[name][0], named))
        tables = splits[part]
    note_missing_shards(request.source, tables)
    layouts = [find_layout(table, named) for table in tables]
    pictures = EmbeddedPictures()
    problems: list[str] = []
    rows = (
        example
        for table, layout in zip(tables, layouts, strict=True)
        for example in _examples(table, layout, pictures, problems)
    )
    examples = list(islice(rows, None if by_column else request.limit))
    split = part if len(splits) > 1 or usual_split(part) else None
    if by_column:
        column = tables[0].header[layouts[0].roles["split"]]
        try:
            split, examples = _split_by_column(request, examples, column)
        except VqaError:
            if not problems:  # else the split may be among the bad rows
                raise
    folders = [tables[0].path.parent, *([request.source] if request.source.is_dir() else [])]
    pictures.on_disk = PictureFolders.near(folders, request.images, *split_spellings(split or part))
    dataset = Dataset(
        name=str(request.source),
        split=split,
        convention="table",
        examples=_with_sound_ids(examples[: request.limit]),
        pictures=pictures,
        files=tuple(table.path for shards in splits.values() for table in shards),
        extra_columns=tuple(dict.fromkeys(name for layout in layouts for name in layout.extras)),
    )
    if problems:
        raise VqaError("\n".join([list_problems("Bad rows", problems), *dataset.faults()]))
    return dataset


def _has_answers(table: Table, named: Mapping[str, str]) -> bool:
    positions = find_layout(table, named).answers
    rows = table.rows(problems=[]) if positions else ()
    return any(_items(cells[position], "answer") for _, cells in rows for position in positions)


def _split_by_column(
    request: Request, examples: list[Example], column: str
) -> tuple[str | None, list[Example]]:
    groups = defaultdict(list)
    for example in examples:
        value = (example.extras or {}).get(column, "")
        groups[usual_split(value) or value].append(example)
    if request.split == _EVERY_ROW or not (request.split or any(map(usual_split, groups))):
        return None, examples
    raise_problems(f"Rows with nothing under {column!r}", [e.place for e in groups.pop("", [])])
    names = [*groups, _EVERY_ROW] if len(groups) > 1 else list(groups)
    split = request.choose(names, lambda name: any(example.answers for example in groups[name]))
    return split, groups.get(split, examples)


def _with_sound_ids(examples: list[Example]) -> list[Example]:
    """Ids that repeat number the questions of a form, not the rows: they are only carried."""
    ids = {example.question_id for example in examples}
    if ids == {None} or (len(ids) == len(examples) and None not in ids):
        return examples
    return [replace(example, question_id=None) for example in examples]


def _examples(
    table: Table, layout: Layout, pictures: EmbeddedPictures, problems: list[str]
) -> Iterator[Example]:
    from vqakit.answering.limits import check_question

    words: dict[str, str] = {}

    def text(cell: Cell) -> str:
        """One copy of each text, as names, questions and answers repeat down a table."""
        written = cell if isinstance(cell, str) else cell_text(cell)
        return words.setdefault(written, written)

    def optional(cell: Cell | None) -> str | None:
        return text(cell) if cell else None

    for number, cells in table.rows(problems):
        cell = {role: cells[position] for role, position in layout.roles.items()}
        answers = [item for i in layout.answers for item in _items(cells[i], "answer")]
        choices = (
            _items(listed, "text") if (listed := cell.get("choices")) and _is_list(listed) else []
        )
        try:
            if not isinstance(cell["question"], str):
                raise VqaError("The question is not text.")
            check_question(cell["question"])
            image = _image(cell["image"])
            _check_answers(answers, choices)
        except VqaError as error:
            problems.append(f"{table.origin} {number}: {error}")
            continue
        if isinstance(image, Embedded):
            image = pictures.add(image, table.path, layout.roles["image"])
        id_ = optional(cell.get("question_id"))
        yield Example(
            question=text(cell["question"]),
            image_name=text(image),
            answers=tuple(map(text, answers)),
            question_id=int(id_) if id_ and _PLAIN_NUMBER.fullmatch(id_) else id_,
            choices=tuple(map(text, choices)) or None,
            question_type=optional(cell.get("question_type")),
            answer_type=optional(cell.get("answer_type")),
            answer_confidences=_confidences(cell.get("answer"), len(answers)),
            extras={name: text(cells[i]) for name, i in layout.extras.items()} or None,
            origin=table.origin,
            position=number,
        )


def _image(cell: Cell) -> str | Embedded:
    match cell:
        case str() | Embedded() if cell:
            return cell
        case [only] | {"path": only}:
            return _image(only)
        case [_, *_]:
            raise VqaError("A question must be about one image, not several.")
    raise VqaError("No image is named.")


def _is_list(cell: Cell) -> bool:
    return isinstance(cell, list) or (isinstance(cell, str) and bool(_WRITTEN_LIST.fullmatch(cell)))


def _items(cell: Cell, key: str) -> list[str]:
    """A cell's one text, or those of its list, whose objects hold theirs under `key`."""
    if isinstance(cell, str) and cell.startswith("[") and _is_list(cell):
        with suppress(SyntaxError, ValueError):
            cell = to_cell([ast.literal_eval(item) for item in re.findall(_QUOTED, cell)])
    if isinstance(cell, dict) and key in cell:  # Hugging Face keeps a list of objects by field
        cell = cell[key]
    if not isinstance(cell, list):
        return [cell_text(cell)] if cell else []
    texts = [cell_text(item.get(key, item) if isinstance(item, dict) else item) for item in cell]
    return texts if any(texts) else []  # test splits often hold a list of blanks


def _confidences(cell: Cell | None, count: int) -> tuple[str, ...] | None:
    if not isinstance(cell, list):
        return None
    found = [item.get("answer_confidence") for item in cell if isinstance(item, dict)]
    levels = tuple(sys.intern(level) for level in found if isinstance(level, str))
    return levels if count and len(levels) == count else None


def _check_answers(answers: list[str], choices: list[str]) -> None:
    if _HALF_A_CHARACTER.search("".join(answers)):
        raise VqaError(f"The answer {', '.join(answers)!a} is not valid Unicode text.")
    # An answer given as a letter or an index would make every prediction count as wrong.
    if choices and len(answers) == 1 and answers[0].casefold() not in map(str.casefold, choices):
        raise VqaError(f"The answer {answers[0]!r} is not the text of one of the choices.")
