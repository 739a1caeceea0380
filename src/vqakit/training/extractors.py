"""What the feature cache holds for a classic model: a frozen backbone's output, or pixels."""

import numpy as np

from vqakit.models.classic.backbones import (
    Backbone,
    FrozenBackbone,
    Preprocessing,
    weights_checksum,
)
from vqakit.models.precision import fast_dtype
from vqakit.training.feature_cache import Extractor


def feature_extractor(name: str, backbone: Backbone, device: str, precision: str) -> Extractor:
    """Takes the backbone over."""
    dtype, preprocessing = fast_dtype(device, precision), backbone.preprocessing
    identity = f"{name} {weights_checksum(backbone)} {preprocessing} {backbone.grid} {dtype}"
    encode = FrozenBackbone(backbone, device, dtype)
    return Extractor(
        identity, backbone.shape, np.float16, preprocessing.size, preprocessing.resize, encode
    )


def pixel_extractor(preprocessing: Preprocessing) -> Extractor:
    side = preprocessing.size
    return Extractor(
        str(preprocessing), (side, side, 3), np.uint8, side, preprocessing.resize, np.asarray
    )
