"""What a classic model is given of each image: cached features, a file's features, or pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vqakit.data import Dataset
from vqakit.data.problems import raise_problems
from vqakit.errors import VqaError
from vqakit.models.classic.backbones import Backbone, FrozenBackbone, build_backbone
from vqakit.models.classic.feature_files import read_feature_file
from vqakit.models.classic.manifest import BACKBONE, FEATURES, Preprocessing
from vqakit.models.folder import tensor_checksum
from vqakit.storage import user_path
from vqakit.training.classic.settings import Settings
from vqakit.training.extraction import Extractor
from vqakit.training.feature_cache import cached_features


@dataclass(frozen=True)
class Sight:
    #: From images' numbers to their features, or to their pixels if there is a `backbone`.
    read: Callable[[NDArray[np.intp]], NDArray[Any]]
    #: Of an image's features: (regions, channels).
    shape: tuple[int, ...]
    #: Changes with any image, and with the weights that encode it.
    fingerprint: str
    preprocessing: Preprocessing | None = None
    #: One that is to be trained.
    backbone: Backbone | None = None
    #: What the folder must hold besides the learnt weights: tensors and notes, by file name.
    files: dict[str, tuple[dict[str, Tensor], object]] = field(default_factory=dict)


def prepare_sight(
    settings: Settings,
    images: Sequence[tuple[Dataset, str]],
    device: str,
    dtype: torch.dtype,
    *,
    ray: bool,
) -> Sight:
    """The images are numbered in the order given."""
    model, material, _ = settings
    if model.features:
        return _from_file(user_path(model.features), [name for _, name in images], settings)
    for dataset in dict.fromkeys(dataset for dataset, _ in images):
        dataset.check_images()
    backbone = build_backbone(
        model.backbone, material.backbone_weights, model.image_side, model.grid
    )
    weights, preprocessing = backbone.state_dict(), backbone.preprocessing
    checksum, side, resize = tensor_checksum(weights), preprocessing.size, preprocessing.resize
    if material.train_backbone:
        extractor = Extractor(
            str(preprocessing), (side, side, 3), np.uint8, side, resize, np.asarray
        )
    else:
        identity = f"{model.backbone} {checksum} {preprocessing} {backbone.grid} {dtype}"
        encode = FrozenBackbone(backbone, device, dtype)
        extractor = Extractor(
            identity, backbone.shape, np.float16, side, resize, encode, device=device
        )
    cached = cached_features(extractor, images, ray=ray)
    return Sight(
        cached.read,
        backbone.shape,
        cached.fingerprint + checksum,
        preprocessing,
        backbone if material.train_backbone else None,
        {} if material.train_backbone else {BACKBONE: (weights, None)},
    )


def _from_file(path: Path, names: list[str], settings: Settings) -> Sight:
    table = read_feature_file(path)
    found = list(map(table.row, names))
    raise_problems(
        f"Images that {path} lacks",
        [name for name, row in zip(names, found, strict=True) if row is None],
        f"It names its images like {table.names[0]!r}.",
    )
    shape = table.features.shape[1:]
    if settings.architecture.fusion == "attention" and shape[0] == 1:
        raise VqaError(f"Attention needs regions, and {path} has one vector for each image.")
    rows, tensors = np.array(found, np.intp), {"features": torch.from_numpy(table.features)}
    return Sight(
        lambda images: table.features[rows[images]],
        shape,
        tensor_checksum(tensors | {"rows": torch.from_numpy(rows)}),
        files={FEATURES: (tensors, table.names)},
    )
