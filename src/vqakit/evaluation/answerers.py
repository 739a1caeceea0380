"""The model's side of a bulk run: pictures and questions in, predictions out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

from vqakit.answering import Model
from vqakit.cores import usable_cores
from vqakit.errors import VqaError
from vqakit.evaluation.asking import Asking
from vqakit.evaluation.prediction import Prediction
from vqakit.images import ImageSource, read_image

_PICTURES_AHEAD = 4
_CORES_PER_READER = 4  # one reader cannot keep up with a GPU


class Batch(NamedTuple):
    """Questions that are asked, and journalled, together: a resumed run rounds the same way."""

    key: str
    rows: tuple[int, ...]
    questions: list[str]
    asking: Asking


class ImageWork(NamedTuple):
    name: str
    #: Those that the journal has, and those that must be asked.
    known: Sequence[Batch] = ()
    due: Sequence[Batch] = ()
    picture: ImageSource | None = None
    error: str | None = None


class ImageAnswers(NamedTuple):
    """With an `error`, none of the image's questions has an answer."""

    known: Sequence[Batch] = ()
    asked: Iterable[tuple[Batch, list[Prediction]]] = ()
    error: str | None = None


class ModelFacts(NamedTuple):
    fingerprint: str
    reads_pixels: bool


class Answerer(Protocol):
    facts: ModelFacts

    def answer[Key](
        self, prepare: Callable[[Key], ImageWork], keys: Sequence[Key]
    ) -> Iterator[tuple[Key, ImageAnswers]]:
        """Each key once, in any order."""


class LocalAnswerer:
    """Other threads read and decode the next pictures while the model works."""

    def __init__(self, model: Model[Any]) -> None:
        self._model = model.for_scoring()
        self.facts = ModelFacts(self._model.fingerprint, self._model.reads_pixels)

    def answer[Key](
        self, prepare: Callable[[Key], ImageWork], keys: Sequence[Key]
    ) -> Iterator[tuple[Key, ImageAnswers]]:
        count = max(1, usable_cores() // _CORES_PER_READER)
        ahead = max(_PICTURES_AHEAD, 2 * count)
        with ThreadPoolExecutor(count) as readers:
            ready = readers.map(lambda key: self._decode(prepare(key)), keys, buffersize=ahead)
            yield from zip(keys, map(self._answer, ready), strict=True)

    def _decode(self, work: ImageWork) -> ImageWork:
        if work.picture is None or not self._model.reads_pixels:
            return work
        try:
            picture = read_image(work.picture, side=self._model.image_side, name=work.name)
        except VqaError as error:
            return ImageWork(work.name, error=str(error))
        return work._replace(picture=picture)

    def _answer(self, work: ImageWork) -> ImageAnswers:
        if work.picture is None:
            return ImageAnswers(work.known, error=work.error)
        try:
            seen = self._model.see(work.picture)
        except VqaError as error:
            return ImageAnswers(error=str(error))
        # Lazily, so that each batch is in the journal before the next is asked.
        asked = ((b, b.asking.ask(self._model, seen, b.questions)) for b in work.due)
        return ImageAnswers(work.known, asked)
