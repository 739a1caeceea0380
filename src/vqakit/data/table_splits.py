"""The tables in a folder or workbook, sorted into splits."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from vqakit.data.columns import find_layout, has_columns
from vqakit.data.request import split_in_name, usual_split
from vqakit.data.rows import TABLE_SUFFIXES, Table, read_tables
from vqakit.errors import VqaError

_SHARD = re.compile(r"-\d+-of-(?P<total>\d+)(-[0-9a-f]+)?$|^\d+$")

_log = logging.getLogger(__name__)


def _table_files(source: Path) -> list[Path]:
    """The file given, or those in a folder, its `data` and its `train`, `test` and so on."""
    if source.is_file():
        return [source]

    def walk(folder: Path) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if path.is_dir():
                if (path.name == "data" and folder == source) or usual_split(path.name):
                    yield from walk(path)
            elif path.suffix.lower() in TABLE_SUFFIXES and not path.name.startswith((".", "~$")):
                yield path

    return list(walk(source))


def holds_tables(folder: Path, named: Mapping[str, str]) -> bool:
    """Whether anything in the folder is a table of questions."""
    is_header = partial(has_columns, named)
    for path in _table_files(folder):
        with suppress(VqaError):
            if is_header(read_tables(path, is_header)[0].header):
                return True
    return False


def table_splits(source: Path, named: Mapping[str, str]) -> dict[str, list[Table]]:
    """Each split's table, or its shards. Tables that name no split go by their own name."""
    parts: dict[tuple[str, Path], list[Table]] = defaultdict(list)
    for table in _usable_tables(source, named):
        stem = _SHARD.sub("", table.path.stem)
        parts[table.sheet or stem, table.path.parent / f"{stem}{table.path.suffix}"].append(table)
    rivals: dict[str, list[list[Table]]] = defaultdict(list)
    for (name, path), tables in parts.items():
        alone = sum(other == path for _, other in parts) == 1
        label = (tables[0].sheet and split_in_name(name)) or _split_of(tables[0].path, source)
        rivals[label or (path.stem if alone else name)].append(tables)
    return {label: _best(label, claims) for label, claims in rivals.items()}


def note_missing_shards(source: Path, shards: list[Table]) -> None:
    """People fetch a few shards on purpose, but a download may also have stopped."""
    name = _SHARD.search(shards[0].path.stem)
    if source.is_dir() and name and len(shards) < (total := int(name["total"] or 0)):
        _log.warning("%s has only %d of the %d shards of this split.", source, len(shards), total)


def _split_of(path: Path, source: Path) -> str | None:
    in_subfolder = source.is_dir() and path.parent != source
    return (in_subfolder and usual_split(path.parent.name)) or split_in_name(path.stem) or None


def _best(label: str, claims: list[list[Table]]) -> list[Table]:
    """test.csv wins over test_predictions.csv."""
    exact = [tables for tables in claims if usual_split(_SHARD.sub("", tables[0].path.stem))]
    if len(exact or claims) > 1:
        places = " and ".join(tables[0].origin.rpartition(",")[0] for tables in exact or claims)
        raise VqaError(f"{places} could each be {label!r}. Name the file you mean, or rename one.")
    return (exact or claims)[0]


def _holds_predictions(table: Table) -> bool:
    """As `vqa predict` writes them. Taken for data, a model's answers would become the truth."""
    header = set(table.header)
    return header >= {"confidence", "abstained", "error"} or header == {"question_id", "answer"}


def _usable_tables(source: Path, named: Mapping[str, str]) -> list[Table]:
    """A folder may hold other files too, such as predictions, whole or half written.

    A split's own file is never passed over.
    """
    usable: list[Table] = []
    failures: dict[Path, VqaError] = {}
    for path in _table_files(source):
        try:
            tables = read_tables(path, partial(has_columns, named))
            if source.is_dir() and _holds_predictions(tables[0]):
                continue
            find_layout(tables[0], named)
            usable += tables
        except VqaError as error:
            if source.is_file() or not path.with_name(f"{path.name}.resume").exists():
                failures[path] = error
    splits = {_split_of(table.path, source) for table in usable}
    for path, failure in failures.items():
        lost_split = any(splits) and _split_of(path, source) not in {None, *splits}
        if lost_split or _SHARD.search(path.stem) or (not usable and len(failures) == 1):
            raise failure
    if not usable:
        raise VqaError(
            "\n  ".join(
                [
                    f"{source} holds no DAQUAR files, no VQA files and no table of questions.",
                    *map(str, list(failures.values())[:10]),
                    "To ask about a folder of pictures: vqa predict DIR -q QUESTION --out FILE.",
                ]
            )
        )
    return usable
