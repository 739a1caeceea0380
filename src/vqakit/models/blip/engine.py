"""What the model needs of whatever runs the network."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from vqakit.models.blip.packing import Packed

#: Each engine's own arrays, which stay on its device between calls.
type Arrays = list[Any]


class SeenImage(NamedTuple):
    owners: Any
    memory: Arrays


class Engine(Protocol):
    """The three calls of `stages.py`, which gives their shapes."""

    #: Differs between engines whose results may.
    fingerprint: str

    def see(self, pixels: NDArray[np.uint8]) -> Arrays: ...

    def read(self, text: Packed[Any], image: Arrays) -> Arrays: ...

    def write(
        self, text: Packed[Any], ends: NDArray[np.int32], questions: Arrays
    ) -> NDArray[np.float32]: ...

    def to_numpy(self, array: Any) -> NDArray[np.float32]: ...
