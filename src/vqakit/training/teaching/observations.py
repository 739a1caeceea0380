"""What the engine makes of the table's images and questions, through the feature cache."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import batched, groupby

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vqakit.answering import Model
from vqakit.models.blip.checkpoint import Checkpoint
from vqakit.models.blip.model import open_reader
from vqakit.models.blip.reading import Reader, pixels_of
from vqakit.models.taught.lesson import HINTS, Evidence, Floats, Scored
from vqakit.models.taught.model import evidence_of
from vqakit.storage import content_key
from vqakit.training.extraction import Extractor, Recipe
from vqakit.training.feature_cache import cached, cached_features
from vqakit.training.teaching.table import Rows, Table

#: An image's number, and a question about it.
type Asked = tuple[int, str]


@dataclass(frozen=True)
class Eyes:
    """The base model's engine, opened when it is first needed."""

    checkpoint: Checkpoint
    device: str
    precision: str

    def prepare(self, picture: Image.Image) -> NDArray[np.uint8]:
        return pixels_of(picture, self.checkpoint.sizes.image_side)

    def encode(self, pixels: NDArray[np.uint8]) -> NDArray[np.float16]:
        """Prepared pictures to their tokens, each with its attention bias last: (B, T, D + 1)."""
        engine, seen = self.reader.engine, []
        for picture in pixels:
            bias, tokens = map(engine.to_numpy, engine.see(picture)[1:])
            seen.append(np.column_stack([tokens[0], bias.ravel()]).astype(np.float16))
        return np.stack(seen)

    @cached_property
    def reader(self) -> Reader:
        return open_reader(self.checkpoint, self.device, self.precision)

    def extractor(self) -> Extractor:
        checkpoint, side = self.checkpoint, self.reader.sizes.image_side
        identity = f"{checkpoint.identity}, {self.reader.engine.fingerprint}"
        shape = self.encode(self.prepare(Image.new("RGB", (side, side)))[None]).shape[1:]
        make = partial(_extractor, checkpoint.revision, self.device, self.precision)
        return Extractor(
            identity,
            shape,
            np.float16,
            side,
            self.prepare,
            self.encode,
            device=self.device,
            recipe=Recipe(make, checkpoint.name),
        )


def _extractor(revision: str | None, device: str, precision: str, name: str) -> Extractor:
    return Eyes(Checkpoint(name, revision), device, precision).extractor()


class Pictures:
    """The table's images as tokens."""

    def __init__(self, table: Table, eyes: Eyes, *, ray: bool = False) -> None:
        extractor, images = eyes.extractor(), [(table.dataset, n) for n in table.image_names]
        self.identity = extractor.identity
        self._cached = cached_features(extractor, images, ray=ray)
        self.keys, self.fingerprint = self._cached.keys, self._cached.fingerprint

    def read(self, images: Rows) -> tuple[NDArray[np.float16], NDArray[np.float16]]:
        """The attention bias (B, 1, 1, T) and the tokens (B, T, D)."""
        stored = self._cached.read(images)
        return stored[:, None, None, :, -1].copy(), stored[..., :-1].copy()


class Observations:
    """Some questions as a reader read them, numbered in the order given.

    `adapter` tells the reader from the base model's.
    """

    def __init__(
        self, pictures: Pictures, reader: Reader, asked: Sequence[Asked], adapter: str = ""
    ) -> None:
        sizes, hints = reader.sizes, min(HINTS, reader.sizes.vocabulary)
        layout = np.dtype(
            [
                ("states", np.float16, 3 * sizes.text_width),
                ("hint_tokens", np.int32, hints),
                ("hint_lifts", np.float32, hints),
                ("class_token", np.float16, sizes.vision_width),
                ("answer", "U100"),
                ("score", np.float32),
            ]
        )
        order = sorted(range(len(asked)), key=lambda place: asked[place][0])
        by_image = [asked[place] for place in order]
        keys = [content_key(pictures.keys[n], text.encode()).encode() for n, text in by_image]
        encode = partial(_observe, pictures, reader, layout)
        identity = f"{pictures.identity} {adapter}"
        self._cached = cached("questions", identity, layout, keys, by_image, encode)
        self._places = np.argsort(order)

    def __len__(self) -> int:
        return len(self._places)

    def evidence(self, rows: Rows) -> Evidence:
        found = self._read(rows)
        states = found["states"].astype(np.float32)
        return Evidence(states, found["hint_tokens"], found["hint_lifts"])

    def class_tokens(self, rows: Rows) -> Floats:
        """Of each row's image."""
        return self._read(rows)["class_token"].astype(np.float32)

    def answers(self, rows: Rows) -> list[Scored]:
        """The reader's own best."""
        found = self._read(rows)
        return list(zip(found["answer"].tolist(), found["score"].tolist(), strict=True))

    def _read(self, rows: Rows) -> NDArray[np.void]:
        return self._cached.read(self._places[rows])


def _observe(
    pictures: Pictures, reader: Reader, layout: np.dtype[np.void], asked: list[Asked]
) -> Generator[NDArray[np.void]]:
    for image, its in groupby(asked, key=lambda item: item[0]):
        bias, tokens = pictures.read(np.array([image]))
        seen = reader.remember(None, *map(reader.engine.from_numpy, (bias, tokens)))
        for questions in batched((text for _, text in its), Model.batch_size, strict=False):
            reading = reader.read(seen, questions)
            found = np.zeros(len(questions), layout)
            for name, values in evidence_of(reading)._asdict().items():
                found[name] = values
            found["class_token"] = tokens[0, 0]
            best = (answers[0] for answers in reading.best_answers(1))
            found["answer"], found["score"] = zip(*best, strict=True)
            yield found
