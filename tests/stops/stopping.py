"""Running a job in a process of its own, and stopping it at a moment that a seed can repeat."""

import io
import multiprocessing
import os
import resource
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass

from vqakit import VqaError

_CHANGES = (os.replace, os.rename, os.unlink, os.mkdir, os.rmdir, os.symlink, os.fsync, io.open)
_FILES = (io.BufferedWriter, io.BufferedRandom, io.TextIOWrapper)
_TOOL = 4  # of sys.monitoring; debuggers and profilers have the lower numbers

# Every job forks from one process that has done the slow imports.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.stops.jobs"])


@dataclass(frozen=True)
class Stop:
    #: SIGKILL just before this call that may change the disk.
    moment: int | None = None
    #: No file can grow past this, as if the disk were full.
    room: int | None = None
    #: Whether the write that runs out of room also kills the process, halfway through.
    fatal: bool = False


def finish(job, folder):
    """The job's result, and the number of moments at which it could have been killed."""
    return _in_process(job, folder, Stop())


def interrupt(job, folder, stop):
    """Gives the message, if the job stopped with one. Any other error is raised."""
    try:
        _in_process(job, folder, stop)
    except BrokenProcessPool:
        assert stop.moment is not None or stop.fatal
    except VqaError as error:
        return str(error)
    return None


def _in_process(*arguments):
    with ProcessPoolExecutor(1, _CONTEXT) as pool:
        return pool.submit(_run, *arguments).result()


def _run(job, folder, stop):
    os.environ.update(VQAKIT_CACHE=str(folder / "cache"), OMP_NUM_THREADS="1", no_proxy="*")
    sys.dont_write_bytecode = True
    for stream in (1, 2):  # pytest catches them in files, which would run out of room too
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    if stop.room is not None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (stop.room, stop.room))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if stop.fatal else signal.SIG_IGN)
    moments = 0

    def on_call(code, offset, function, first):
        nonlocal moments
        if any(function is change for change in _CHANGES):
            if not isinstance(first, str | os.PathLike) or str(folder) in str(first):
                moments += 1
        elif type(first) in _FILES and getattr(function, "__name__", "") in {"write", "flush"}:
            moments += 1
        else:
            return sys.monitoring.DISABLE
        if moments - 1 == stop.moment:
            os.kill(os.getpid(), signal.SIGKILL)
        return None

    sys.monitoring.use_tool_id(_TOOL, "stops")
    sys.monitoring.register_callback(_TOOL, sys.monitoring.events.CALL, on_call)
    sys.monitoring.set_events(_TOOL, sys.monitoring.events.CALL)
    try:
        return job(folder), moments
    finally:
        sys.monitoring.set_events(_TOOL, 0)
