"""Pretrained word vectors, in the text formats of GloVe and word2vec."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vqakit.data.problems import reading
from vqakit.errors import VqaError

_WORD2VEC_HEADER = re.compile(r"\d+\s+\d{1,9}")  # how many words, and their width

_log = logging.getLogger(__name__)


def read_word_vectors(path: Path, words: Sequence[str]) -> NDArray[np.float32]:
    """(words, width). A word that the file lacks, in any letter case, gets zeros."""
    wanted = set(words)
    found: dict[str, NDArray[np.float32]] = {}
    width = 0
    with reading(path), path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            word, *rest = line.split(maxsplit=1) or [""]
            key = word.casefold()
            if not word or (width and (key not in wanted or (key in found and word != key))):
                continue
            cells = "".join(rest).split()
            if not width and _WORD2VEC_HEADER.fullmatch(line.strip()):
                width = int(cells[0])
                continue
            width = width or len(cells)
            try:
                vector = np.array(cells, np.float32)
            except ValueError:
                if len(cells) > width:  # GloVe has a few entries of several words
                    continue
                vector = np.empty(0, np.float32)
            if not width or len(vector) != width or not np.isfinite(vector).all():
                raise VqaError(
                    f"{path}, line {number}: expected a word and {width or 'its'} numbers, "
                    "parted by spaces."
                )
            found[key] = vector
    if not (covered := wanted & found.keys()):
        raise VqaError(f"{path} has a vector for none of the words in the questions.")
    _log.info(f"{path} has vectors for {len(covered):,} of {len(words):,} vocabulary entries.")
    return np.stack([found.get(word, np.zeros(width, np.float32)) for word in words])
