"""Choosing where a model runs."""

import ctypes
import re
import sys

from vqakit.cores import usable_cores
from vqakit.errors import VqaError


def resolve_device(device: str) -> str:
    """Turn "auto" into a device, and refuse one that this machine lacks."""
    if not isinstance(device, str) or not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise VqaError(f"Unknown device {device!r}. Use auto, cpu, cuda, cuda:N or mps.")
    # Importing torch takes seconds, so ask it only where a GPU driver is installed.
    if device == "cpu" or (device == "auto" and not _has_cuda_driver()):
        return "cpu"
    import torch

    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = device.partition(":")
    if int(index or 0) >= torch.get_device_module(kind).device_count():
        raise VqaError(f"PyTorch finds no {device} device on this machine. Use the cpu.")
    return device


def limit_torch_threads() -> None:
    """PyTorch counts the machine's cores, even inside a container that may use two."""
    import torch

    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))


def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
