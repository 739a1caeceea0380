"""What runs in a Ray worker."""

import logging
import os
import pickle
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

import psutil
import pyarrow
import ray

from vqakit.cluster.mailbox import Mailbox
from vqakit.errors import VqaError
from vqakit.models.devices import resolve_device

_log = logging.getLogger(__name__)


class Started[Facts, Item, Result](NamedTuple):
    #: What the driver needs to know of the model. It should be the same for every worker.
    facts: Facts
    #: Gives a result for each item of a chunk, in order.
    work: Callable[[list[Item]], list[Result]]


class Orders(NamedTuple):
    #: Refers to a function from a device to `Started`.
    start: ray.ObjectRef[Any]
    device: str
    cores: int
    release: str


class Report(NamedTuple):
    facts: Any
    device: str
    resident_bytes: int


class Trial:
    def run(self, orders: Orders) -> Report | VqaError:
        """Start once, and tell how it went. Ray would bury a raised error in tracebacks."""
        try:
            facts, _work = _start(orders)
        except VqaError as error:
            return error
        return Report(facts, resolve_device(orders.device), psutil.Process().memory_info().rss)


class Worker:
    def __init__(self, orders: Orders, facts: object, mailbox: Mailbox) -> None:
        self._orders, self._facts, self._mailbox = orders, facts, mailbox
        # Started by its first chunk: Ray Data gives up on a worker that dies in here.
        self._started: Started[Any, Any, Any] | None = None

    def __call__(self, block: pyarrow.Table) -> pyarrow.Table:
        results = [pickle.dumps(self._work(number)) for number in block["number"].to_pylist()]
        return block.append_column("results", pyarrow.array(results, pyarrow.large_binary()))

    def _work(self, number: int) -> list[Any] | VqaError:
        try:
            chunk = self._mailbox.collect(number)
            if not self._started:
                self._started = _start(self._orders)
                if self._started.facts != self._facts:
                    _log.warning(
                        "This node's processor or copy of the model is not that of the others, so "
                        f"its results may differ: {self._started.facts}, not {self._facts}."
                    )
            return self._started.work(chunk)
        except VqaError as error:
            return error


def _start(orders: Orders) -> Started[Any, Any, Any]:
    if (release := version("vqakit")) != orders.release:
        raise VqaError(f"A node has vqakit {release}. Install {orders.release} on every node.")
    os.environ["OMP_NUM_THREADS"] = str(orders.cores)  # Ray keeps a value that it has inherited
    notes = logging.getLogger("vqakit")
    notes.handlers = [logging.StreamHandler()]  # which Ray passes on to the driver
    notes.setLevel(logging.INFO)
    started: Started[Any, Any, Any] = ray.get(orders.start)(resolve_device(orders.device))
    return started
