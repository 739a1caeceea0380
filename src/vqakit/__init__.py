"""Ask a question about an image, get an answer."""

from importlib import import_module
from typing import TYPE_CHECKING

from vqakit.errors import VqaError

if TYPE_CHECKING:
    from vqakit.answering import Alternative, Answer, Explanation, Model, Seen
    from vqakit.models import load
    from vqakit.report.heat_map import explain

__all__ = ["Alternative", "Answer", "Explanation", "Model", "Seen", "VqaError", "explain", "load"]

# Imported on first use, so that each command pays only for what it needs.
_HOMES = {
    "Alternative": "answering",
    "Answer": "answering",
    "Explanation": "answering",
    "Model": "answering",
    "Seen": "answering",
    "explain": "report.heat_map",
    "load": "models",
}
_PACKAGES: set[str] = set()


def __getattr__(name: str) -> object:
    if name in _PACKAGES:
        return import_module(f"vqakit.{name}")
    if name in _HOMES:
        return getattr(import_module(f"vqakit.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'vqakit' has no attribute {name!r}")
