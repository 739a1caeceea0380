"""Mapping over a stream of items with Ray Data, on workers that each load a model once."""

import logging
import pickle
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from importlib.metadata import version
from itertools import islice
from typing import Any

import ray
import ray.data

from vqakit.cluster.mailbox import Mailbox
from vqakit.cluster.planning import chunks, lay_out
from vqakit.cluster.worker import Orders, Started, Trial, Worker
from vqakit.errors import VqaError

#: Beyond the loaded model: for pictures, activations and the cache of seen images.
_WORKING_BYTES = 1 << 30
#: Ray Data queues two for a worker. With more posted, a dead worker's two hold nothing up.
_CHUNKS_POSTED_PER_WORKER = 4

_log = logging.getLogger(__name__)


class Pool[Facts, Item, Result]:
    """`start` is called in each worker, with the device to use. Ray must be connected."""

    def __init__(self, start: Callable[[str], Started[Facts, Item, Result]], device: str) -> None:
        if device not in {"auto", "cpu", "cuda"}:
            raise VqaError(f"With --ray the device is auto, cpu or cuda, not {device!r}.")
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        working = [node for node in nodes if node.get("CPU", 0) >= 1]
        gpu = device != "cpu" and any(node.get("GPU", 0) >= 1 for node in working)
        if not working or (device == "cuda" and not gpu):
            raise VqaError(f"The Ray cluster has no node with a {'GPU' if working else 'CPU'}.")
        # One worker goes first: it meets any fault alone, and shows how much memory each needs.
        orders = Orders(ray.put(start), device if gpu else "cpu", 1, version("vqakit"))
        remote: Any = ray.remote(Trial)
        trial = remote.options(num_cpus=1, num_gpus=int(gpu)).remote()
        self._mailbox = Mailbox()
        try:
            report = _unless_error(ray.get(trial.run.remote(orders)))
        finally:
            ray.kill(trial)
        self.facts: Facts = report.facts
        needed = report.resident_bytes + _WORKING_BYTES
        self._layout = lay_out(working, needed, gpu=report.device != "cpu")
        self._orders = orders._replace(device=report.device, cores=self._layout.cores)

    def map[Key](
        self, prepare: Callable[[Key], Item], keys: Sequence[Key]
    ) -> Generator[tuple[Key, Result]]:
        """Each key with its result, once, as they finish. A pool does this once.

        `prepare` runs in this process, only a little ahead of the workers.
        """
        spans = list(chunks(len(keys), self._layout.workers))
        unposted, unanswered = iter(enumerate(spans)), set()

        def post(count: int) -> None:
            for number, span in islice(unposted, count):
                self._mailbox.post(number, [prepare(key) for key in keys[span]])
                unanswered.add(number)

        with closing(self._mailbox), closing(self._run(len(spans))) as finished:
            post(self._layout.workers * _CHUNKS_POSTED_PER_WORKER)
            for number, results in finished:
                unanswered.remove(number)
                self._mailbox.discard(number)
                yield from zip(keys[spans[number]], results, strict=True)
                post(1)
        assert not unanswered

    def _run(self, count: int) -> Generator[tuple[int, list[Result]]]:
        layout = self._layout._replace(workers=min(self._layout.workers, count))
        _log.info("Ray: %s.", layout)
        numbers = ray.data.from_items(
            [{"number": number} for number in range(count)], override_num_blocks=count
        )
        numbers.context.enable_progress_bars = False
        results = numbers.map_batches(
            Worker,
            fn_constructor_args=(self._orders, self.facts, self._mailbox),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(
                min_size=1, initial_size=layout.workers, max_size=layout.workers
            ),
            num_cpus=layout.cores,
            num_gpus=layout.gpus,
        )
        block: Any
        for block in results.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for row in block.to_pylist():
                yield row["number"], _unless_error(pickle.loads(row["results"]))


def _unless_error(outcome: Any) -> Any:
    if isinstance(outcome, VqaError):
        raise outcome
    return outcome
