"""A trained classic model: what its folder holds, and how it answers."""

import logging
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, override

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from vqakit.answering import Candidate, Model, Seen
from vqakit.errors import VqaError
from vqakit.images import ImageSource
from vqakit.models.classic.backbones import FrozenBackbone, build_backbone
from vqakit.models.classic.decoding import likeliest, sample, score_answers
from vqakit.models.classic.feature_files import FeatureTable
from vqakit.models.classic.manifest import (
    BACKBONE,
    FEATURES,
    VOCABULARIES,
    ClassicManifest,
    Vocabularies,
)
from vqakit.models.classic.network import Network
from vqakit.models.classic.own_parts import OwnParts
from vqakit.models.classic.text import Text
from vqakit.models.devices import limit_torch_threads, resolve_device
from vqakit.models.folder import (
    MANIFEST,
    WEIGHTS,
    intact,
    read_json,
    read_manifest,
    read_tensors,
    read_weights,
    tensors_under,
)
from vqakit.models.precision import fast_dtype
from vqakit.storage import content_key, user_path

#: An image's regions (1, R, D). A blind model has none.
type Regions = Tensor | None

_log = logging.getLogger(__name__)


class ClassicModel(Model[Regions]):
    """`scores` are those on its validation data, in percent."""

    batch_size = 128

    def __init__(
        self,
        folder: Path,
        manifest: ClassicManifest,
        text: Text,
        network: Network,
        eyes: FrozenBackbone | FeatureTable | None,
    ) -> None:
        super().__init__(str(folder))
        self.folder, self.manifest, self.scores = folder, manifest, manifest.scores
        self.text, self.network, self._eyes = text, network, eyes
        self._device = network.calibration.device
        self._chance = np.random.default_rng(manifest.training.get("seed"))
        self.reads_pixels = isinstance(eyes, FrozenBackbone)
        if isinstance(eyes, FrozenBackbone):
            self.image_side = eyes.preprocessing.size

    @override
    def see(self, image: ImageSource | Seen[Regions]) -> Seen[Regions]:
        if self.reads_pixels or isinstance(image, Seen):
            return super().see(image)
        if not isinstance(self._eyes, FeatureTable):
            return Seen(self, None)
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else None
        if name is None or (row := self._eyes.row(name)) is None:
            raise VqaError(
                f"{self.name} was trained on a feature file, so it answers only about the images "
                f"in that file, by name (such as {self._eyes.names[0]}). "
                f"{name or 'A picture without a name'} is not one of them."
            )
        return Seen(self, self._regions(self._eyes.features[row : row + 1]))

    @override
    def _encode(self, picture: Image.Image) -> Regions:
        assert isinstance(self._eyes, FrozenBackbone)
        return self._regions(self._eyes(self._eyes.preprocessing.resize(picture)[None]))

    @override
    @torch.inference_mode()
    def _best_answers(
        self, encoding: Regions, questions: list[str], count: int
    ) -> list[list[Candidate]]:
        states, _ = self._read(encoding, questions)
        ranked = likeliest(self.network, self.text, states, count)
        if self.network.settings.decoding == "sample":
            for state, candidates in zip(states, ranked, strict=True):
                drawn = sample(self.network, self.text, state, self._chance)
                candidates[:] = [drawn, *(c for c in candidates if c.text != drawn.text)][:count]
        return ranked

    @override
    @torch.inference_mode()
    def _score_choices(
        self, encoding: Regions, questions: list[str], choices: list[str]
    ) -> NDArray[np.floating]:
        encoded = enumerate(map(self.text.encode_choice, choices))
        known = {column: tokens for column, tokens in encoded if tokens}
        scores = np.full((len(questions), len(choices)), -np.inf)
        if known:
            for row, state in zip(scores, self._read(encoding, questions)[0], strict=True):
                row[list(known)] = score_answers(self.network, state, [*known.values()]).tolist()
        return scores

    @override
    @torch.inference_mode()
    def _heat_maps(self, encoding: Regions, question: str, answer: str) -> NDArray[np.float32]:
        _, attention = self._read(encoding, [question])
        if attention is None:
            raise VqaError(f"{self.name} has no attention to draw. The san presets have.")
        regions = attention.shape[-1]
        if (side := math.isqrt(regions)) ** 2 != regions:
            raise VqaError(f"The {regions} regions of {self.name} are not a square grid.")
        return np.asarray(attention.reshape(-1, side, side).float().cpu())

    @torch.inference_mode()
    def _regions(self, features: NDArray[Any]) -> Tensor:
        return self.network.see(torch.from_numpy(features).to(self._device))

    def _read(self, regions: Regions, questions: list[str]) -> tuple[Tensor, Tensor | None]:
        padded = self.text.pad_questions(list(map(self.text.encode_question, questions)))
        words = torch.from_numpy(padded).to(self._device)
        return self.network.read(words, regions, words.new_zeros(len(words)))


def load_classic(
    folder: str | os.PathLike[str],
    *,
    device: str = "auto",
    precision: str = "auto",
    encoder: Callable[[int], nn.Module] | None = None,
    fusion: Callable[[int, int], nn.Module] | None = None,
    decoder: Callable[[int, int], nn.Module] | None = None,
) -> ClassicModel:
    """`vqakit.load` for a model with parts of your own: give those that it was trained with."""
    path, own = user_path(folder), OwnParts(encoder, fusion, decoder)
    manifest = read_manifest(path, ClassicManifest)
    if own.names != manifest.own_parts:
        arguments = "".join(f", {name}=..." for name in manifest.own_parts)
        raise VqaError(
            f"{path} holds no code, so give it just the parts that you wrote for it: "
            f"vqakit.models.classic.model.load_classic(folder{arguments})."
        )
    device = resolve_device(device)
    dtype = fast_dtype(device, precision)
    limit_torch_threads()
    weights = read_weights(path, manifest)
    vocabularies = read_json(path / VOCABULARIES, Vocabularies)
    settings = manifest.architecture
    text = Text(settings, manifest.convention, vocabularies.questions, vocabularies.answers)

    eyes: FrozenBackbone | FeatureTable | None = None
    with torch.random.fork_rng([]), intact(path / WEIGHTS):
        network = Network(settings, text, manifest.feature_shape, own)
        network.load_state_dict(tensors_under("network.", weights.tensors))
        if settings.features and not settings.blind:
            stored = read_tensors(path / FEATURES)
            eyes = FeatureTable(stored.notes, stored.tensors["features"].numpy())
            _log.warning(
                "%s answers only about the %s images of its feature file, which it knows by name.",
                path,
                f"{len(eyes.names):,}",
            )
        elif not settings.blind:
            backbone = build_backbone(
                settings.backbone, "random", settings.image_side, settings.grid
            )
            if not manifest.preprocessing or (
                (manifest.preprocessing.size, manifest.feature_shape)
                != (backbone.preprocessing.size, backbone.shape)
            ):
                raise ValueError(f"the sizes of pictures in {MANIFEST} do not fit it")
            backbone.preprocessing = manifest.preprocessing
            backbone.load_state_dict(
                tensors_under("backbone.", weights.tensors) or read_tensors(path / BACKBONE).tensors
            )
            eyes = FrozenBackbone(backbone, device, dtype)
    network.to(device)
    with intact(path / MANIFEST):
        model = ClassicModel(path, manifest, text, network, eyes)
    described = msgspec.json.encode([weights.checksum, manifest, vocabularies, device, str(dtype)])
    model.fingerprint = content_key(described)
    return model
