"""The processes that torchrun or `accelerate launch` starts for one run.

All of them compute gradients; the first alone validates, writes and speaks. In a process that no
launcher started, nothing here does anything.
"""

import atexit
import io
import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from contextvars import ContextVar
from datetime import timedelta

from vqakit.errors import VqaError

#: As torchrun names a process's rank and their number, then as the kinds of mpirun do.
_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
)
#: Encoding images or validating may keep the others waiting. A death is noticed at once anyway.
_LONGEST_WAIT = timedelta(days=7)
_SECONDS_FOR_THE_FIRST_TO_FAIL = 10

_is_apart = ContextVar("apart", default=False)


def place() -> tuple[int, int]:
    """This process's rank, and how many there are."""
    for rank, count in () if _is_apart.get() else _VARIABLES:
        if os.environ.get(rank, "").isdecimal() and os.environ.get(count, "").isdecimal():
            return int(os.environ[rank]), int(os.environ[count])
    return 0, 1


def is_first() -> bool:
    return place()[0] == 0


def is_alone() -> bool:
    return place()[1] == 1


@contextmanager
def apart() -> Iterator[None]:
    """Work as if there were no other process."""
    with _is_apart.set(True):
        yield


@contextmanager
def one_voice() -> Iterator[None]:
    """Keep the notes and progress of all but the first process to themselves."""
    if not is_alone():  # or each advises against looking for unused parameters
        os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    if is_first():
        yield
        return
    notes = logging.getLogger("vqakit")
    level = notes.level
    notes.setLevel(logging.ERROR)
    try:
        with redirect_stderr(io.StringIO()):
            yield
    except Exception:
        # If the first fails too, the launcher ends this one meanwhile, and the cause is told once.
        time.sleep(_SECONDS_FOR_THE_FIRST_TO_FAIL)
        raise
    finally:
        notes.setLevel(level)


def join(device: str) -> str:
    """Meet the other processes. Takes a resolved device, and gives this process's own."""
    if is_alone():
        return device
    if device not in {"cpu", "cuda"}:
        raise VqaError(f"Several processes cannot share {device}. Use --device cpu or cuda.")
    from accelerate import PartialState

    try:
        state = PartialState(cpu=device == "cpu", timeout=_LONGEST_WAIT)
    except ValueError as error:
        raise VqaError(f"Cannot meet the other {place()[1] - 1} processes: {error}") from error
    if state.num_processes != place()[1]:
        raise VqaError("Start processes on GPUs with torchrun or accelerate launch --multi_gpu.")
    atexit.register(state.destroy_process_group)
    return "cpu" if device == "cpu" else str(state.device)


def gather[T](value: T) -> list[T]:
    """Every process's value, by rank. It returns once all have called it."""
    if is_alone():
        return [value]
    from torch import distributed

    values = [value] * place()[1]
    distributed.all_gather_object(values, value)
    return values


def wait_for_all() -> None:
    gather(None)


def check_agreement(value: object, problem: str) -> None:
    if any(other != value for other in gather(value)):
        raise VqaError(problem)


def summed(numbers: Sequence[float], device: str) -> list[float]:
    """Each number, added up over the processes."""
    if is_alone():
        return list(numbers)
    import torch

    totals = torch.tensor(numbers, dtype=torch.float64, device=device)
    torch.distributed.all_reduce(totals)
    return totals.tolist()
