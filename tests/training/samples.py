"""A data set and models small enough to train in a blink."""

import csv
from itertools import product

from PIL import Image

from vqakit.models.folder import WEIGHTS, read_tensors

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}
LEFT, RIGHT, BOTH = "What is on the left?", "And on the right?", "Name both colours."

TINY = {
    "backbone": "pixels",
    "image_side": 8,
    "embedding_size": 16,
    "hidden_size": 16,
    "question_size": 16,
    "filters": 16,
    "mlp_size": 16,
    "attention_size": 16,
    "epochs": 2,
    "validation": 0.2,
}
SAN = TINY | {"grid": 2, "batch_size": 16, "learning_rate": 0.02}


def flag(left, right, shade=0):
    picture = Image.new("RGB", (16, 16), tuple(level + shade for level in COLOURS[left]))
    picture.paste(COLOURS[right], (8, 0, 16, 16))
    return picture


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("image", "question", "answer"), *rows])
    return path


def write_flags(folder, name="flags.csv", shades=range(4)):
    """Two-coloured pictures. Bitmaps, whose bytes no encoder's release will change."""
    folder.mkdir(exist_ok=True)
    rows = []
    for left, right, shade in product(COLOURS, COLOURS, shades):
        image = f"{left}-{right}-{shade}.bmp"
        flag(left, right, shade).save(folder / image)
        rows += [(image, LEFT, left), (image, RIGHT, right), (image, BOTH, f"{left}, {right}")]
    return write_rows(folder / name, rows)


def checksum(folder):
    return read_tensors(folder / WEIGHTS).checksum
