"""How much the server takes on. A request is refused before its body is read, where it can be."""

import asyncio
from collections import deque
from contextlib import ExitStack

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vqakit.serving import limits
from vqakit.serving.refusal import Refusal, reply_to


class Admission:
    """Only a POST has a body or needs a model, so all else is answered however busy it is."""

    def __init__(self, app: ASGIApp, queue: int) -> None:
        self._app = app
        self._places, self._bytes = _Allowance(queue), _Allowance(limits.MAX_QUEUED_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        with ExitStack() as held:
            try:
                _check_size(int(request.headers.get("content-length", 0)))
                self._places.take(1, held)
                body = await self._read_body(receive, held)
            except Refusal as refusal:
                return await (await reply_to(request, refusal))(scope, receive, send)
            if body[-1]["type"] == "http.request":
                await self._answer_while_wanted(scope, body, receive, send)
        return None

    async def _read_body(self, receive: Receive, held: ExitStack) -> deque[Message]:
        body: deque[Message] = deque()
        size = 0
        while not body or body[-1].get("more_body"):
            try:  # a stalled upload would hold its place, and a shutdown, for ever
                body.append(await asyncio.wait_for(receive(), limits.MAX_SILENT_SECONDS))
            except TimeoutError:
                raise Refusal(408, "The upload stalled.", headers={"connection": "close"}) from None
            added = len(body[-1].get("body", b""))
            _check_size(size := size + added)
            self._bytes.take(added, held)
        return body

    async def _answer_while_wanted(
        self, scope: Scope, body: deque[Message], receive: Receive, send: Send
    ) -> None:
        """Otherwise an overloaded model would work only for clients that have timed out."""
        departure = asyncio.ensure_future(receive())

        async def replay() -> Message:
            return body.popleft() if body else await asyncio.shield(departure)

        answer = asyncio.ensure_future(self._app(scope, replay, send))
        try:
            await asyncio.wait([answer, departure], return_when=asyncio.FIRST_COMPLETED)
        finally:
            departure.cancel()
            answer.cancel()
        if answer.done():
            answer.result()


class _Allowance:
    def __init__(self, total: int) -> None:
        self._free = total

    def take(self, amount: int, until: ExitStack) -> None:
        if amount > self._free:
            raise Refusal(503, "The queue is full. Try again.", headers={"retry-after": "1"})
        self._free -= amount
        until.callback(self._give_back, amount)

    def _give_back(self, amount: int) -> None:
        self._free += amount


def _check_size(size: int) -> None:
    if size > limits.MAX_BODY_BYTES:
        raise Refusal(413, f"The request is over the limit of {limits.MAX_BODY_BYTES >> 20} MiB.")
