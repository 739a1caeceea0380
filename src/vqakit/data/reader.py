"""One way in to every format."""

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from vqakit.data.columns import parse_columns
from vqakit.data.daquar import daquar_files, read_daquar
from vqakit.data.example import Dataset
from vqakit.data.problems import reading
from vqakit.data.request import Request, check_limit
from vqakit.data.shapes import read_shapes
from vqakit.data.table_splits import holds_tables
from vqakit.data.tables import read_table_dataset
from vqakit.data.vqa import read_vqa, vqa_files
from vqakit.errors import VqaError
from vqakit.storage import user_path


def read_dataset(
    source: str | os.PathLike[str],
    *,
    split: str | None = None,
    images: str | os.PathLike[str] | None = None,
    columns: str | Mapping[str, str] | None = None,
    limit: int | None = None,
    learning: bool = False,
) -> Dataset:
    """Read one split of a table, of DAQUAR or VQA files, or of the built-in "shapes".

    `split` defaults to the last that has answers. With `learning` it defaults to train, and every
    question must have an answer. `images` is the folder of the pictures, `columns` names a table's
    columns ("image=Photo,question=Q") and `limit` keeps the first so many questions.
    """
    check_limit(limit)
    folder = user_path(images) if images else None
    if folder and not folder.is_dir():
        raise VqaError(f"--images must be a folder, and {folder} is not.")
    if not os.fspath(source):
        raise VqaError("The name of the data is empty.")
    request = Request(user_path(source), split, folder, limit, learning)
    with reading(request.source), collector_paused():
        dataset = _read(request, parse_columns(columns), built_in=source == "shapes")
    if not dataset.examples:
        raise VqaError(f"{dataset.name} has no questions.")
    if learning:
        dataset.check_answers()
    return dataset


@contextmanager
def collector_paused() -> Iterator[None]:
    """Examples hold no cycles, and searching them for some slows a large read by a third."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _read(request: Request, named: Mapping[str, str], *, built_in: bool) -> Dataset:
    source = request.source
    exists = source.is_file() or source.is_dir()
    if exists and (daquar := daquar_files(source)):
        _refuse_columns(named, f"{source} is DAQUAR")
        return read_daquar(request, daquar)
    if exists and (vqa := vqa_files(source)):
        _refuse_columns(named, f"{source} is VQA")
        return read_vqa(request, vqa)
    # Someone's own data called "shapes" wins, but not a model folder of that name.
    if built_in and not (source.is_dir() and holds_tables(source, named)):
        _refuse_columns(named, "shapes is generated")
        if request.images:
            raise VqaError("shapes draws its own pictures, so it takes no --images.")
        return read_shapes(request)
    if not exists:
        downloads = {"daquar", "vqa1", "vqa2"}
        hint = f" To fetch it: vqa data download {source}" if str(source) in downloads else ""
        raise VqaError(f"There is no file or folder {source}.{hint}")
    return read_table_dataset(request, named)


def _refuse_columns(named: Mapping[str, str], reason: str) -> None:
    if named:
        raise VqaError(f"--columns is for tables, and {reason}.")
