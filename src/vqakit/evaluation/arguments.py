"""What `predict`, `score` and `evaluate` all take, checked before any long work starts."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

from vqakit.data import Dataset, read_dataset
from vqakit.data.request import check_limit
from vqakit.errors import VqaError
from vqakit.storage import user_path

type PathLike = str | os.PathLike[str]
type Data = Dataset | PathLike


class Reading(TypedDict, total=False):
    """Passed on to `read_dataset`."""

    split: str | None
    images: PathLike | None
    columns: str | Mapping[str, str] | None


def as_dataset(data: Data, limit: int | None = None, **reading: Unpack[Reading]) -> Dataset:
    if unknown := reading.keys() - Reading.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if isinstance(data, str | os.PathLike):
        return read_dataset(data, limit=limit, **reading)
    if not isinstance(data, Dataset):
        raise VqaError(f"The data is a path or a Dataset, not {type(data).__name__}.")
    if given := [name for name, value in reading.items() if value is not None]:
        raise VqaError(f"{data.name} is already read, so give `{given[0]}` to `read_dataset`.")
    if not data:
        raise VqaError(f"{data.name} has no questions.")
    check_limit(limit)
    return replace(data, examples=data.examples[:limit]) if limit else data


def as_output(name: PathLike, dataset: Dataset) -> Path:
    """Fail now, and not after hours of work, if the file cannot or must not be written."""
    path = user_path(name)
    # Resolved, or "new/../data.csv" would lead to the input once its folder is made.
    real = path.resolve()
    dataset.check_output(real)
    if real.is_dir():
        raise VqaError(f"{path} is a folder. Give the name of a file.")
    folder = next(parent for parent in real.parents if parent.exists())
    if not folder.is_dir() or not all(os.access(p, os.W_OK) for p in (folder, real) if p.exists()):
        raise VqaError(f"Cannot write {path}. Choose a place where you may.")
    return path
