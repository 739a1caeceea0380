"""The model families, and the one function that loads any of them."""

import os
from pathlib import Path
from typing import Any

from vqakit.answering import Model
from vqakit.errors import VqaError
from vqakit.models.devices import resolve_device

PRECISIONS = ("auto", "full")


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise VqaError(f"Unknown precision {precision!r}. Use {' or '.join(PRECISIONS)}.")


def load(
    name: str | os.PathLike[str] = "blip", device: str = "auto", precision: str = "auto"
) -> Model[Any]:
    """Load "blip", a trained model's folder, or the hub id or folder of a BLIP or a chat model.

    `device` is "auto", "cpu", "cuda", "cuda:N" or "mps". `precision` is "auto" for the fast path
    (8-bit on a CPU, 16-bit on a GPU) or "full" for plain float32.
    """
    check_precision(precision)
    from vqakit.models.folder import is_model_folder, load_folder

    if is_model_folder(Path(name)):
        return load_folder(Path(name), resolve_device(device), precision)
    from vqakit.models.blip.checkpoint import DEFAULT_ID
    from vqakit.models.published import find_published

    name, device = os.fspath(name), resolve_device(device)
    if name not in {"blip", DEFAULT_ID} and not (published := find_published(name)).is_blip:
        from vqakit.models.chat.loading import load_chat

        return load_chat(published, device, precision)
    from vqakit.models.blip.model import load_blip

    return load_blip(name, device, precision)
