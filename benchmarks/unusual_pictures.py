"""Scans and drawings with questions, to compare engines away from everyday photos.

There are no true answers here: the measure is agreement with float32.
"""

import io
import random
from collections.abc import Iterator
from importlib.resources import files

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from vqakit.images import read_image

type Asked = tuple[Image.Image, list[str]]

GENERAL_QUESTIONS = [
    "What is this?",
    "Is this a photograph?",
    "What color is the background?",
    "Is there any text?",
    "What is in the middle?",
    "How many objects are there?",
    "Is the picture black and white?",
    "What shape is the largest thing?",
]
_COLOURS = ["red", "green", "blue", "orange", "purple", "black", "yellow", "brown", "pink", "gray"]
_WORDS = "invoice total date order page report paid number amount item the of and price".split()  # noqa: SIM905
# Microscopy, medical and document scans, astronomy, textures and line art from scikit-image.
_SAMPLES = [
    *("brick.png", "cell.png", "chessboard_RGB.png", "coins.png", "color.png", "gravel.png"),
    *("horse.png", "hubble_deep_field.jpg", "ihc.png", "logo.png", "microaneurysms.png"),
    *("moon.png", "page.png", "phantom.png", "retina.jpg", "text.png"),
]


def real_scans() -> Iterator[Asked]:
    for name in _SAMPLES:
        content = (files("skimage") / "data" / name).read_bytes()
        yield read_image(content), [*GENERAL_QUESTIONS, "Is this a medical image?", "Is it round?"]


def drawings(count: int, seed: int) -> Iterator[Asked]:
    chance = random.Random(seed)
    kinds = [_chart, _page, _shapes, _house]
    for number in range(count):
        picture, questions = kinds[number % len(kinds)](chance)
        yield picture, questions + chance.sample(GENERAL_QUESTIONS, 4)


def _chart(chance: random.Random) -> Asked:
    figure = Figure(figsize=(chance.uniform(4, 7), 4))
    axes = figure.subplots()
    values = [chance.uniform(1, 10) for _ in range(chance.randint(2, 6))]
    colours, labels = (chance.sample(pool, len(values)) for pool in (_COLOURS, _WORDS))
    match chance.randrange(3):
        case 0:
            axes.bar(labels, values, color=colours)
        case 1:
            axes.pie(values, labels=labels, colors=colours)
        case _:
            axes.plot(labels, values, color=colours[0], marker="o")
    figure.savefig(png := io.BytesIO(), format="png")
    return read_image(png.getvalue()), [
        "What kind of chart is this?",
        "How many colors are there?",
        "What color is on the left?",
        "Is there anything blue?",
    ]


def _page(chance: random.Random) -> Asked:
    page = Image.new("L", (620, 800), chance.randint(215, 255))
    pen, size = ImageDraw.Draw(page), chance.randint(12, 30)
    for top in range(60, chance.randint(300, 760), size * 3 // 2):
        line = " ".join(chance.choices(_WORDS, k=chance.randint(2, 180 // size)))
        pen.text((50, top), line, fill=30, font=ImageFont.load_default(size))
    page = page.rotate(chance.uniform(-3, 3), fillcolor=240).filter(ImageFilter.GaussianBlur(0.6))
    grain = np.random.default_rng(chance.getrandbits(32)).normal(0, 5, (800, 620))
    return read_image((np.asarray(page) + grain).clip(0, 255).astype(np.uint8)), [
        "Is this handwritten?",
        "What language is this?",
        "What color is the text?",
        "Is there a person?",
    ]


def _shapes(chance: random.Random) -> Asked:
    picture = Image.new("RGB", (500, 400), chance.choice(["white", "black", "lightblue"]))
    pen = ImageDraw.Draw(picture)
    for colour in chance.sample(_COLOURS, chance.randint(1, 5)):
        circle = (chance.randint(60, 440), chance.randint(60, 340), chance.randint(25, 70))
        pen.regular_polygon(circle, chance.choice([3, 4, 5, 60]), fill=colour, outline="gray")
    return picture, [
        "How many shapes are there?",
        "Is there a triangle?",
        "What color is the shape on the right?",
        "Is there a red shape?",
    ]


def _house(chance: random.Random) -> Asked:
    picture = Image.new("RGB", (600, 400), chance.choice(["skyblue", "white", "navy"]))
    pen, left = ImageDraw.Draw(picture), chance.randint(30, 200)
    wall, roof, door = chance.sample(_COLOURS, 3)
    pen.rectangle((0, 300, 600, 400), fill=chance.choice(["green", "white", "tan"]))
    pen.circle((chance.randint(50, 550), 55), 35, fill="yellow", outline="black")
    pen.rectangle((left, 190, left + 160, 320), fill=wall, outline="black", width=3)
    pen.polygon([(left - 20, 190), (left + 80, 110), (left + 180, 190)], fill=roof, outline="black")
    pen.rectangle((left + 60, 250, left + 100, 320), fill=door, outline="black")
    for trunk in chance.sample([430, 500, 570], chance.randint(0, 3)):
        pen.rectangle((trunk - 7, 240, trunk + 7, 320), fill="saddlebrown")
        pen.circle((trunk, 215), 34, fill="darkgreen")
    return picture, [
        "What color is the roof?",
        "How many trees are there?",
        "Is it day?",
        "What color is the door?",
    ]
