"""Fit the guesser of first tokens, and write src/vqakit/models/blip/drafts.safetensors.

    python -m scripts.fit_drafts DAQUAR_FOLDER VQA_FOLDER

It learns to imitate the decoder, on training pictures. It can change the speed, never an answer.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from benchmarks.photos import photos
from vqakit.images import read_image
from vqakit.models.blip.checkpoint import find_checkpoint
from vqakit.models.blip.drafts import DRAFTS_FILE, Drafter
from vqakit.models.blip.model import open_reader
from vqakit.models.devices import limit_torch_threads
from vqakit.progress import progress

PHOTOS = (80, 320)  # of DAQUAR and of VQA, whose pictures vary far more
QUESTIONS_PER_PHOTO = 16
TOKENS = 2048
RANK = 192
RIDGE = 0.03


def asked(folders: list[Path]) -> Iterator[tuple[Path, list[str]]]:
    """Each photo's own questions, filled up with those about others."""
    found = [photos(folder, "train") for folder in folders]
    pool = sorted({each.question for data in found for _, examples in data for each in examples})
    pool = [question for question in pool if not question.lower().startswith(("is ", "are "))]
    chance = random.Random(0)
    for data, count in zip(found, PHOTOS, strict=True):
        for path, examples in data[:count]:
            questions = [each.question for each in examples]
            yield path, (questions + chance.sample(pool, QUESTIONS_PER_PHOTO))[:QUESTIONS_PER_PHOTO]


def summaries_and_scores(work: list[tuple[Path, list[str]]]) -> tuple[Tensor, Tensor]:
    reader = open_reader(find_checkpoint("blip"), "cpu", "auto")
    summaries, scores = [], []
    with progress("Asking", len(work)) as advance:
        for path, questions in work:
            reading = reader.read(reader.see(read_image(path)), questions)
            summaries.append(reading.summaries)
            scores.append(reading.opening.tokens)
            advance(1)
    return torch.from_numpy(np.concatenate(summaries)), torch.from_numpy(np.concatenate(scores))


def fit(summaries: Tensor, scores: Tensor) -> dict[str, Tensor]:
    """Reduced-rank ridge regression to the log probabilities of the tokens that come up most."""
    tokens = (scores / 2).exp().mean(0).topk(TOKENS).indices
    targets = scores[:, tokens] - scores[:, tokens].mean(1, keepdim=True)
    inputs = summaries - summaries.mean(0)
    gram = inputs.T @ inputs
    ridge = RIDGE * gram.diagonal().mean() * torch.eye(len(gram))
    weights = torch.linalg.solve(gram + ridge, inputs.T @ targets)
    up = torch.linalg.eigh(weights.T @ gram @ weights).eigenvectors[:, -RANK:]
    down = (weights @ up).T
    bias = targets.mean(0) - up @ down @ summaries.mean(0)
    return {"tokens": tokens.int(), "down": down.half(), "up": up.half(), "bias": bias.half()}


def share_guessed(summaries: Tensor, scores: Tensor) -> float:
    guesses = map(Drafter().guess, summaries.numpy())
    best = scores.argmax(1).tolist()
    return float(np.mean([(token,) in some for token, some in zip(best, guesses, strict=True)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs=2, type=Path, help="DAQUAR and VQA v2")
    limit_torch_threads()
    summaries, scores = summaries_and_scores(list(asked(parser.parse_args().folders)))
    held_out = torch.arange(len(scores)) // QUESTIONS_PER_PHOTO % 10 == 0
    fitted = fit(summaries[~held_out], scores[~held_out])
    save_file({name: tensor.contiguous() for name, tensor in fitted.items()}, DRAFTS_FILE)
    print(f"Guessed on other photos: {share_guessed(summaries[held_out], scores[held_out]):.1%}")


if __name__ == "__main__":
    main()
