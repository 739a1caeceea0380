"""Turning pictures into arrays, in this process or on Ray."""

import logging
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from PIL import Image

from vqakit.cluster import on_ray
from vqakit.cores import usable_cores
from vqakit.data import Dataset
from vqakit.images import ImageSource, image_content, read_image

if TYPE_CHECKING:
    from vqakit.cluster.parcel import Parcel
    from vqakit.cluster.worker import Started

#: Some keys, and their arrays stacked.
type Encoded = tuple[list[bytes], NDArray[Any]]
type _Named = tuple[ImageSource, str]

_log = logging.getLogger(__name__)


class Recipe(NamedTuple):
    """How another machine makes an extractor, from the model's name or its copy of the folder."""

    make: Callable[[str], Extractor]
    model: str


@dataclass(frozen=True, slots=True)
class Extractor:
    """How pictures become arrays. `identity` must change whenever the result would."""

    identity: str
    shape: tuple[int, ...]
    dtype: DTypeLike
    image_side: int
    #: Runs on several threads, a picture at a time.
    prepare: Callable[[Image.Image], NDArray[Any]]
    #: Takes prepared pictures, stacked.
    encode: Callable[[NDArray[Any]], NDArray[Any]]
    batch_size: int = 8
    #: Where `encode` runs.
    device: str = "cpu"
    #: Without one, the extractor itself is pickled for Ray's workers.
    recipe: Recipe | None = None


def extract(extractor: Extractor, images: list[tuple[Dataset, str]]) -> Generator[NDArray[Any]]:
    return _extract(extractor, ((dataset.image(name), name) for dataset, name in images))


def extract_on_ray(
    extractor: Extractor, images: Mapping[bytes, tuple[Dataset, str]]
) -> Generator[Encoded]:
    """In the order that they finish."""

    def read(key: bytes) -> _Named:
        dataset, name = images[key]
        return image_content(dataset.image(name)), name

    with on_ray():
        from vqakit.cluster.parcel import Parcel
        from vqakit.cluster.pool import Pool

        make, model = extractor.recipe or Recipe(lambda _: extractor, "")
        pool = Pool(partial(_start, make, Parcel(model)), extractor.device.removesuffix(":0"))
        if pool.facts != extractor.identity:
            _log.warning("The workers have another kind of processor, so features differ a little.")
        for key, values in pool.map(read, list(images)):
            yield [key], values[None]


def _start(
    make: Callable[[str], Extractor], model: Parcel, _device: str
) -> Started[str, _Named, NDArray[Any]]:
    from vqakit.cluster.worker import Started

    extractor = make(model.open())
    return Started(
        extractor.identity, lambda chunk: list(np.concatenate([*_extract(extractor, chunk)]))
    )


def _extract(extractor: Extractor, images: Iterable[_Named]) -> Generator[NDArray[Any]]:
    def prepare(image: _Named) -> NDArray[Any]:
        source, name = image
        return extractor.prepare(read_image(source, side=extractor.image_side, name=name))

    with ThreadPoolExecutor(usable_cores()) as pool:
        prepared = pool.map(prepare, images, buffersize=2 * extractor.batch_size)
        for batch in batched(prepared, extractor.batch_size, strict=False):
            yield extractor.encode(np.stack(batch))
