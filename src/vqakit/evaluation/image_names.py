"""Which of the data's images a file of predictions means, when it writes names its own way."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from operator import eq

from vqakit.data import Dataset

_EXTENSION = re.compile(r"\.[a-z]{3,4}$")
_LAST_NUMBER = re.compile(r"[0-9]+$")


def as_the_data_names(dataset: Dataset, written: Sequence[str]) -> list[str]:
    """Folders, extension and letter case may differ, and 42 may stand for `COCO_..._042`.

    A name that fits no image, or several, stays as it is written.
    """
    known = {example.image_name for example in dataset}
    strange = set(written) - known
    index = defaultdict(list)
    for name in known if strange else ():
        stem, folders = _stem_and_folders(name)
        index[stem].append((name, folders))
        if number := _LAST_NUMBER.search(stem):
            index[f"/{number[0].lstrip('0')}"].append((name, folders))
    meant = {}
    for name in strange:
        stem, folders = _stem_and_folders(name)
        alike = index[stem] or index[f"/{stem.lstrip('0')}"]
        fits = [own for own, theirs in alike if all(map(eq, folders, theirs, strict=False))]
        if stem and len(fits) == 1:
            meant[name] = fits[0]
    return [meant.get(name, name) for name in written]


def _stem_and_folders(name: str) -> tuple[str, list[str]]:
    """The innermost folder comes first."""
    *folders, file = re.split(r"[\\/]+", unicodedata.normalize("NFC", name).casefold())
    return _EXTENSION.sub("", file), [part for part in reversed(folders) if part not in {"", "."}]
