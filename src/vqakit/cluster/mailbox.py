"""How chunks of work get from this process to the workers.

Ray Data wants all its input at the start, or on a disk that workers can read. So its input is only
the chunks' numbers, and a worker collects its chunk here, where it stays until it is answered.
"""

import asyncio
from collections import Counter, defaultdict
from typing import Any

import ray

from vqakit.errors import VqaError

#: Each worker may be waiting for a chunk, and posting one must still get through.
_CALLS_AT_ONCE = 1_000_000
#: Or a picture that crashes its worker would be tried for ever.
_MOST_TRIES = 5


class _Mailbox:
    def __init__(self) -> None:
        self._chunks: defaultdict[int, asyncio.Future[Any]] = defaultdict(asyncio.Future)
        self._tries = Counter[int]()

    async def post(self, number: int, wrapped: Any) -> None:
        self._chunks[number].set_result(wrapped)

    async def collect(self, number: int) -> Any:
        self._tries[number] += 1
        return await asyncio.shield(self._chunks[number]), self._tries[number]

    async def discard(self, number: int) -> None:
        del self._chunks[number], self._tries[number]


class Mailbox:
    """It lives on this process's node, so it outlasts the loss of any other."""

    def __init__(self) -> None:
        here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        remote: Any = ray.remote(_Mailbox)
        options = {"num_cpus": 0, "label_selector": here, "max_concurrency": _CALLS_AT_ONCE}
        self._actor = remote.options(**options).remote()

    def post(self, number: int, chunk: object) -> None:
        self._actor.post.remote(number, [ray.put(chunk)])  # in a list, only the reference travels

    def collect(self, number: int) -> Any:
        (reference,), tries = ray.get(self._actor.collect.remote(number))
        if tries > _MOST_TRIES:
            raise VqaError(
                f"{_MOST_TRIES} workers in a row died on the same pictures, perhaps for lack of "
                "memory. What is finished is kept: put that right and run the command again."
            )
        return ray.get(reference)

    def discard(self, number: int) -> None:
        self._actor.discard.remote(number)

    def close(self) -> None:
        ray.kill(self._actor)
