"""Compare BLIP's answers in float16 with those in float32, on DAQUAR's test photos.

python -m benchmarks.gpu_accuracy DAQUAR_FOLDER [--device cpu]
"""

import argparse
from pathlib import Path

import numpy as np
from torch.nn import functional
from torch.overrides import TorchFunctionMode

import vqakit
from benchmarks.photos import photos
from vqakit.models.blip.checkpoint import find_checkpoint
from vqakit.models.blip.model import BlipModel
from vqakit.models.blip.reading import Reader
from vqakit.models.blip.torch_engine import TorchEngine
from vqakit.models.blip.weights import load_network
from vqakit.models.blip.words import Words


class SummingInFloat32(TorchFunctionMode):
    """As a GPU does. Most CPUs have no float16 arithmetic, and would take hours."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        if function in {functional.linear, functional.scaled_dot_product_attention}:
            wide = (None if tensor is None else tensor.float() for tensor in arguments)
            return function(*wide).to(arguments[0].dtype)
        return function(*arguments, **options or {})


def half_on_the_cpu(name: str) -> BlipModel:
    checkpoint = find_checkpoint(name)
    engine = TorchEngine(load_network(checkpoint), half=True)
    words = Words(checkpoint.tokenizer, checkpoint.sizes.positions)
    SummingInFloat32().__enter__()
    return BlipModel(name, Reader(engine, words, checkpoint.sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("daquar", type=Path)
    parser.add_argument("--model", default="blip")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--photos", type=int, default=40)
    arguments = parser.parse_args()
    name, device = arguments.model, arguments.device
    asked = photos(arguments.daquar, "test")[: arguments.photos]

    def answers(model: vqakit.Model, together: bool = True) -> list[vqakit.Answer]:
        found = []
        for path, examples in asked:
            questions = [example.question for example in examples]
            found += (
                model.ask(path, questions) if together else [model.ask(path, q) for q in questions]
            )
        return found

    def compare(label: str, ones: list[vqakit.Answer], others: list[vqakit.Answer]) -> None:
        pairs = list(zip(ones, others, strict=True))
        same = sum(one.text == other.text for one, other in pairs)
        gaps = np.array([abs(one.confidence - other.confidence) for one, other in pairs])
        print(
            f"{label}: {same} of {len(pairs)} answers are the same; "
            f"{(gaps == 0).sum()} confidences are equal; "
            f"they differ by {gaps.mean():.2g} on average, {gaps.max():.2g} at most."
        )

    exact = answers(vqakit.load(name, device, "full"))
    half = half_on_the_cpu(name) if device == "cpu" else vqakit.load(name, device)
    compare("float16 and float32", together := answers(half), exact)
    if device != "cpu":
        compare("Alone and in a list", answers(half, together=False), together)


if __name__ == "__main__":
    main()
