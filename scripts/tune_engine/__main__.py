"""Measure what the fast engine is built from, and write src/vqakit/models/blip/tuning.safetensors.

    python -m scripts.tune_engine DAQUAR_FOLDER VQA_FOLDER

Only training pictures and generated drawings are used. Three things are measured:

- the 8-bit grid for each linear layer's input in the image tower;
- the directions in which a change of an image token changes answers (the Fisher information),
  which is the distance that token merging uses;
- a linear probe that tells from a token how much the answers depend on it.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from benchmarks.photos import photos
from benchmarks.unusual_pictures import Asked, drawings
from scripts.tune_engine.rounding import Rounding
from scripts.tune_engine.sensitivity import Sensitivity
from vqakit.images import read_image
from vqakit.models.blip.checkpoint import find_checkpoint
from vqakit.models.blip.network import Blip
from vqakit.models.blip.packing import pack_prefixes, pack_questions
from vqakit.models.blip.reading import pixels_of
from vqakit.models.blip.stages import Read, Write
from vqakit.models.blip.tuning import KEPT_TOKENS, TUNING_FILE, vision_fingerprint
from vqakit.models.blip.weights import load_network
from vqakit.models.blip.words import Words
from vqakit.models.devices import limit_torch_threads
from vqakit.progress import progress

PHOTOS_PER_DATA_SET = 48
DRAWINGS = 12
QUESTIONS_PER_PICTURE = 6
# Every layer's keys and values are made from the same tokens, so one stands for all.
ROUNDED = ("vision.layers.", "encoder.layers.6.cross_value")


def training_photos(folder: Path) -> Iterator[Asked]:
    for path, examples in photos(folder, "train"):
        yield read_image(path), [example.question for example in examples]


def watch_roundings(network: Blip) -> dict[str, Rounding]:
    return {
        name: Rounding(layer, after_gelu=name.endswith("down"))
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and name.startswith(ROUNDED)
    }


def tokens_and_gradients(
    network: Blip, words: Words, asked: Asked
) -> Iterator[tuple[Tensor, Tensor]]:
    """At each place where tokens can be merged. The gradients' covariance is the Fisher's."""
    picture, questions = asked[0], asked[1][:QUESTIONS_PER_PICTURE]
    tokens = network.vision.embed(torch.from_numpy(pixels_of(picture, network.sizes.image_side)))
    first, places = tokens.requires_grad_(), []
    for layer in network.vision.layers:
        places.append(layer.attend(tokens, None))
        tokens = layer.transform(places[-1])
    tokens = network.vision.norm(tokens)
    image = [tokens.new_zeros(1, 1, 1, tokens.shape[1]), *network.encoder.remember(tokens)]
    text = pack_questions([words.question(question) for question in questions])
    _, _, *memory = Read(network)([*map(torch.from_numpy, text)], image)
    starts, ends = pack_prefixes([[(words.answer_start,)]] * len(questions))
    scores, _ = Write(network)([*map(torch.from_numpy, starts)], torch.from_numpy(ends), memory)
    signs = torch.randint(2, scores.shape) * 2 - 1
    probe = (scores * (scores.detach() / 2).exp() * signs).sum()
    _, *gradients = torch.autograd.grad(probe, [first, *places])  # through every layer
    for place, gradient in zip(places, gradients, strict=True):
        yield place.detach()[0, 1:], gradient[0, 1:]


def measure(folders: list[Path], places: list[int]) -> dict[str, Tensor]:
    limit_torch_threads()
    torch.manual_seed(0)
    torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # exact enough for these sums
    checkpoint = find_checkpoint("blip")
    network = load_network(checkpoint).requires_grad_(False)
    words = Words(checkpoint.tokenizer, checkpoint.sizes.positions)
    pictures = list(drawings(DRAWINGS, seed=1))
    for source in map(training_photos, folders):
        pictures += [next(source) for _ in range(PHOTOS_PER_DATA_SET)]

    roundings = watch_roundings(network)
    sums = {place: Sensitivity(checkpoint.sizes.vision_width) for place in places}
    with progress("Measuring", len(pictures)) as advance:
        for asked in pictures:
            for place, found in enumerate(tokens_and_gradients(network, words, asked)):
                if place in sums:
                    sums[place].add(*found)
            advance(1)
    measured = {f"grid.{name}": rounding.grid() for name, rounding in roundings.items()}
    for place, sensitivity in sums.items():
        measured[f"metric.{place}"] = sensitivity.metric()
        measured[f"importance.{place}"] = sensitivity.importance()
    halves = {name: tensor.half().contiguous() for name, tensor in measured.items()}
    return halves | {"vision_fingerprint": vision_fingerprint(network)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs=2, type=Path, help="DAQUAR and VQA v2")
    save_file(measure(parser.parse_args().folders, list(KEPT_TOKENS)), TUNING_FILE)
