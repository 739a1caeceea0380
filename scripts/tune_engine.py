"""Measure what the fast engine is built from, and write src/vqakit/models/blip/tuning.safetensors.

    python -m scripts.tune_engine DAQUAR_FOLDER VQA_FOLDER

Only training pictures and generated drawings are used. Three things are measured:

- the range of each linear layer's input in the image tower, for rounding it to 8 bits;
- the directions in which a change of an image token changes answers (the Fisher information),
  which is the distance that token merging uses;
- a linear probe that tells from a token how much the answers depend on it.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.photos import photos
from benchmarks.unusual_pictures import Asked, drawings
from vqakit.images import read_image
from vqakit.models.blip.checkpoint import find_checkpoint
from vqakit.models.blip.model import pixels_of
from vqakit.models.blip.network import Blip
from vqakit.models.blip.packing import pack_prefixes, pack_questions
from vqakit.models.blip.stages import Read, Write
from vqakit.models.blip.tuning import KEPT_TOKENS, TUNING_FILE, vision_fingerprint
from vqakit.models.blip.weights import load_network
from vqakit.models.blip.words import Words
from vqakit.models.devices import limit_torch_threads
from vqakit.progress import progress

PHOTOS_PER_DATA_SET = 48
DRAWINGS = 12
QUESTIONS_PER_PICTURE = 6
METRIC_DIMENSIONS = 128


def training_photos(folder: Path) -> Iterator[Asked]:
    for path, examples in photos(folder, "train"):
        yield read_image(path), [example.question for example in examples]


class Ranges:
    """Watches the inputs of the linear layers that depend on the image alone."""

    def __init__(self, network: Blip) -> None:
        self._seen: dict[str, list[Tensor]] = defaultdict(list)
        for name, layer in network.named_modules():
            watched = name.startswith("vision.") or name == "encoder.layers.0.cross_key"
            if watched and isinstance(layer, nn.Linear):
                layer.register_forward_pre_hook(lambda _, x, name=name: self._record(name, x[0]))

    def _record(self, name: str, inputs: Tensor) -> None:
        rows = inputs.detach()[0]
        self._seen[name].append(torch.stack([rows.amin(0), rows.amax(0), rows.mean(0)]))

    def results(self) -> Iterator[tuple[str, Tensor]]:
        for name, seen in self._seen.items():
            low, high, mean = torch.stack(seen, dim=1)
            yield f"range.{name}", torch.stack([low.amin(0), high.amax(0), mean.mean(0)])


class Sensitivity:
    """Sums, over pictures, how the answers respond to the tokens at one place in the tower."""

    def __init__(self, width: int) -> None:
        self._fisher, self._spread, self._gram = torch.zeros(3, width, width, dtype=torch.float64)
        self._target = torch.zeros(width, dtype=torch.float64)

    def add(self, tokens: Tensor, gradients: Tensor) -> None:
        """Both (patches, D). Every picture counts alike, however sure its answers are."""
        energy = gradients.square().sum(1, keepdim=True).clamp(min=1e-30)
        # The root keeps a few decisive tokens from drowning out the rest.
        weights = (energy / energy.mean()).sqrt()
        directions = gradients / energy.sqrt()
        self._fisher += (directions * weights).T @ directions
        centred = tokens - (tokens * weights).sum(0) / weights.sum()
        self._spread += (centred * weights).T @ centred
        normal = functional.layer_norm(tokens, tokens.shape[1:])
        normal = normal - normal.mean(0)
        self._gram += normal.T @ normal
        self._target += normal.T @ energy.log()[:, 0]

    def metric(self) -> Tensor:
        """The directions in which tokens both vary and matter, (K, D)."""
        values, vectors = torch.linalg.eigh(self._fisher)
        root = vectors * values.clamp(min=0).sqrt() @ vectors.T
        _, axes = torch.linalg.eigh(root @ self._spread @ root)
        metric = (root @ axes[:, -METRIC_DIMENSIONS:]).T
        return metric / metric.norm(dim=1).mean()

    def importance(self) -> Tensor:
        """Ridge regression from a normalised token to the log of its gradient's energy."""
        ridge = 1e-3 * self._gram.diagonal().mean() * torch.eye(len(self._gram))
        return torch.linalg.solve(self._gram + ridge, self._target)


def tokens_and_gradients(
    network: Blip, words: Words, asked: Asked
) -> Iterator[tuple[Tensor, Tensor]]:
    """At each place where tokens can be merged. The gradients' covariance is the Fisher's."""
    picture, questions = asked[0], asked[1][:QUESTIONS_PER_PICTURE]
    tokens = network.vision.embed(torch.from_numpy(pixels_of(picture, network.sizes.image_side)))
    tokens.requires_grad_()
    places = []
    for layer in network.vision.layers:
        places.append(layer.attend(tokens, None))
        tokens = layer.transform(places[-1])
    places.append(network.vision.norm(tokens))
    image = [tokens.new_zeros(1, 1, 1, tokens.shape[1]), *network.encoder.remember(places[-1])]
    text = pack_questions([words.question(question) for question in questions])
    _, *memory = Read(network)([*map(torch.from_numpy, text)], image)
    starts, ends = pack_prefixes([[(words.answer_start,)]] * len(questions))
    (scores,) = Write(network)([*map(torch.from_numpy, starts)], torch.from_numpy(ends), memory)
    signs = torch.randint(2, scores.shape) * 2 - 1
    gradients = torch.autograd.grad((scores * (scores.detach() / 2).exp() * signs).sum(), places)
    for place, gradient in zip(places, gradients, strict=True):
        yield place.detach()[0, 1:], gradient[0, 1:]


def measure(folders: list[Path], places: list[int]) -> dict[str, Tensor]:
    limit_torch_threads()
    torch.manual_seed(0)
    checkpoint = find_checkpoint("blip")
    network = load_network(checkpoint).requires_grad_(False)
    words = Words(checkpoint.tokenizer, checkpoint.sizes.positions)
    pictures = list(drawings(DRAWINGS, seed=1))
    for source in map(training_photos, folders):
        pictures += [next(source) for _ in range(PHOTOS_PER_DATA_SET)]

    ranges = Ranges(network)
    sums = {place: Sensitivity(checkpoint.sizes.vision_width) for place in places}
    with progress("Measuring", len(pictures)) as advance:
        for asked in pictures:
            for place, found in enumerate(tokens_and_gradients(network, words, asked)):
                if place in sums:
                    sums[place].add(*found)
            advance(1)
    measured = dict(ranges.results())
    for place, sensitivity in sums.items():
        measured[f"metric.{place}"] = sensitivity.metric()
        measured[f"importance.{place}"] = sensitivity.importance()
    halves = {name: tensor.half().contiguous() for name, tensor in measured.items()}
    return halves | {"vision_fingerprint": vision_fingerprint(network)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs=2, type=Path, help="DAQUAR and VQA v2")
    save_file(measure(parser.parse_args().folders, list(KEPT_TOKENS)), TUNING_FILE)
