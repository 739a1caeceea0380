"""One model's queue. Questions that wait on the same picture are answered together."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vqakit.answering import Answer, Model, Seen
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
        self._waiting: list[_Request] = []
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
            self._waiting.append(request)
        self._thread.submit(self._do_round)
        try:
            return await asyncio.wrap_future(request.reply)
        finally:  # the client may have left
            self._take(lambda each: each is request)

    def _do_round(self) -> None:
        """Serve all who ask about a remembered picture, then the first with a new one.

        In order of arrival, many clients would push each other's pictures out of the cache between
        one question and the next. This way few pictures are in use at once, and nobody starves.
        """
        with self._lock:
            waiting = self._waiting.copy()
        new = [each for each in waiting if not self._model.remembers(each.key)]
        for request in [each for each in waiting if each not in new] + new[:1]:
            if not request.reply.done():
                self._serve(request.image, request.key)

    def _serve(self, image: bytes | str, key: str) -> None:
        try:
            seen = self._model.see(image)
        except Exception as error:
            for request in self._start(key):
                request.reply.set_exception(error)
            return
        requests = self._start(key)  # seeing is the slow part, so they could join until now
        for options in dict.fromkeys(request.options for request in requests):
            self._answer(seen, [request for request in requests if request.options == options])

    def _start(self, key: str) -> list[_Request]:
        taken = self._take(lambda request: request.key == key)
        return [request for request in taken if request.reply.set_running_or_notify_cancel()]

    def _take(self, is_wanted: Callable[[_Request], bool]) -> list[_Request]:
        with self._lock:
            taken = list(filter(is_wanted, self._waiting))
            self._waiting = [request for request in self._waiting if request not in taken]
        return taken

    def _answer(self, seen: Seen[Any], requests: list[_Request]) -> None:
        questions = [question for request in requests for question in request.questions]
        try:
            answers = iter(self._model.ask(seen, questions, **requests[0].options._asdict()))
            replies = [
                self._reply(seen, [next(answers) for _ in request.questions], request.explain)
                for request in requests
            ]
        except Exception as error:
            if len(requests) == 1:
                requests[0].reply.set_exception(error)
            else:  # one client's bad question must not cost the others their answers
                for request in requests:
                    self._answer(seen, [request])
        else:
            for request, reply in zip(requests, replies, strict=True):
                request.reply.set_result(reply)

    def _reply(self, seen: Seen[Any], answers: list[Answer], explain: bool) -> Reply:
        if not explain:
            return Reply(answers)
        try:
            explanations = [self._model.explain_answer(seen, answer) for answer in answers]
        except VqaError as error:
            return Reply(answers, why_no_heat_maps=str(error))
        return Reply(answers, [explanation.heat_maps for explanation in explanations])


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
