"""The folder that a trained model is stored in."""

from pathlib import Path
from typing import Any

from vqakit.answering import Model


def is_model_folder(path: Path) -> bool:
    return (path / "vqakit.json").is_file()


def load_folder(path: Path, device: str, precision: str) -> Model[Any]:
    raise NotImplementedError
