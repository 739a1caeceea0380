"""`shapes`: generated pictures of coloured shapes, and questions whose answers are certain."""

import io
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, permutations, product

from vqakit.data.example import Dataset, Example
from vqakit.data.request import Request
from vqakit.errors import VqaError

SIDE = 224
IMAGE_COUNTS = {"train": 1500, "test": 300}
COLORS = {
    "red": (220, 40, 40),
    "green": (40, 160, 60),
    "blue": (40, 80, 230),
    "yellow": (240, 210, 30),
    "purple": (150, 60, 190),
    "black": (25, 25, 25),
}
KINDS = ("circle", "square", "triangle", "cross")

_BACKGROUND = (235, 235, 235)
_GRID = 3
_PLACES = (
    ("top left", "top", "top right"),
    ("left", "center", "right"),
    ("bottom left", "bottom", "bottom right"),
)
_NEIGHBORS = {(0, -1): "left of", (0, 1): "right of", (-1, 0): "above", (1, 0): "below"}
_MOST_COUNTED = 3
_SUPERSAMPLING = 2


@dataclass(frozen=True)
class Shape:
    kind: str
    color: str
    row: int
    column: int
    #: The centre and half the width, in pixels.
    x: float
    y: float
    radius: float


type Scene = list[Shape]
type Candidates = Iterator[tuple[str, str]]


def read_shapes(request: Request) -> Dataset:
    split = request.choose(IMAGE_COUNTS)
    examples = list(islice(_examples(split), request.limit))
    return Dataset("shapes", split, "table", examples, _Drawings())


def scene(image_name: str) -> Scene:
    """Four to six shapes, no two alike, each in a cell of a 3 x 3 grid."""
    chance = random.Random(image_name)
    count = chance.randint(4, 6)
    cells = chance.sample(list(product(range(_GRID), repeat=2)), count)
    looks = chance.sample(list(product(KINDS, COLORS)), count)

    def centre(index: int) -> float:
        return (index + 0.5) * SIDE / _GRID + chance.uniform(-5, 5)

    return [
        Shape(kind, color, row, column, centre(column), centre(row), chance.uniform(22, 28))
        for (row, column), (kind, color) in zip(cells, looks, strict=True)
    ]


def _alone_of_kind(shapes: Scene) -> Scene:
    return [one for one in shapes if sum(other.kind == one.kind for other in shapes) == 1]


def _alone_of_color(shapes: Scene) -> Scene:
    return [one for one in shapes if sum(other.color == one.color for other in shapes) == 1]


def _color(shapes: Scene) -> Candidates:
    for shape in _alone_of_kind(shapes):
        yield f"what color is the {shape.kind}?", shape.color


def _kind(shapes: Scene) -> Candidates:
    for shape in _alone_of_color(shapes):
        yield f"what shape is the {shape.color} object?", shape.kind


def _count(shapes: Scene) -> Candidates:
    counts = Counter(word for shape in shapes for word in (shape.kind, shape.color))
    plurals = {kind: f"{kind}es" if kind.endswith("s") else f"{kind}s" for kind in KINDS}
    for word, plural in (plurals | {color: f"{color} objects" for color in COLORS}).items():
        if counts[word] <= _MOST_COUNTED:
            yield f"how many {plural} are there?", str(counts[word])


def _presence(shapes: Scene) -> Candidates:
    present = {(shape.color, shape.kind) for shape in shapes}
    for color, kind in product(COLORS, KINDS):
        yield f"is there a {color} {kind}?", "yes" if (color, kind) in present else "no"


def _position(shapes: Scene) -> Candidates:
    for shape in shapes:
        yield f"where is the {shape.color} {shape.kind}?", _PLACES[shape.row][shape.column]


def _neighbor(shapes: Scene) -> Candidates:
    for anchor, other in permutations(shapes, 2):
        if side := _NEIGHBORS.get((other.row - anchor.row, other.column - anchor.column)):
            question = f"what color is the object just {side} the {anchor.color} {anchor.kind}?"
            yield question, other.color


def _same_kind(shapes: Scene) -> Candidates:
    for anchor in _alone_of_color(shapes):
        match [other for other in shapes if other.kind == anchor.kind and other is not anchor]:
            case [other]:
                question = (
                    f"what color is the object with the same shape as the {anchor.color} one?"
                )
                yield question, other.color


# The question type, how its questions are made, and how many of them an image gets at most.
_FAMILIES: tuple[tuple[str, Callable[[Scene], Candidates], int], ...] = (
    ("color", _color, 2),
    ("shape", _kind, 1),
    ("count", _count, 1),
    ("yes/no", _presence, 2),
    ("position", _position, 1),
    ("relational", _neighbor, 2),
    ("relational", _same_kind, 2),
)


def _examples(split: str) -> Iterator[Example]:
    chance = random.Random(split)
    asked: Counter[tuple[str, str]] = Counter()
    origin = f"shapes, {split} question"
    number = 0
    for index in range(IMAGE_COUNTS[split]):
        name = f"{split}{index:04d}"
        shapes = scene(name)
        for question_type, candidates, most in _FAMILIES:
            options = list(candidates(shapes))
            chance.shuffle(options)
            # The pairs seen least so far go first, so a question gives away little of its answer.
            for question, answer in sorted(options, key=asked.__getitem__)[:most]:
                asked[question, answer] += 1
                number += 1
                yield Example(
                    question,
                    name,
                    (answer,),
                    question_type=question_type,
                    origin=origin,
                    position=number,
                )


def _outline(kind: str) -> list[tuple[float, float]]:
    """Corners within a square from -1 to 1."""
    match kind:
        case "circle":
            return [(math.cos(i * math.tau / 48), math.sin(i * math.tau / 48)) for i in range(48)]
        case "square":
            return [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)]
        case "triangle":
            return [(0, -1), (1, 0.9), (-1, 0.9)]
        case _:
            arm = [complex(1, -0.35), complex(1, 0.35), complex(0.35, 0.35)]
            corners = [corner * 1j**turn for turn in range(4) for corner in arm]
            return [(corner.real, corner.imag) for corner in corners]


class _Drawings:
    """Each picture is drawn from its name when it is needed."""

    def get(self, image_name: str) -> bytes:
        from PIL import Image, ImageDraw

        split = image_name.rstrip("0123456789")
        if not 0 <= int(image_name.removeprefix(split) or -1) < IMAGE_COUNTS.get(split, 0):
            raise VqaError(f"shapes has no image {image_name!r}.")
        scale = _SUPERSAMPLING
        picture = Image.new("RGB", (SIDE * scale, SIDE * scale), _BACKGROUND)
        for shape in scene(image_name):
            corners = [
                (scale * (shape.x + x * shape.radius), scale * (shape.y + y * shape.radius))
                for x, y in _outline(shape.kind)
            ]
            ImageDraw.Draw(picture).polygon(corners, fill=COLORS[shape.color])
        content = io.BytesIO()
        picture.reduce(scale).save(content, "PNG", compress_level=1)
        return content.getvalue()

    def check(self, examples: list[Example]) -> None:
        """None can be missing."""
