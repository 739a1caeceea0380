"""How a model is optimised, and what each epoch's scores decide.

Every decision is a function of the history alone, so a resumed run decides as an unbroken one does.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta, Struct

#: One epoch's line of curves.jsonl: `train_loss`, `val_accuracy` and so on.
type Epoch = dict[str, int | float]
type History = Sequence[Epoch]

Count = Annotated[int, Meta(ge=0, le=1_000_000)]
Positive = Annotated[int, Meta(ge=1, le=1_000_000)]
Amount = Annotated[float, Meta(ge=0, le=1000)]

_DECAY_EPOCHS = 14
#: Tiny data has so few steps an epoch that it would forget faster than it learns.
_FEWEST_DECAY_STEPS = 600


class Schedule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    epochs: Positive = 30
    batch_size: Positive = 128
    optimizer: Literal["adam", "sgd", "adagrad", "adadelta", "rmsprop"] = "adam"
    learning_rate: Annotated[float, Meta(gt=0, le=1000)] | Literal["auto"] = 0.003
    momentum: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    weight_decay: Amount | Literal["auto"] = "auto"
    clip_norm: Amount = 0.0
    averaging_epochs: Amount = 2.0
    schedule: Literal["constant", "cosine", "step", "plateau", "plateau-steps"] = "constant"
    rate_factor: Annotated[float, Meta(gt=0, le=1)] = 0.5
    rate_epochs: Positive = 10
    rate_patience: Count = 5
    max_reductions: Count = 10
    select_by: Literal["accuracy", "wups", "loss"] = "accuracy"
    stop_on: Literal["no-gain", "rises"] = "no-gain"
    patience: Count = 5
    keep_every: Count = 0

    def best(self, history: History) -> int:
        """The index of the epoch to keep: the last, where nothing is validated."""
        if "val_loss" not in history[0]:
            return len(history) - 1
        return max(range(len(history)), key=lambda index: self._merit(history[index]))

    def rate_scale(self, history: History) -> float:
        """What the learning rate is multiplied by in the next epoch."""
        if self.schedule == "cosine":
            return (1 + math.cos(math.pi * len(history) / self.epochs)) / 2
        if self.schedule == "step":
            return self.rate_factor ** (len(history) // self.rate_epochs)
        return self.rate_factor ** min(self._reductions(history), self.max_reductions)

    def decay(self, rate: float, steps_per_epoch: int) -> float:
        """`auto` forgets over a fixed number of epochs, so that small data is held back most."""
        if self.weight_decay != "auto":
            return self.weight_decay
        return min(1.0, 1 / (rate * max(steps_per_epoch * _DECAY_EPOCHS, _FEWEST_DECAY_STEPS)))

    def is_over(self, history: History) -> bool:
        if len(history) >= self.epochs:
            return True
        if self.schedule == "plateau" and self._reductions(history) > self.max_reductions:
            return True
        if not self.patience or len(history) <= self.patience or "val_loss" not in history[0]:
            return False
        if self.stop_on == "rises":
            losses = [epoch["val_loss"] for epoch in history[-self.patience - 1 :]]
            return all(before < after for before, after in pairwise(losses))
        # Accuracy on few questions can stand still while the model is plainly still learning.
        lowest_loss = min(range(len(history)), key=lambda index: history[index]["val_loss"])
        return len(history) - 1 - max(self.best(history), lowest_loss) >= self.patience

    def _merit(self, epoch: Epoch) -> tuple[float, float]:
        accuracy = "val_vqa_accuracy" if "val_vqa_accuracy" in epoch else "val_accuracy"
        key = {"accuracy": accuracy, "wups": "val_wups_0_9"}.get(self.select_by)
        return epoch[key] if key else 0, -epoch["val_loss"]

    def _reductions(self, history: History) -> int:
        if not self.schedule.startswith("plateau"):
            return 0
        reductions = waited = 0
        record = None
        for epoch in history:
            waited += 1
            if "val_loss" in epoch and (record is None or self._merit(epoch) > record):
                record, waited = self._merit(epoch), 0
            if waited > self.rate_patience:
                reductions += 1
                if self.schedule == "plateau-steps":
                    waited = 0
        return reductions
