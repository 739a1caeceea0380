"""Time a command in a process of its own, so that imports count and no cache is warm."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

VQA = (sys.executable, "-m", "vqakit")


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def run(*command):
    """Linux counts the parent's memory in a child's peak, so callers must stay small."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), output)


def median_run(repeats, *command):
    return sorted(run(*command) for _ in range(repeats))[repeats // 2]


def calling(module, function, *arguments):
    """The command that prints, as JSON, what a function of the benchmarks returns."""
    imports = f"import json, sys; from benchmarks.{module} import {function}"
    return (
        sys.executable,
        "-c",
        f"{imports}; print(json.dumps({function}(*sys.argv[1:])))",
        *arguments,
    )
