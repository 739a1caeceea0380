"""One way in to every format."""

import os
from collections.abc import Mapping
from pathlib import Path

from vqakit.data.daquar import daquar_files, read_daquar
from vqakit.data.example import Dataset
from vqakit.data.request import Request, check_limit
from vqakit.data.shapes import read_shapes
from vqakit.data.vqa import read_vqa, vqa_files
from vqakit.errors import VqaError


def read_dataset(
    source: str | os.PathLike[str],
    *,
    split: str | None = None,
    images: str | os.PathLike[str] | None = None,
    columns: str | Mapping[str, str] | None = None,
    limit: int | None = None,
    learning: bool = False,
) -> Dataset:
    check_limit(limit)
    request = Request(Path(source), split, Path(images) if images else None, limit, learning)
    if source == "shapes":
        return read_shapes(request)
    if files := daquar_files(request.source):
        return read_daquar(request, files)
    if found := vqa_files(request.source):
        return read_vqa(request, found)
    raise VqaError(f"{source} is not DAQUAR or VQA data.")
