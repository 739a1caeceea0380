"""A small domain: tiles of three colours, with names that no tokenizer spells."""

import csv

import numpy as np
from PIL import Image

NAME, IS_RED = "what is this?", "is this red?"
COLORS = {"Zorblax 7": (200, 30, 30), "qüx, flarn": (30, 200, 30), "甲": (30, 30, 200)}


def tile(name, seed=0):
    noise = np.random.default_rng(seed).integers(-25, 25, (32, 32, 3))
    return Image.fromarray((noise + COLORS[name]).astype(np.uint8))


def tile_rows(folder, count):
    """Two rows for each of `count` tiles, which are saved in the folder."""
    folder.mkdir(exist_ok=True)
    rows = []
    for number in range(count):
        name, file = list(COLORS)[number % len(COLORS)], f"tile-{number}.png"
        tile(name, number).save(folder / file)
        rows += [[file, NAME, name], [file, IS_RED, "yes" if name == "Zorblax 7" else "no"]]
    return rows


def write_table(folder, rows):
    with (path := folder / "table.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["image", "question", "answer"], *rows])
    return path


def write_tiles(folder, count=24):
    return write_table(folder, tile_rows(folder, count))
