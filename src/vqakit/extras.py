"""Telling users which extra a feature needs."""

from importlib.util import find_spec

from vqakit.errors import VqaError


def require(extra: str, *modules: str) -> None:
    """Raise unless these top-level modules, which the extra brings, are installed."""
    if missing := [name for name in modules if not find_spec(name)]:
        raise VqaError(
            f"This needs {', '.join(missing)}, from the extra {extra}. "
            f'In your clone of vqakit, run: pip install ".[{extra}]"'
        )
