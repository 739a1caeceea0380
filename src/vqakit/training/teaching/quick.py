"""Learning a head on the states of the frozen model."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np
import torch

from vqakit.training.loop import Step, Task
from vqakit.training.schedule import Schedule
from vqakit.training.teaching.observations import Observations
from vqakit.training.teaching.scorer import Scorer, rate_scale
from vqakit.training.teaching.table import Rows

_PASSES = 7
_FEWEST_STEPS = 30
_LARGE_TABLE = 30_000


def lengths_to_try(rows: int) -> tuple[int, ...]:
    """As multiples of the shortest. Noisy answers are overlearnt soon, and exact ones late."""
    return (1,) if rows > _LARGE_TABLE else (1, 4)


def quick_schedule(rows: int) -> Schedule:
    """One epoch of the loop is the whole of it."""
    size = 512 if rows > _LARGE_TABLE else 128
    return Schedule(epochs=1, batch_size=size, learning_rate=5e-4, weight_decay=2.0)


class QuickTask(Task[Rows]):
    def __init__(self, scorer: Scorer, observed: Observations, length: int) -> None:
        super().__init__()
        self.scorer, self._observed, self._length = scorer, observed, length
        self._first_tokens = scorer.first_tokens.numpy()

    @override
    def batches(self, size: int, chance: np.random.Generator) -> Sequence[Rows]:
        count = len(self.scorer.targets.rows)
        steps = math.ceil(count / size)
        passes = self._length * max(_PASSES, math.ceil(_FEWEST_STEPS / steps))
        return [b for _ in range(passes) for b in np.array_split(chance.permutation(count), steps)]

    @override
    def forward(self, batch: Rows) -> Step:
        evidence = self._observed.evidence(self.scorer.targets.rows[batch])
        inputs = evidence.states, evidence.lifts(self._first_tokens)
        logits = self.scorer(*(torch.from_numpy(a).to(self.scorer.mean.device) for a in inputs))
        return self.scorer.step(logits, batch)

    @override
    def rate_scale(self, parameter: str) -> float:
        return rate_scale(parameter)

    @override
    def validate(self) -> dict[str, float]:
        return {}  # the finished head is judged, together with the base model
