"""What the model needs of whatever runs the network."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from vqakit.models.blip.packing import Packed

#: Each engine's own arrays, which stay on its device between calls.
type Arrays = list[Any]


class Engine(Protocol):
    """The four calls of `stages.py`, which gives their shapes."""

    #: Differs between engines whose results may.
    fingerprint: str

    def see(self, pixels: NDArray[np.uint8]) -> Arrays: ...

    def remember(self, tokens: Any) -> Arrays: ...

    def read(self, text: Packed[Any], image: Arrays) -> Arrays: ...

    def write(self, text: Packed[Any], ends: NDArray[np.int32], questions: Arrays) -> Arrays: ...

    def to_numpy(self, array: Any) -> NDArray[np.float32]: ...

    def from_numpy(self, array: NDArray[np.floating]) -> Any: ...
