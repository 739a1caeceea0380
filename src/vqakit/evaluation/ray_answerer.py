"""The model's side of a bulk run, on Ray: each worker is a `LocalAnswerer`."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from vqakit.cluster.parcel import Parcel
from vqakit.cluster.pool import Pool
from vqakit.cluster.worker import Started
from vqakit.evaluation.answerers import ImageAnswers, ImageWork, LocalAnswerer, ModelFacts
from vqakit.evaluation.arguments import PathLike
from vqakit.models import load


class RayAnswerer:
    """This process loads no model, so it needs neither the workers' memory nor their GPU."""

    def __init__(self, model: PathLike, device: str, precision: str) -> None:
        self._pool = Pool(partial(_start, Parcel(os.fspath(model)), precision), device)
        self.facts = self._pool.facts

    def answer[Key](
        self, prepare: Callable[[Key], ImageWork], keys: Sequence[Key]
    ) -> Iterator[tuple[Key, ImageAnswers]]:
        return self._pool.map(prepare, keys)


def _start(
    model: Parcel, precision: str, device: str
) -> Started[ModelFacts, ImageWork, ImageAnswers]:
    answerer = LocalAnswerer(load(model.open(), device, precision))

    def work(chunk: list[ImageWork]) -> list[ImageAnswers]:
        found = answerer.answer(lambda image: image, chunk)
        return [answers._replace(asked=list(answers.asked)) for _, answers in found]

    return Started(answerer.facts, work)
