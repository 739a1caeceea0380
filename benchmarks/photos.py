"""A data set's pictures, each with its questions."""

import random
from collections import defaultdict
from pathlib import Path

import vqakit
from vqakit.data import Example


def photos(folder: Path, split: str) -> list[tuple[Path, list[Example]]]:
    """Shuffled, the same way every time."""
    data = vqakit.read_dataset(folder, split=split)
    by_image = defaultdict(list)
    for example in data:
        by_image[example.image_name].append(example)
    names = sorted(by_image)
    random.Random(0).shuffle(names)
    return [(data.image(name), by_image[name]) for name in names]


def calibration_questions(daquar: Path) -> list[tuple[Path, str]]:
    """For the peer that calibrates: training photos, with a question each."""
    return [(path, examples[0].question) for path, examples in photos(daquar, "train")[:64]]
