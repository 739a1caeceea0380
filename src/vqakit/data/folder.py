"""The same questions for every picture in a folder."""

import os
import re
from collections.abc import Sequence
from itertools import islice, product

from vqakit.data.example import Dataset, Example
from vqakit.data.pictures import PictureFolders, image_files
from vqakit.data.request import check_limit
from vqakit.errors import VqaError
from vqakit.storage import user_path


def folder_dataset(
    folder: str | os.PathLike[str], questions: str | Sequence[str], limit: int | None = None
) -> Dataset:
    """Each question about each picture in `folder` and its subfolders, in a file browser's order.

    Images are named by their path within the folder. `limit` counts questions.
    """
    from vqakit.answering.limits import check_question

    root = user_path(folder)
    questions = [questions] if isinstance(questions, str) else questions
    check_limit(limit)
    if not questions:
        raise VqaError("Give at least one question.")
    for question in questions:
        check_question(question)
    if not root.is_dir():
        raise VqaError(f"{root} is not a folder of pictures.")
    names = [(parent / name).relative_to(root).as_posix() for parent, name in image_files(root)]
    if not names:
        raise VqaError(f"{root} has no pictures.")
    pairs = islice(product(sorted(names, key=_natural_order), questions), limit)
    origin = f"{root}, question"
    examples = [
        Example(question, name, origin=origin, position=number)
        for number, (name, question) in enumerate(pairs, 1)
    ]
    return Dataset(str(root), None, "table", examples, PictureFolders([root], []))


def _natural_order(name: str) -> tuple[str, str]:
    """Puts 2.jpg before 10.jpg."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
