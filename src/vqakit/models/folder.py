"""The folder that a trained model is stored in: a JSON manifest, and safetensors beside it.

Every later release must open each format that was ever written. Nothing in a folder is pickled.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from vqakit.answering import Model
from vqakit.errors import VqaError
from vqakit.storage import replacing, user_path

if TYPE_CHECKING:
    from torch import Tensor

FORMAT = 1
MANIFEST = "vqakit.json"
WEIGHTS = "model.safetensors"

_log = logging.getLogger(__name__)


class Manifest(msgspec.Struct, kw_only=True):
    """What every family's manifest begins with."""

    format: int = FORMAT
    family: str
    #: False while training goes on. The weights are then the best so far.
    finished: bool = False


class _Version(msgspec.Struct):
    format: int


class Tensors(NamedTuple):
    tensors: dict[str, Any]
    notes: Any
    checksum: str


def is_model_folder(path: Path) -> bool:
    return (user_path(path) / MANIFEST).is_file()


def load_folder(path: Path, device: str, precision: str) -> Model[Any]:
    path = user_path(path)
    match read_manifest(path, Manifest).family:
        case "classic":
            from vqakit.models.classic.model import load_classic

            return load_classic(path, device=device, precision=precision)
        case "taught":
            from vqakit.models.taught.model import load_taught

            return load_taught(path, device, precision)
        case family:
            raise VqaError(f"{path} holds a {family!r} model, which needs a newer vqakit.")


def read_manifest[M: Manifest](folder: Path, layout: type[M]) -> M:
    version = read_json(folder / MANIFEST, _Version).format
    if version > FORMAT:
        raise VqaError(f"{folder} has format {version}, which needs a newer vqakit.")
    return read_json(folder / MANIFEST, layout)


def read_weights(folder: Path, manifest: Manifest) -> Tensors:
    if not manifest.finished:
        advice = "Run the same command with --resume."
        if not (folder / WEIGHTS).exists():
            raise VqaError(f"The training of {folder} has not finished an epoch. {advice}")
        _log.warning(
            "The training of %s is unfinished; this is its best so far. %s", folder, advice
        )
    return read_tensors(folder / WEIGHTS)


def read_json[T](path: Path, layout: type[T]) -> T:
    with intact(path):
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=layout)


def write_json(path: Path, content: object) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")


def write_tensors(path: Path, tensors: Mapping[str, Tensor], notes: object = None) -> None:
    """The file holds its own checksum, so one rename replaces both. `notes` are stored as JSON."""
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    plain: dict[str, Tensor] = {}
    stored = set()
    for name, tensor in tensors.items():
        tensor = tensor.detach().cpu().contiguous()
        storage = tensor.untyped_storage().data_ptr()
        plain[name] = tensor.clone() if storage in stored else tensor  # the format has no sharing
        stored.add(storage)
    about = msgspec.json.encode([tensor_checksum(plain), notes]).decode()
    with replacing(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode
        try:
            save_file(plain, scratch, {"vqakit": about})
        except SafetensorError as error:
            raise VqaError(f"Cannot write {path}: {error}") from error
        scratch.chmod(mode)  # safetensors makes its files private, whatever the umask


def read_tensors(path: Path, framework: Literal["pt", "np"] = "pt") -> Tensors:
    """As numpy's arrays, they are read without importing PyTorch."""
    from safetensors import safe_open

    with intact(path), safe_open(path, framework) as file:
        checksum, notes = msgspec.json.decode(file.metadata()["vqakit"])
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if tensor_checksum(tensors) != checksum:
            raise ValueError("its checksum differs")
    return Tensors(tensors, notes, checksum)


def tensors_under[T](prefix: str, tensors: Mapping[str, T]) -> dict[str, T]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def tensor_checksum(tensors: Mapping[str, Tensor | NDArray[Any]]) -> str:
    digest = xxhash.xxh3_128()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(_bytes_of(tensors[name]).data)
    return digest.hexdigest()


def _bytes_of(tensor: Tensor | NDArray[Any]) -> NDArray[np.uint8]:
    if isinstance(tensor, np.ndarray):
        return tensor.ravel().view(np.uint8)
    import torch

    return tensor.flatten().view(torch.uint8).numpy()


@contextmanager
def intact(path: Path) -> Iterator[None]:
    """Report any failure to use a stored file as damage to it."""
    try:
        yield
    except VqaError, MemoryError:
        raise
    except FileNotFoundError:
        raise VqaError(f"{path} is missing. Copy the whole model folder.") from None
    except Exception as error:  # JSON, safetensors and PyTorch share no error type
        reason = " ".join(str(error).split())[:200]
        raise VqaError(f"{path} is damaged, or belongs to another model ({reason}).") from error
