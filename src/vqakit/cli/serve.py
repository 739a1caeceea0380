"""`vqa serve`: a web page and an HTTP API."""

import signal
import sys
from contextlib import suppress
from typing import Annotated

from typer import Option

from vqakit import serving
from vqakit.cli import options


def serve(
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="NAME|DIR",
            help="A model folder or a hub id. Repeat for each; the first is the default.",
        ),
    ] = None,
    host: Annotated[str, Option(help="Any address but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 picks a free one.")] = 8000,
    api_key: Annotated[
        str | None, Option(metavar="KEY", help=f"Require this key; or set {serving.KEY_VARIABLE}.")
    ] = None,
    blip: Annotated[bool, Option(help="Serve the pretrained model too.")] = True,
    page: Annotated[bool, Option(help="Serve the web page as well as the API.")] = True,
    queue: Annotated[
        int, Option(metavar="N", help="With N requests in hand, refuse more.")
    ] = serving.limits.QUEUE,
    cached_images: Annotated[
        int, Option(metavar="N", help="Each model remembers the last N pictures.")
    ] = serving.limits.CACHED_IMAGES,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Serve a web page and an HTTP API."""
    # The server finishes its requests, then passes the signal on. That is no failure.
    earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        with suppress(KeyboardInterrupt):
            serving.serve(
                *models or [],
                host=host,
                port=port,
                api_key=api_key,
                blip=blip,
                page=page,
                queue=queue,
                cached_images=cached_images,
                device=device,
                precision=precision,
            )
    finally:
        signal.signal(signal.SIGTERM, earlier)
