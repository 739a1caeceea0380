"""Putting models in front of people and programs: a web page and an HTTP API."""

import logging
import os
import socket
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any

from vqakit.errors import VqaError
from vqakit.extras import require
from vqakit.serving import limits

if TYPE_CHECKING:
    from fastapi import FastAPI

    from vqakit.answering import Model

type ModelSource = str | os.PathLike[str] | Model[Any]

KEY_VARIABLE = "VQAKIT_API_KEY"

_log = logging.getLogger(__name__)


def serve(
    *models: ModelSource,
    host: str = "127.0.0.1",
    port: int = 8000,
    api_key: str | None = None,
    **options: Any,
) -> None:
    """Serve until Ctrl+C or SIGTERM, then finish the requests already accepted.

    Any `host` but loopback needs an `api_key`, which defaults to `VQAKIT_API_KEY`. The models and
    `options` are those of `create_app`.
    """
    require("serve", "uvicorn")
    import uvicorn

    api_key = os.environ.get(KEY_VARIABLE) if api_key is None else api_key
    # Loading may take minutes, so the port is claimed first. Nothing is accepted until afterwards.
    with _bind(host, port, keyed=api_key is not None) as listener:
        app = create_app(*models, api_key=api_key, **options)
        listener.listen()
        address, port = listener.getsockname()[:2]
        address = f"[{address}]" if ":" in address else address
        _log.info("Serving on http://%s:%d (the API is at /docs). Ctrl+C stops.", address, port)
        config = uvicorn.Config(
            app,
            log_level="warning",
            ws="none",
            server_header=False,
            # Longer than clients and proxies keep a connection, or a request may meet its closing.
            timeout_keep_alive=120,
        )
        uvicorn.Server(config).run([listener])


def create_app(
    *models: ModelSource,
    api_key: str | None = None,
    blip: bool = True,
    page: bool = True,
    queue: int = limits.QUEUE,
    cached_images: int = limits.CACHED_IMAGES,
    device: str = "auto",
    precision: str = "auto",
) -> FastAPI:
    """The ASGI application for these models, which are loaded ones or what `vqakit.load` takes.

    The first is the default. The pretrained model follows them, unless `blip` is false. `queue` is
    the most requests in hand at once, and each model remembers `cached_images` pictures. Without
    an `api_key`, only requests addressed to localhost are answered.
    """
    require("serve", "fastapi", "fastapi_offline", "python_multipart", *["gradio"] * page)
    if api_key is not None and not (api_key and all("!" <= letter <= "~" for letter in api_key)):
        raise VqaError("The key must be ASCII letters, digits and punctuation, and not empty.")
    if queue < 1:
        raise VqaError(f"The queue must hold at least 1 request, not {queue}.")
    if cached_images < 0:
        raise VqaError(f"The number of cached images must be 0 or more, not {cached_images}.")
    from vqakit.serving.app import build_app
    from vqakit.serving.served import ServedModels, load_models

    loaded = load_models([*models, *["blip"] * blip], device, precision)
    for model in loaded.values():
        model.cached_images = cached_images
    return build_app(ServedModels(loaded), api_key=api_key, page=page, queue=queue)


def _bind(host: str, port: int, *, keyed: bool) -> socket.socket:
    if not 0 <= port <= 65535:
        raise VqaError(f"The port must be from 0 to 65535, not {port}.")
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
    except (OSError, UnicodeError) as error:
        raise VqaError(f"{host!r} is not an address of this computer ({error}).") from error
    if not keyed and not ip_address(address[0]).is_loopback:
        raise VqaError(
            f"Other computers could reach {host}, so it needs a key. "
            f"Set {KEY_VARIABLE} to a long random text, or give --api-key."
        )
    # asyncio turns off Nagle's delay, 40 ms a reply, only where the socket names its protocol.
    listener = socket.socket(family, kind, protocol)
    # A restart need not wait for old connections. On Windows this would share a port in use.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise VqaError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --host or --port."
        ) from error
    return listener
