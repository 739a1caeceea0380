"""The model's side of a bulk run, for a model that answers about many pictures at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import batched
from typing import Any

from PIL import Image

from vqakit.answering import Model
from vqakit.answering.across_images import AcrossImages, Pixels
from vqakit.cores import usable_cores
from vqakit.errors import VqaError
from vqakit.evaluation.answerers import ImageAnswers, ImageWork, LocalAnswerer
from vqakit.evaluation.prediction import Prediction

_MOST_READERS = 8

type _Ready = tuple[ImageWork, Pixels | None]


def answerer_for(model: Model[Any]) -> LocalAnswerer:
    return MixingAnswerer(model) if isinstance(model, AcrossImages) else LocalAnswerer(model)


class MixingAnswerer(LocalAnswerer):
    """Pictures with choices, or with very many questions, go one by one."""

    _model: AcrossImages[Any]

    def answer[Key](
        self, prepare: Callable[[Key], ImageWork], keys: Sequence[Key]
    ) -> Iterator[tuple[Key, ImageAnswers]]:
        size = self._model.images_at_once
        with ThreadPoolExecutor(min(_MOST_READERS, usable_cores())) as readers:
            ready = readers.map(lambda key: self._ready(prepare(key)), keys, buffersize=2 * size)
            groups = map(self._answer_group, batched(ready, size, strict=False))
            yield from zip(keys, (answers for group in groups for answers in group), strict=True)

    def _ready(self, work: ImageWork) -> _Ready:
        work = self._decode(work)
        mixes = len(work.due) == 1 and not work.due[0].asking.choices
        if mixes and isinstance(work.picture, Image.Image):
            return work, self._model.pixels_of(work.picture)
        return work, None

    def _answer_group(self, group: Sequence[_Ready]) -> Iterator[ImageAnswers]:
        mixed = [(work, pixels) for work, pixels in group if pixels is not None]
        predictions = None
        if mixed:
            with suppress(VqaError):  # one by one, a bad question fails alone
                predictions = self._ask(*zip(*mixed, strict=True))
        for work, pixels in group:
            if pixels is None or predictions is None:
                yield self._answer(work)
            else:
                (batch,) = work.due
                yield ImageAnswers(work.known, [(batch, [next(predictions) for _ in batch.rows])])

    def _ask(self, works: Sequence[ImageWork], pictures: Sequence[Pixels]) -> Iterator[Prediction]:
        asking = works[0].due[0].asking  # without choices, it is the same for a whole run
        asked = [(n, text) for n, work in enumerate(works) for text in work.due[0].questions]
        answers = self._model.ask_across(pictures, asked, asking.top_k, asking.min_confidence)
        return (Prediction.of(answer, asking.convention) for answer in answers)
