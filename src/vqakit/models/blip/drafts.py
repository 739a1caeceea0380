"""Guessing an answer's first token before the decoder runs.

The decoder is bound by memory, so a pass over eight prefixes costs about as much as one. With the
right guess among them, a one-word answer takes one pass and not two. A wrong guess costs only time.
`scripts/fit_drafts.py` writes the file.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from vqakit.answering.search import Prefix

DRAFTS_FILE = Path(__file__).with_name("drafts.safetensors")
GUESSES = 7


class Drafter:
    """A linear map of low rank, from a question's summary to scores for the commoner tokens."""

    def __init__(self) -> None:
        fitted = load_file(DRAFTS_FILE)
        self._tokens = fitted["tokens"]
        self._down, self._up, self._bias = (
            fitted[name].astype(np.float32) for name in ("down", "up", "bias")
        )

    def guess(self, summary: NDArray[np.float32]) -> list[Prefix]:
        # Not `@`: the threads of BLAS would go on spinning, on the cores that the decoder needs.
        scores = np.einsum("vr,r", self._up, np.einsum("rd,d", self._down, summary)) + self._bias
        best = np.argpartition(scores, -GUESSES)[-GUESSES:]
        return [(token,) for token in self._tokens[best].tolist()]
