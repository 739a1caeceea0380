"""One model's queue. Questions that wait at the same time are answered together."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vqakit.answering import Answer, Model, Seen
from vqakit.answering.across_images import AcrossSeen
from vqakit.answering.limits import check_options, check_question, distinct_choices
from vqakit.errors import VqaError
from vqakit.serving.limits import MAX_CHOICE_WORK, MAX_CHOICES
from vqakit.serving.upload import Upload, in_picture_thread


class Reply(NamedTuple):
    answers: list[Answer]
    #: If they were asked for: each answer's, or else why the model has none.
    heat_maps: Sequence[NDArray[np.float32]] = ()
    why_no_heat_maps: str = ""


class _Options(NamedTuple):
    top_k: int
    choices: tuple[str, ...] | None
    min_confidence: float


@dataclass(frozen=True, eq=False)
class _Request:
    image: bytes | str
    key: str
    questions: Sequence[str]
    options: _Options
    explain: bool
    reply: Future[Reply] = field(default_factory=Future)


class Batcher:
    """Nothing is held back to fill a batch: requests gather only while the model is busy."""

    def __init__(self, model: Model[Any]) -> None:
        self._model = model
        self._thread = ThreadPoolExecutor(1, "vqakit-model")
        self._waiting: tuple[_Request, ...] = ()
        self._lock = threading.Lock()

    async def ask(
        self,
        upload: Upload,
        questions: Sequence[str],
        *,
        top_k: int = 1,
        choices: Sequence[str] = (),
        min_confidence: float = 0.0,
        explain: bool = False,
    ) -> Reply:
        """As `Model.ask`. What can be refused without the model does not wait for it."""
        for question in questions:
            check_question(question)
        check_options(top_k, min_confidence)
        options = _Options(top_k, _checked_choices(choices, len(questions)), min_confidence)
        key = await in_picture_thread(upload.checked_key)
        if self._model.reads_pixels:
            request = _Request(upload.content, key, questions, options, explain)
        else:  # it opens no file, but looks the name up among its features
            request = _Request(upload.name, upload.name, questions, options, explain)
        with self._lock:
            self._waiting += (request,)
        self._thread.submit(self._do_round)
        try:
            return await asyncio.wrap_future(request.reply)
        finally:  # the client may have left
            self._take(lambda each: each is request)

    def _do_round(self) -> None:
        """See one new picture, and answer all who ask about that or a remembered one.

        In order of arrival, many clients would push each other's pictures out of the cache between
        one question and the next. This way few pictures are in use at once, and nobody starves.
        """
        seen: dict[str, Seen[Any]] = {}
        if new := self._recall(seen):
            self._see(new[0], seen)
            self._recall(seen)  # seeing is the slow part, so more have come
        batches = defaultdict(list)
        for request in self._take(lambda request: request.key in seen):
            mixes = isinstance(self._model, AcrossSeen) and not request.options.choices
            batches[request.options, None if mixes else request.key].append(request)
        for batch in batches.values():
            if wanted := _still_wanted(batch):
                self._answer(wanted, seen)

    def _recall(self, seen: dict[str, Seen[Any]]) -> list[_Request]:
        """Add the remembered pictures that requests wait on. Gives the other requests."""
        waiting = self._waiting
        for request in waiting:
            if request.key not in seen and self._model.remembers(request.key):
                self._see(request, seen)
        return [request for request in waiting if request.key not in seen]

    def _see(self, request: _Request, seen: dict[str, Seen[Any]]) -> None:
        try:
            seen[request.key] = self._model.see(request.image)
        except Exception as error:
            for failed in _still_wanted(self._take(lambda each: each.key == request.key)):
                failed.reply.set_exception(error)

    def _take(self, is_wanted: Callable[[_Request], bool]) -> list[_Request]:
        with self._lock:
            taken = list(filter(is_wanted, self._waiting))
            self._waiting = tuple(request for request in self._waiting if request not in taken)
        return taken

    def _answer(self, requests: list[_Request], seen: dict[str, Seen[Any]]) -> None:
        try:
            answers = iter(self._ask(requests, seen))
            replies = [
                self._reply(
                    seen[each.key], list(islice(answers, len(each.questions))), each.explain
                )
                for each in requests
            ]
        except Exception as error:
            if len(requests) == 1:
                requests[0].reply.set_exception(error)
            else:  # one client's bad question must not cost the others their answers
                for request in requests:
                    self._answer([request], seen)
        else:
            for request, reply in zip(requests, replies, strict=True):
                request.reply.set_result(reply)

    def _ask(self, requests: list[_Request], seen: dict[str, Seen[Any]]) -> list[Answer]:
        keys, options = list(dict.fromkeys(each.key for each in requests)), requests[0].options
        asked = [(keys.index(each.key), text) for each in requests for text in each.questions]
        if len(keys) == 1:
            return self._model.ask(seen[keys[0]], [text for _, text in asked], **options._asdict())
        assert isinstance(self._model, AcrossSeen)
        pictures = [seen[key] for key in keys]
        return self._model.ask_across(pictures, asked, options.top_k, options.min_confidence)

    def _reply(self, seen: Seen[Any], answers: list[Answer], explain: bool) -> Reply:
        if not explain:
            return Reply(answers)
        try:
            explanations = [self._model.explain_answer(seen, answer) for answer in answers]
        except VqaError as error:
            return Reply(answers, why_no_heat_maps=str(error))
        return Reply(answers, [explanation.heat_maps for explanation in explanations])


def _still_wanted(requests: list[_Request]) -> list[_Request]:
    """Those whose clients have not left. From now on they cannot be cancelled."""
    return [request for request in requests if request.reply.set_running_or_notify_cancel()]


def _checked_choices(choices: Sequence[str], questions: int) -> tuple[str, ...] | None:
    if not choices:
        return None
    if len(choices) > MAX_CHOICES:
        raise VqaError(f"Give at most {MAX_CHOICES:,} choices.")
    distinct = distinct_choices(choices)
    if (work := questions * sum(map(len, distinct))) > MAX_CHOICE_WORK:
        raise VqaError(
            f"The questions times the characters in all choices come to {work:,}; "
            f"the limit is {MAX_CHOICE_WORK:,}. Ask fewer at a time."
        )
    return tuple(distinct)
