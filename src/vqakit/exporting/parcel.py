"""What each family hands over to be exported."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vqakit.exporting.graphs import Graph


@dataclass(frozen=True)
class Parcel:
    #: The module of `runtime` that answers with these files.
    family: str
    #: A sentence or two for the README: what the model is, and whose.
    about: str
    #: By the name of its file, without ".onnx".
    graphs: Mapping[str, Graph]
    files: Mapping[str, bytes]
    settings: Mapping[str, object]


def archive(**arrays: Any) -> bytes:
    """The content of an .npz file."""
    np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
    return content.getvalue()
