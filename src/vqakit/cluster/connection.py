"""Reaching Ray, without letting it reach anything else."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from unittest.mock import patch

import ray
import ray.data
from ray.data.exceptions import ExecutionTimeoutError
from ray.exceptions import RayError

from vqakit.cores import usable_cores
from vqakit.errors import VqaError
from vqakit.privacy import switch_off_telemetry

_SECONDS_TO_CONNECT = 10


@contextmanager
def connected() -> Iterator[None]:
    """Use the caller's own connection, else the cluster at RAY_ADDRESS, else a local instance."""
    ours = not ray.is_initialized()
    switch_off_telemetry()
    with redirect_stdout(sys.stderr):  # Ray prints the cluster's news there
        try:
            if ours:
                _connect(os.environ.get("RAY_ADDRESS", "").strip() or "local")
            yield
        except (RayError, ExecutionTimeoutError) as error:
            raise VqaError(f"Ray failed: {_gist(error)}") from error
        finally:
            if ours:
                ray.shutdown()


@contextmanager
def contained() -> Iterator[None]:
    """A Ray node that is started here listens on loopback only, and contacts nothing.

    Ray has no public switch for either. It finds its own address by a route to a public name
    server, and its API server asks three clouds' metadata services which one it runs on, even
    with usage statistics and the dashboard off. Nothing here needs that server.
    """
    switch_off_telemetry()
    with (
        patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
        # Under `uv run`, Ray would copy the working folder, photos and all, and install again.
        patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
    ):
        yield


def _connect(address: str) -> None:
    if "://" in address:
        raise VqaError(
            f"Ray Data cannot run through {address}. Run the command on a node of the cluster, "
            "with RAY_ADDRESS=auto or its head's HOST:PORT."
        )
    for handler in logging.getLogger("ray.data").handlers:
        if handler.name == "console":  # its log files still get everything
            handler.setLevel(logging.CRITICAL)
    cores = usable_cores() if address == "local" else None
    try:
        if address not in {"local", "auto"}:  # Ray itself would keep trying for many minutes
            host, _, port = address.rpartition(":")
            if not host or not port.isdecimal() or int(port) > 65535:
                raise ValueError("it is not HOST:PORT or auto.")
            socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT).close()
        with contained():
            ray.init(address, num_cpus=cores, include_dashboard=False, logging_level=logging.ERROR)
    except Exception as error:  # Ray raises that very type when a node is slow to start
        if address == "local":
            raise VqaError(f"Cannot start Ray: {_gist(error)}") from error
        raise VqaError(
            f"Cannot join the cluster at RAY_ADDRESS={address}: {_gist(error)}\n"
            "Run the command on one of its nodes, or unset RAY_ADDRESS to use this machine."
        ) from error


def _gist(error: BaseException) -> str:
    """Ray's messages hold whole tracebacks, which end with the cause."""
    text = str(error.__cause__ or error).strip()
    return text.splitlines()[-1] if "Traceback" in text else " ".join(text.split())[:500]
