"""How many workers a cluster gets, and how work is cut up for them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

#: The most that a worker's death costs.
_LARGEST_CHUNK = 32
_CHUNKS_PER_WORKER = 4


class Layout(NamedTuple):
    workers: int
    cores: int
    gpus: int

    def __str__(self) -> str:
        each = _counted(self.cores, "core") + " and a GPU" * self.gpus
        return f"{_counted(self.workers, 'worker')} with {each}" + " each" * (self.workers > 1)


def lay_out(nodes: Sequence[Mapping[str, float]], worker_bytes: int, *, gpu: bool) -> Layout:
    """A worker for each GPU, or for each core: for each few, where memory would run out."""
    nodes = [node for node in nodes if node.get("CPU", 0) >= 1]
    if gpu:
        nodes = [node for node in nodes if node.get("GPU", 0) >= 1]
        cores = max(1, min(int(node["CPU"] // node["GPU"]) for node in nodes))
        return Layout(sum(int(min(node["GPU"], node["CPU"])) for node in nodes), cores, 1)
    cores = max(
        math.ceil(int(node["CPU"]) / max(1, node.get("memory", 0) // worker_bytes))
        for node in nodes
    )
    return Layout(sum(int(node["CPU"] // cores) for node in nodes), cores, 0)


def chunks(count: int, workers: int) -> Iterator[slice]:
    """They shrink towards the end, so that the workers finish together."""
    start = 0
    while start < count:
        size = min(math.ceil((count - start) / (workers * _CHUNKS_PER_WORKER)), _LARGEST_CHUNK)
        yield slice(start, start := start + size)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
