"""The report's photos, each with its questions, the true answers and every model's."""

import base64
import io
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate, takewhile
from typing import NamedTuple

from vqakit.cores import usable_cores
from vqakit.data import Dataset, question_type
from vqakit.errors import VqaError
from vqakit.images import read_image
from vqakit.metrics.summary import Graded
from vqakit.report.confusions import confusion_of

# Beyond these the page would be too heavy to open or to send, so it shows a sample.
MOST_PHOTOS = 1_000
MOST_QUESTIONS = 10_000
_THUMBNAIL_SIDE = 320


class Reply(NamedTuple):
    text: str
    confidence: float | None
    score: float
    confusion: tuple[str, str] | None

    @property
    def outcome(self) -> str:
        if not self.text:
            return "unanswered"
        return {1.0: "right", 0.0: "wrong"}.get(self.score, "partly")


class Entry(NamedTuple):
    question: str
    question_type: str
    #: Each distinct human answer, and how many people gave it.
    truths: list[tuple[str, int]]
    #: One for each model; None where its file leaves the question out.
    replies: list[Reply | None]


class Photo(NamedTuple):
    name: str
    #: A data address. None if the picture is missing or unreadable: scoring needs none.
    thumbnail: str | None
    entries: list[Entry]


class Gallery(NamedTuple):
    photos: list[Photo]
    is_sample: bool


def gallery(dataset: Dataset, models: Sequence[Graded]) -> Gallery:
    indices = [{row: index for index, row in enumerate(graded.rows)} for graded in models]
    rows = sorted(set().union(*indices))
    rows_by_image = _sample(dataset, rows)

    def reply(graded: Graded, index: int | None) -> Reply | None:
        if index is None:
            return None
        confusion = confusion_of(graded, index, dataset.convention)
        score = float(graded.headline[index])
        return Reply(graded.answers[index], graded.confidences[index], score, confusion)

    def entry(row: int) -> Entry:
        example = dataset[row]
        truths = Counter(example.answers).most_common()
        replies = [reply(one, found.get(row)) for one, found in zip(models, indices, strict=True)]
        return Entry(example.question, question_type(example), truths, replies)

    with ThreadPoolExecutor(usable_cores()) as pool:
        thumbnails = pool.map(partial(_thumbnail, dataset), rows_by_image)
        photos = [
            Photo(name, thumbnail, list(map(entry, shown)))
            for (name, shown), thumbnail in zip(rows_by_image.items(), thumbnails, strict=True)
        ]
    return Gallery(photos, is_sample=sum(map(len, rows_by_image.values())) < len(rows))


def _sample(dataset: Dataset, rows: list[int]) -> dict[str, list[int]]:
    """The rows of all the images, or of a random few, in the data's order."""
    rows_by_image = defaultdict(list)
    for row in rows:
        rows_by_image[dataset[row].image_name].append(row)
    names = random.Random(0).sample(list(rows_by_image), min(MOST_PHOTOS, len(rows_by_image)))
    totals = accumulate(len(rows_by_image[name]) for name in names)
    fitting = len(list(takewhile(lambda total: total <= MOST_QUESTIONS, totals)))
    chosen = set(names[: max(1, fitting)])
    return {name: own[:MOST_QUESTIONS] for name, own in rows_by_image.items() if name in chosen}


def _thumbnail(dataset: Dataset, name: str) -> str | None:
    try:
        picture = read_image(dataset.image(name), side=_THUMBNAIL_SIDE // 2)
    except VqaError:
        return None
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=70, optimize=True)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
