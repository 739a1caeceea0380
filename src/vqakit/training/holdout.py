"""Setting validation questions aside."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vqakit.data import Example


def hold_out_images(
    examples: Sequence[Example], share: float, seed: int
) -> tuple[list[Example], list[Example]]:
    """Training and validation questions that share no image. At least one image trains."""
    names = sorted({example.image_name for example in examples})
    held = {names[index] for fold in held_out_folds(len(names), share, 1, seed) for index in fold}
    return (
        [example for example in examples if example.image_name not in held],
        [example for example in examples if example.image_name in held],
    )


def held_out_folds(images: int, share: float, most: int, seed: int) -> list[NDArray[np.intp]]:
    """Separate sets of images' numbers, each that share of them, and none empty or the whole."""
    size = min(math.ceil(share * images), images - 1)
    order = np.random.default_rng(seed).permutation(images)
    folds = (order[number * size :][:size] for number in range(most))
    return [fold for fold in folds if len(fold)]


def hold_out_last(examples: Sequence[Example], share: float) -> tuple[list[Example], list[Example]]:
    """The last questions, as Keras takes them. An image may then be on both sides."""
    cut = max(1, int(len(examples) * (1 - share)))
    return list(examples[:cut]), list(examples[cut:])
