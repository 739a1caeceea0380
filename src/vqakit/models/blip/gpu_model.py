"""BLIP on an NVIDIA GPU, where a batch may hold questions about different pictures."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import numpy as np
from PIL import Image

from vqakit.answering import Candidate
from vqakit.answering.across_images import AcrossImages, Asked, Pixels
from vqakit.models.blip.graph_engine import GraphEngine, MixingEngine
from vqakit.models.blip.model import BlipModel
from vqakit.models.blip.reading import Reader, SeenImage, pixels_of


class GpuBlipModel(BlipModel, AcrossImages[SeenImage]):
    images_at_once = MixingEngine.pictures

    def __init__(self, name: str, reader: Reader) -> None:
        super().__init__(name, reader)
        assert isinstance(reader.engine, GraphEngine)
        self._mixer = replace(reader, engine=MixingEngine(reader.engine), drafter=None)

    def pixels_of(self, picture: Image.Image) -> Pixels:
        return pixels_of(picture, self._reader.sizes.image_side)

    def _best_answers_across(
        self, pictures: Sequence[Pixels], asked: Sequence[Asked], count: int
    ) -> list[list[Candidate]]:
        owners, bias, tokens = self._mixer.engine.see(np.concatenate(pictures))
        found = []
        for batch in batched(asked, MixingEngine.questions, strict=False):
            numbers, questions = zip(*batch, strict=True)
            image = self._mixer.remember(owners, bias, tokens[list(numbers)])
            found += self._mixer.read(image, questions).best_answers(count)
        return found
