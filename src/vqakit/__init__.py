"""Ask a question about an image, get an answer."""

from importlib import import_module
from typing import TYPE_CHECKING

from vqakit.errors import VqaError

if TYPE_CHECKING:
    from vqakit import data, metrics
    from vqakit.answering import Alternative, Answer, Explanation, Model, Seen
    from vqakit.data import read_dataset
    from vqakit.data.downloads import download
    from vqakit.evaluation import evaluate, predict, score
    from vqakit.exporting import export
    from vqakit.models import load
    from vqakit.models.classic.presets import list_models
    from vqakit.report.data_stats import data_stats
    from vqakit.report.heat_map import explain
    from vqakit.serving import serve
    from vqakit.training import teach, train

__all__ = [
    "Alternative",
    "Answer",
    "Explanation",
    "Model",
    "Seen",
    "VqaError",
    "data",
    "data_stats",
    "download",
    "evaluate",
    "explain",
    "export",
    "list_models",
    "load",
    "metrics",
    "predict",
    "read_dataset",
    "score",
    "serve",
    "teach",
    "train",
]

# Imported on first use, so that each command pays only for what it needs.
_HOMES = {
    "Alternative": "answering",
    "Answer": "answering",
    "Explanation": "answering",
    "Model": "answering",
    "Seen": "answering",
    "explain": "report.heat_map",
    "export": "exporting",
    "list_models": "models.classic.presets",
    "load": "models",
    "read_dataset": "data",
    "download": "data.downloads",
    "data_stats": "report.data_stats",
    "evaluate": "evaluation",
    "predict": "evaluation",
    "score": "evaluation",
    "serve": "serving",
    "teach": "training",
    "train": "training",
}
_PACKAGES = {"data", "metrics"}


def __getattr__(name: str) -> object:
    if name in _PACKAGES:
        return import_module(f"vqakit.{name}")
    if name in _HOMES:
        return getattr(import_module(f"vqakit.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'vqakit' has no attribute {name!r}")
