import io
import re
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pytest
from PIL import Image

from tests.data.samples import ROWS, read_rows, write, write_table
from vqakit import VqaError, read_dataset
from vqakit.data.shapes import COLORS

STEPS = {"left of": (0, -1), "right of": (0, 1), "above": (-1, 0), "below": (1, 0)}


@pytest.fixture(scope="module")
def shapes():
    return read_dataset("shapes")


def look(png):
    """The colour and kind in each cell, from the pixels alone."""
    pixels = np.array(Image.open(io.BytesIO(png)))
    seen = {}
    for row, column, color in product(range(3), range(3), COLORS):
        cell = pixels[row * 75 : row * 75 + 75, column * 75 : column * 75 + 75]
        mask = (cell == COLORS[color]).all(-1)
        if mask.any():
            widths = mask.sum(1)[mask.any(1)]
            filled = widths.mean() / widths.max()
            if filled < 0.7:
                kind = "triangle" if widths[-2] > 0.9 * widths.max() else "cross"
            else:
                kind = "square" if filled > 0.95 else "circle"
            seen[row, column] = color, kind
    return seen


def answer(question, seen):
    def having(*words):
        return [cell for cell, looks in seen.items() if set(words) <= set(looks)]

    words = question.removesuffix("?").split()
    if found := re.search(r"just (.*) the (\w+) (\w+)", question):
        ((row, column),), (down, right) = having(found[2], found[3]), STEPS[found[1]]
        return seen[row + down, column + right][0]
    if "same shape" in question:
        (anchor,) = having(words[-2])
        (other,) = set(having(seen[anchor][1])) - {anchor}
        return seen[other][0]
    match words:
        case ["how", "many", word, *_]:
            return str(len(having(word.replace("crosses", "crosss").removesuffix("s"))))
        case ["is", "there", "a", *looks]:
            return "yes" if having(*looks) else "no"
        case ["where", "is", "the", *looks]:
            ((row, column),) = having(*looks)
            place = f"{('top', '', 'bottom')[row]} {('left', '', 'right')[column]}"
            return place.strip() or "center"
        case ["what", wanted, "is", "the", word, *_]:
            (cell,) = having(word)
            return seen[cell][wanted == "shape"]


def test_every_answer_is_true_of_the_pixels(shapes):
    examples = shapes.examples[:500]
    scenes = {name: look(shapes.image(name)) for name in {e.image_name for e in examples}}
    assert [(answer(e.question, scenes[e.image_name]),) for e in examples] == [
        e.answers for e in examples
    ]
    types = {"color", "shape", "count", "yes/no", "position", "relational"}
    assert {e.question_type for e in examples} == types


def test_the_splits_are_fixed_and_share_no_picture(shapes):
    train = read_dataset("shapes", learning=True)
    assert (train.split, len(train), shapes.split, len(shapes)) == ("train", 14_172, "test", 2830)
    assert read_dataset("shapes", limit=50).examples == shapes.examples[:50]
    assert not {e.image_name for e in train} & {e.image_name for e in shapes}


def test_the_question_alone_gives_little_away(shapes):
    answers = defaultdict(Counter)
    for example in read_dataset("shapes", learning=True):
        answers[example.question][example.answers] += 1
    right = [answers[e.question].most_common(1)[0][0] == e.answers for e in shapes]
    assert sum(right) / len(right) < 0.3


def test_someones_own_data_called_shapes_wins_but_a_model_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "shapes/config.json", "{}")
    assert read_dataset("shapes", limit=1)[0].image_name == "test0000"
    write_table(tmp_path / "shapes/mine.csv")
    assert read_rows("shapes") == ROWS


def test_an_unknown_picture(shapes):
    with pytest.raises(VqaError, match="no image 'test9999'"):
        shapes.image("test9999")
