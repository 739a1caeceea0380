"""The one training loop: optimise, validate, keep the best, and survive a kill.

All chance is seeded by the epoch and step, so a checkpoint needs no generator's state. Several
processes each take a part of every batch, so a schedule means the same for any number of them.
"""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from vqakit.errors import VqaError
from vqakit.models.folder import WEIGHTS, intact, read_tensors, tensors_under, write_tensors
from vqakit.models.precision import computing_in
from vqakit.progress import progress
from vqakit.training import processes
from vqakit.training.run_folder import CHECKPOINT, KEPT_EPOCH, RunFolder
from vqakit.training.schedule import Epoch, Schedule

_SECONDS_BETWEEN_CHECKPOINTS = 120
_SECONDS_BETWEEN_PICTURES = 30

_log = logging.getLogger(__name__)


class Step(NamedTuple):
    """Means over one batch. Accuracy is from 0 to 1."""

    loss: Tensor
    accuracy: Tensor
    size: int


class Task[Batch](nn.Module, ABC):
    """What a model family gives the loop. Its `state_dict` is what the folder stores."""

    @abstractmethod
    def batches(self, size: int, chance: np.random.Generator) -> Sequence[Batch]:
        """An epoch's batches. They are all held at once, so they name rows and load nothing."""

    @abstractmethod
    def forward(self, batch: Batch) -> Step: ...

    @abstractmethod
    def validate(self) -> Mapping[str, float]:
        """`loss` and, in percent, `accuracy` and other metrics. Empty without validation data."""

    def rate_scale(self, parameter: str) -> float:
        """How fast the parameter of this name learns, beside the others."""
        return 1.0


class _Position(msgspec.Struct):
    """How far a run has come."""

    history: list[Epoch] = []
    steps: int = 0
    #: The rest is of the epoch under way.
    batch: int = 0
    examples: int = 0
    loss_sum: float = 0.0
    accuracy_sum: float = 0.0
    seconds: float = 0.0


def fit(
    task: Task[Any], schedule: Schedule, folder: RunFolder, device: str, dtype: torch.dtype
) -> list[Epoch]:
    """Train from the folder's checkpoint, if it has one. The task ends with its best weights."""
    with seeded(schedule.seed):
        history = _Loop(task.to(device), schedule, folder, device, dtype).run()
    processes.wait_for_all()
    task.load_state_dict(read_tensors(folder.path / WEIGHTS).tensors)
    task.eval()
    processes.wait_for_all()  # the first may now replace that file
    return history


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch, and give the caller's own sequence back afterwards."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        yield


class _Loop:
    def __init__(
        self,
        task: Task[Any],
        schedule: Schedule,
        folder: RunFolder,
        device: str,
        dtype: torch.dtype,
    ) -> None:
        self._task, self._schedule, self._folder = task, schedule, folder
        self._device, self._dtype = device, dtype
        self._learnt = {name: p for name, p in task.named_parameters() if p.requires_grad}
        #: A moving average of the learnt weights. If there is one, it is what is scored and kept.
        self._average = {
            name: p.detach().clone()
            for name, p in self._learnt.items()
            if schedule.averaging_epochs
        }
        self._optimizer = _optimizer(schedule, task, self._learnt)
        self._rates = [group["lr"] for group in self._optimizer.param_groups]
        self._rank, self._processes = processes.place()
        self._forward: nn.Module = task
        if self._processes > 1:
            self._forward = DistributedDataParallel(task, find_unused_parameters=True)
        self._at = _Position()
        self._saved_at = time.monotonic()

    def run(self) -> list[Epoch]:
        schedule, folder = self._schedule, self._folder
        if (folder.path / CHECKPOINT).exists():
            self._restore()
        processes.check_agreement(self._at.steps, folder.not_shared)
        history, drawn_at = self._at.history, time.monotonic()
        while not schedule.is_over(history):
            if not self._train_epoch():
                problem = f"Training diverged in epoch {len(history) + 1}. Lower learning_rate."
                if not history:
                    raise VqaError(problem)
                _log.warning("%s The best earlier epoch is kept.", problem)
                break
            self._close_epoch()
            if draw := time.monotonic() - drawn_at > _SECONDS_BETWEEN_PICTURES:
                drawn_at = time.monotonic()
            folder.write_curves(history, schedule.best(history), draw=draw)
        folder.write_curves(history, schedule.best(history), draw=True)
        return history

    def _train_epoch(self) -> bool:
        """False if the weights are no longer numbers."""
        schedule, at, epoch = self._schedule, self._at, len(self._at.history) + 1
        began = time.monotonic() - at.seconds
        chance = np.random.default_rng([schedule.seed, epoch])
        parts = self._task.batches(math.ceil(schedule.batch_size / self._processes), chance)
        seeds = chance.integers(2**63, size=len(parts)).tolist()
        batches = np.array_split(range(len(parts)), math.ceil(len(parts) / self._processes))
        decay = schedule.decay(max(self._rates), len(batches))
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * schedule.rate_scale(at.history)
            group["weight_decay"] = decay * group["decays"]
        self._task.train()
        with progress(f"Epoch {epoch}", len(batches), at.batch) as advance:
            while at.batch < len(batches):
                batch = batches[at.batch]
                part = int(batch[self._rank % len(batch)])
                _seed_device(self._device, seeds[part])
                self._step(parts[part], counts=self._rank < len(batch))
                if not np.isfinite(at.loss_sum):
                    return False
                self._update_average(len(batches))
                at.batch, at.seconds = at.batch + 1, time.monotonic() - began
                if time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save()
                advance(1)
        return all(weights.sum().isfinite() for weights in self._learnt.values())

    def _step(self, part: object, *, counts: bool) -> None:
        """A process that has no part of its own repeats another's, which must not count twice."""
        with computing_in(self._dtype, self._device):
            step: Step = self._forward(part)
        size = step.size * counts
        sums = [size, step.loss.item() * size, step.accuracy.item() * size]
        examples, loss_sum, accuracy_sum = processes.summed(sums, self._device)
        # The processes' gradients are averaged, though their parts may differ in size.
        (step.loss * (size * self._processes / examples)).backward()
        if self._schedule.clip_norm:
            nn.utils.clip_grad_norm_(self._learnt.values(), self._schedule.clip_norm)
        self._optimizer.step()
        self._optimizer.zero_grad()
        at = self._at
        at.steps += 1
        at.examples += int(examples)
        at.loss_sum += loss_sum
        at.accuracy_sum += accuracy_sum

    @torch.no_grad()
    def _update_average(self, steps_per_epoch: int) -> None:
        # Young, it covers the last quarter of the run, so that the random start is soon forgotten.
        span = min(self._schedule.averaging_epochs * steps_per_epoch, self._at.steps / 4)
        for name, average in self._average.items():
            average.lerp_(self._learnt[name], 1 / max(1, span))

    def _close_epoch(self) -> None:
        at = self._at
        if processes.is_first():
            self._judge_epoch()
        at.history[:] = processes.gather(at.history)[0]
        self._at = _Position(at.history, at.steps)
        self._save()
        epoch, best = at.history[-1], self._schedule.best(at.history) == len(at.history) - 1
        _log.info("%s%s", _line(epoch), " (best)" if best and "val_loss" in epoch else "")

    def _judge_epoch(self) -> None:
        """Add it to the history, and keep its weights if they are wanted."""
        schedule, at, began = self._schedule, self._at, time.monotonic()
        number = len(at.history) + 1
        self._task.eval()
        with self._averaged():
            with torch.no_grad():
                scores = self._task.validate()
            epoch = {
                "epoch": number,
                "seconds": round(at.seconds + time.monotonic() - began, 3),
                "learning_rate": max(group["lr"] for group in self._optimizer.param_groups),
                "train_loss": at.loss_sum / at.examples,
                "train_accuracy": 100 * at.accuracy_sum / at.examples,
                **{f"val_{name}": score for name, score in scores.items()},
            }
            at.history.append(epoch)
            # Before the checkpoint: after a kill between the two, the epoch is done again.
            if schedule.best(at.history) == number - 1:
                write_tensors(self._folder.path / WEIGHTS, self._task.state_dict())
            if schedule.keep_every and number % schedule.keep_every == 0:
                kept = self._folder.path / KEPT_EPOCH.format(number)
                write_tensors(kept, self._task.state_dict())

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        def swap() -> None:
            for name, average in self._average.items():
                weights = self._learnt[name].detach()
                held = weights.clone()
                weights.copy_(average)
                average.copy_(held)

        swap()
        yield
        swap()

    def _save(self) -> None:
        if not processes.is_first():
            return
        tensors = {f"weights.{name}": value for name, value in self._task.state_dict().items()}
        tensors |= {f"average.{name}": value for name, value in self._average.items()}
        for name, weights in self._learnt.items():
            state = self._optimizer.state.get(weights, {})
            tensors |= {f"optimizer.{name}:{key}": value for key, value in state.items()}
        write_tensors(self._folder.path / CHECKPOINT, tensors, self._at)
        self._saved_at = time.monotonic()

    def _restore(self) -> None:
        path = self._folder.path / CHECKPOINT
        tensors, notes, _ = read_tensors(path)
        with intact(path):
            self._at = msgspec.convert(notes, _Position)
            self._task.load_state_dict(tensors_under("weights.", tensors))
            for name, average in self._average.items():
                average.copy_(tensors[f"average.{name}"])
            for name, weights in self._learnt.items():
                if state := tensors_under(f"optimizer.{name}:", tensors):
                    moved = {key: t.to(weights.device, copy=True) for key, t in state.items()}
                    self._optimizer.state[weights] = moved
        _log.info("Going on from epoch %d.", len(self._at.history) + 1)


def _optimizer(
    schedule: Schedule, task: Task[Any], learnt: Mapping[str, nn.Parameter]
) -> torch.optim.Optimizer:
    kinds: dict[str, tuple[Any, float, dict[str, Any]]] = {
        "adam": (torch.optim.AdamW, 0.001, {"fused": True}),
        "sgd": (torch.optim.SGD, 0.01, {"momentum": schedule.momentum}),
        "adagrad": (torch.optim.Adagrad, 0.01, {}),
        "adadelta": (torch.optim.Adadelta, 1.0, {"rho": 0.95}),
        "rmsprop": (torch.optim.RMSprop, 0.001, {"alpha": 0.9, "momentum": schedule.momentum}),
    }
    kind, usual_rate, options = kinds[schedule.optimizer]
    rate = usual_rate if schedule.learning_rate == "auto" else schedule.learning_rate
    groups: dict[tuple[float, bool], list[nn.Parameter]] = {}
    for name, weights in learnt.items():
        decays = weights.dim() > 1  # biases and gains are spared
        groups.setdefault((rate * task.rate_scale(name), decays), []).append(weights)
    optimizer: torch.optim.Optimizer = kind(
        [{"params": group, "lr": lr, "decays": decays} for (lr, decays), group in groups.items()],
        **options,
    )
    return optimizer


def _seed_device(device: str, seed: int) -> None:
    if device == "cpu":  # `manual_seed` would also queue work for every kind of accelerator
        torch.default_generator.manual_seed(seed)
    else:
        torch.manual_seed(seed)


def _line(epoch: Epoch) -> str:
    line = f"Epoch {epoch['epoch']}, {epoch['seconds']:.1f} s: loss {epoch['train_loss']:.3f}"
    if "val_loss" in epoch:
        accuracy = epoch.get("val_vqa_accuracy", epoch["val_accuracy"])
        line += f"; validation loss {epoch['val_loss']:.3f}, accuracy {accuracy:.2f}%"
    return line
