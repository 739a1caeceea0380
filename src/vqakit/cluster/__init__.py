"""Work on a Ray cluster whose nodes share no disk with this process."""

from collections.abc import Iterator
from contextlib import contextmanager

from vqakit.extras import require


def check_ray() -> None:
    require("ray", "ray", "pandas")


@contextmanager
def on_ray() -> Iterator[None]:
    """Ray is connected, and this package's other modules may be imported, inside the block."""
    check_ray()
    from vqakit.cluster.connection import connected

    with connected():
        yield
