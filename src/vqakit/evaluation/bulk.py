"""Answer a data set image by image, and hand the answers back in its own order."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from importlib.metadata import version
from itertools import batched
from typing import Any, NamedTuple

import msgspec

from vqakit.answering import Model
from vqakit.data import Dataset
from vqakit.errors import VqaError
from vqakit.evaluation.asking import Asking
from vqakit.evaluation.journal import Journal
from vqakit.evaluation.prediction import Prediction
from vqakit.images import ImageSource, image_content, image_key, read_image
from vqakit.progress import progress
from vqakit.storage import content_key

_PICTURES_AHEAD = 4
_QUESTIONS_PER_ENTRY = 64  # the most that a kill can cost

_log = logging.getLogger(__name__)


class _Batch(NamedTuple):
    """Questions that are asked, and journalled, together: a resumed run rounds the same way."""

    key: str
    rows: tuple[int, ...]
    questions: list[str]
    asking: Asking


class _ImageWork(NamedTuple):
    rows: list[int]
    batches: Sequence[_Batch] = ()
    #: None where the journal has every batch, so that nothing needs to be seen.
    picture: ImageSource | None = None
    error: str | None = None


class BulkRun:
    """Iterate to get a `Prediction` for each example. Each image is encoded once."""

    def __init__(
        self, dataset: Dataset, model: Model[Any], asking: Asking, journal: Journal | None
    ) -> None:
        self._dataset, self._model, self._asking, self._journal = dataset, model, asking, journal
        settings = [version("vqakit"), model.fingerprint, *astuple(asking)]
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
        with ThreadPoolExecutor(1) as reader, progress("Questions", len(self._dataset)) as advance:
            images = reader.map(self._prepare, rows_by_image.values(), buffersize=_PICTURES_AHEAD)
            for work in images:
                for row, prediction in self._answer_image(work):
                    self.failed += prediction.error is not None
                    advance(1)
                    waiting[row] = msgspec.msgpack.encode(prediction)
                    while next_row in waiting:
                        yield unpack(waiting.pop(next_row))
                        next_row += 1

    def _prepare(self, rows: list[int]) -> _ImageWork:
        """All that needs no model. Runs in the reading thread."""
        name = self._dataset[rows[0]].image_name
        if not self._model.reads_pixels:
            return _ImageWork(rows, self._batches(rows, name), name)
        try:
            content = image_content(self._dataset.image(name))
            batches = self._batches(rows, image_key(content))
            if self._journal and all(batch.key in self._journal for batch in batches):
                return _ImageWork(rows, batches)
            picture = read_image(content, side=self._model.image_side, name=name)
        except VqaError as error:
            return _ImageWork(rows, error=str(error))
        return _ImageWork(rows, batches, picture)

    def _batches(self, rows: list[int], image: str) -> list[_Batch]:
        rows_by_choices = defaultdict(list)
        for row in rows:
            rows_by_choices[self._dataset[row].choices].append(row)
        batches = []
        for choices, alike in rows_by_choices.items():
            asking = replace(self._asking, choices=choices) if choices else self._asking
            for some in batched(alike, _QUESTIONS_PER_ENTRY, strict=False):
                questions = [self._dataset[row].question for row in some]
                key = content_key(json.dumps([self._settings, image, questions, choices]).encode())
                batches.append(_Batch(key, some, questions, asking))
        return batches

    def _answer_image(self, work: _ImageWork) -> Iterator[tuple[int, Prediction]]:
        seen, fault = None, work.error
        try:
            if work.picture is not None:
                seen = self._model.see(work.picture)
        except VqaError as error:
            fault = str(error)
        if fault is not None:
            self._warn(work.rows[0], fault)
            # A file's name need not be valid Unicode, and a packed answer must be.
            failure = Prediction(error=fault.encode(errors="backslashreplace").decode())
            yield from ((row, failure) for row in work.rows)
            return
        for batch in work.batches:
            if self._journal and batch.key in self._journal:
                predictions = self._journal[batch.key]
                self.resumed += len(predictions)
            else:
                assert seen is not None
                predictions = batch.asking.ask(self._model, seen, batch.questions)
                if self._journal and all(found.error is None for found in predictions):
                    self._journal.add(batch.key, predictions)
            for row, prediction in zip(batch.rows, predictions, strict=True):
                if prediction.error is not None:
                    self._warn(row, prediction.error)
                yield row, prediction

    def _warn(self, row: int, fault: str) -> None:
        _log.warning("%s: %s", self._dataset[row].place, fault)
