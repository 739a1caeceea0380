"""Setting validation questions aside."""

import math
from collections.abc import Sequence

import numpy as np

from vqakit.data import Example


def hold_out_images(
    examples: Sequence[Example], share: float, seed: int
) -> tuple[list[Example], list[Example]]:
    """Training and validation questions that share no image. At least one image trains."""
    names = sorted({example.image_name for example in examples})
    count = min(math.ceil(share * len(names)), len(names) - 1)
    held = {names[index] for index in np.random.default_rng(seed).permutation(len(names))[:count]}
    return (
        [example for example in examples if example.image_name not in held],
        [example for example in examples if example.image_name in held],
    )


def hold_out_last(examples: Sequence[Example], share: float) -> tuple[list[Example], list[Example]]:
    """The last questions, as Keras takes them. An image may then be on both sides."""
    cut = max(1, int(len(examples) * (1 - share)))
    return list(examples[:cut]), list(examples[cut:])
