"""Kraino's `.npy` feature files: a pickled dictionary from image names to arrays.

The pickle is read without running anything that it names. It may only fill the inert records
below, and the arrays are then made from their bytes.
"""

import pickle
from pathlib import Path, PureWindowsPath
from typing import Any, override

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from vqakit.errors import VqaError
from vqakit.images import IMAGE_SUFFIXES


class FeatureTable:
    """`features` is (images, regions, channels), in the order of `names`."""

    def __init__(self, names: list[str], features: NDArray[np.float32]) -> None:
        self.names, self.features = names, features
        self._rows = {name: row for row, name in enumerate(names)}

    def row(self, image: str) -> int | None:
        """Of an image named as in the file, or by a picture's path."""
        path = PureWindowsPath(image)  # it knows both kinds of slash
        bare = path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name
        return next((self._rows[n] for n in (image, path.name, bare) if n in self._rows), None)


class _Record:
    """Stands in for a NumPy array or type, and only remembers what it is told."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def numbers(self) -> NDArray[Any]:
        if hasattr(self, "state"):
            _, shape, kind, by_column, content = self.state
            order = "F" if by_column else "C"
        else:  # pickle's protocol 5
            content, kind, shape, order = self.arguments
        dtype = np.dtype(kind.state[1] + kind.arguments[0])
        if dtype.kind not in "fiu":
            raise ValueError(f"it holds {dtype} values")
        raw = content.encode("latin1") if isinstance(content, str) else content
        return np.frombuffer(raw, dtype).reshape(shape, order=order)  # type: ignore[call-overload,no-any-return]


class _Unpickler(pickle.Unpickler):
    @override
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in {
            "_reconstruct",
            "_frombuffer",
            "ndarray",
            "dtype",
        }:
            return type(name, (_Record,), {})
        if (module, name) == ("_codecs", "encode"):  # bytes, as Python 3 writes them for Python 2
            return lambda text, _: text
        raise ValueError(f"it asks to run {module}.{name}, which is refused")


def read_feature_file(path: Path) -> FeatureTable:
    try:
        with path.open("rb") as file:
            first = npy.read_magic(file) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
                file
            )
            if shape or dtype.kind != "O":
                raise ValueError("it is a plain array, which names no images")
            (by_name,) = _Unpickler(file, encoding="latin1").load().state[-1]
        return _as_table(by_name)
    except OSError as error:
        raise VqaError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise VqaError(
            f"{path} is not a dictionary from image names to features: {error}."
        ) from error


def _as_table(by_name: dict[str | bytes, _Record]) -> FeatureTable:
    if not isinstance(by_name, dict) or not by_name:
        raise ValueError("it names no images")
    keys = list(by_name)
    for key in keys:
        if not isinstance(by_name[key], _Record):
            raise ValueError(f"{key!r} has a {type(by_name[key]).__name__}, not a NumPy array")
    shape = np.atleast_2d(by_name[keys[0]].numbers().squeeze()).shape
    features = np.empty((len(keys), *shape), np.float32)
    for row, key in zip(features, keys, strict=True):
        values = np.atleast_2d(by_name.pop(key).numbers().squeeze())  # frees memory as it goes
        if values.shape != shape or len(shape) != 2 or not values.size:
            raise ValueError(
                f"{key!r} is shaped {values.shape}; all must be vectors of one length, "
                "or matrices of regions by channels"
            )
        row[:] = values
        if not np.isfinite(row).all():
            raise ValueError(f"{key!r} has values that are not finite")
    return FeatureTable(
        [key.decode() if isinstance(key, bytes) else str(key) for key in keys], features
    )
