"""Answer a data set image by image, and hand the answers back in its own order."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, replace
from importlib.metadata import version
from itertools import batched

import msgspec

from vqakit.data import Dataset
from vqakit.errors import VqaError
from vqakit.evaluation.answerers import Answerer, Batch, ImageAnswers, ImageWork
from vqakit.evaluation.asking import Asking
from vqakit.evaluation.journal import Journal
from vqakit.evaluation.prediction import Prediction
from vqakit.images import ImageSource, image_content, image_key
from vqakit.progress import progress
from vqakit.storage import content_key

_QUESTIONS_PER_ENTRY = 64  # the most that a kill can cost

_log = logging.getLogger(__name__)


class BulkRun:
    """Iterate to get a `Prediction` for each example. Each image is encoded once."""

    def __init__(
        self, dataset: Dataset, answerer: Answerer, asking: Asking, journal: Journal | None
    ) -> None:
        self._dataset, self._answerer = dataset, answerer
        self._asking, self._journal = asking, journal
        settings = [version("vqakit"), answerer.facts.fingerprint, *astuple(asking)]
        self._settings = content_key(json.dumps(settings).encode())
        #: How many questions the journal has answered, and how many have no answer.
        self.resumed = self.failed = 0

    def __iter__(self) -> Iterator[Prediction]:
        rows_by_image = defaultdict(list)
        for row, example in enumerate(self._dataset):
            rows_by_image[example.image_name].append(row)
        # In shuffled data most answers wait for an earlier row, so they wait packed.
        waiting: dict[int, bytes] = {}
        unpack = msgspec.msgpack.Decoder(Prediction).decode
        next_row = 0
        with progress("Questions", len(self._dataset)) as advance:
            for rows, answers in self._answerer.answer(self._prepare, [*rows_by_image.values()]):
                for row, prediction in self._record(rows, answers):
                    self.failed += prediction.error is not None
                    advance(1)
                    waiting[row] = msgspec.msgpack.encode(prediction)
                    while next_row in waiting:
                        yield unpack(waiting.pop(next_row))
                        next_row += 1

    def _prepare(self, rows: list[int]) -> ImageWork:
        """All that needs no model. Several threads may run it at once."""
        name = self._dataset[rows[0]].image_name
        picture: ImageSource = name
        identity = name
        if self._answerer.facts.reads_pixels:
            try:
                picture = image_content(self._dataset.image(name))
            except VqaError as error:
                return ImageWork(name, error=str(error))
            identity = image_key(picture)
        known: list[Batch] = []
        due: list[Batch] = []
        for batch in self._batches(rows, identity):
            (known if self._journal and batch.key in self._journal else due).append(batch)
        return ImageWork(name, known, due, picture if due else None)

    def _batches(self, rows: list[int], image: str) -> list[Batch]:
        rows_by_choices = defaultdict(list)
        for row in rows:
            rows_by_choices[self._dataset[row].choices].append(row)
        batches = []
        for choices, alike in rows_by_choices.items():
            asking = replace(self._asking, choices=choices) if choices else self._asking
            for some in batched(alike, _QUESTIONS_PER_ENTRY, strict=False):
                questions = [self._dataset[row].question for row in some]
                key = content_key(json.dumps([self._settings, image, questions, choices]).encode())
                batches.append(Batch(key, some, questions, asking))
        return batches

    def _record(self, rows: list[int], answers: ImageAnswers) -> Iterator[tuple[int, Prediction]]:
        if (fault := answers.error) is not None:
            self._warn(rows[0], fault)
            # A file's name need not be valid Unicode, and a packed answer must be.
            failure = Prediction(error=fault.encode(errors="backslashreplace").decode())
            yield from ((row, failure) for row in rows)
            return
        for batch in answers.known:
            assert self._journal
            self.resumed += len(batch.rows)
            yield from zip(batch.rows, self._journal[batch.key], strict=True)
        for batch, predictions in answers.asked:
            if self._journal and all(found.error is None for found in predictions):
                self._journal.add(batch.key, predictions)
            for row, prediction in zip(batch.rows, predictions, strict=True):
                if prediction.error is not None:
                    self._warn(row, prediction.error)
                yield row, prediction

    def _warn(self, row: int, fault: str) -> None:
        _log.warning("%s: %s", self._dataset[row].place, fault)
