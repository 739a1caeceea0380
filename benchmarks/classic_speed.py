"""An epoch of `san` on DAQUAR, beside the same model in two plain PyTorch loops.

python -m benchmarks.classic_speed DAQUAR

The loop that runs the backbone on every batch is timed on two batches, and scaled to an epoch.
"""

import json
import statistics
import sys
import time
from itertools import islice
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import vqakit
from vqakit.images import read_image
from vqakit.models.classic.backbones import build_backbone
from vqakit.models.precision import fast_dtype
from vqakit.training.classic.corpus import Corpus
from vqakit.training.classic.images import prepare_sight
from vqakit.training.classic.settings import preset_settings


class PlainSan(nn.Module):
    """The preset's sizes and dropouts, written the usual way: each question has its own image."""

    def __init__(self, settings, words, answers, channels):
        super().__init__()
        self.settings, size, inner = settings, sum(settings.filters), settings.attention_size
        self.embedding = nn.Embedding(words, settings.embedding_size)
        self.filters = nn.ModuleList(
            nn.Conv1d(settings.embedding_size, count, width)
            for width, count in zip(settings.filter_widths, settings.filters, strict=True)
        )
        self.projection, self.output = nn.Linear(channels, size), nn.Linear(size, answers)
        self.hops = nn.ModuleList(
            nn.ModuleList([nn.Linear(size, inner), nn.Linear(size, inner), nn.Linear(inner, 1)])
            for _ in range(settings.hops)
        )

    def forward(self, words, features):
        vectors = functional.dropout(self.embedding(words), self.settings.embedding_dropout).mT
        query = torch.cat([view(vectors).tanh().amax(2) for view in self.filters], 1)
        regions = self.projection(
            functional.dropout(features, self.settings.feature_dropout)
        ).tanh()
        for of_image, of_question, score in self.hops:
            weights = score((of_image(regions) + of_question(query)[:, None]).tanh()).softmax(1)
            query = query + (weights * regions).sum(1)
        return self.output(functional.dropout(query, self.settings.dropout))


def plain_epoch(corpus, features_of, channels, batches_timed):
    text, training, size = corpus.text, corpus.training, corpus.settings.schedule.batch_size
    model = PlainSan(corpus.settings.architecture, len(text.words), len(text.answers), channels)
    optimizer = torch.optim.Adam(model.parameters())
    answers = torch.from_numpy(training.targets.table[training.targets.answers, 0])
    seconds = []
    for rows in islice(torch.randperm(len(training)).split(size), batches_timed):
        start = time.perf_counter()
        words = torch.from_numpy(text.pad_questions([training.words[row] for row in rows]))
        scores = model(words, features_of(training.images[rows]))
        functional.cross_entropy(scores, answers[rows]).backward()
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(time.perf_counter() - start)
    return statistics.median_low(seconds) * len(training) / size


def our_epoch(daquar):
    """Validation included, which the plain loops leave out."""
    with TemporaryDirectory() as folder:
        model = vqakit.train("san", daquar, folder, settings={"epochs": 3})
        lines = (model.folder / "curves.jsonl").read_text().splitlines()
    return statistics.median(json.loads(line)["seconds"] for line in lines)


def main(daquar):
    ours = our_epoch(daquar)
    settings = preset_settings("san", {})
    model = settings.architecture
    corpus = Corpus(vqakit.read_dataset(daquar, learning=True), None, settings)
    sight = prepare_sight(settings, corpus.images, "cpu", fast_dtype("cpu", "auto"))
    cached = torch.from_numpy(sight.read(np.arange(len(corpus.images)))).float()
    backbone = build_backbone(model.backbone, "pretrained", model.image_side, model.grid)

    @torch.no_grad()
    def from_pixels(numbers):
        pictures = (
            read_image(data.image(name)) for data, name in (corpus.images[n] for n in numbers)
        )
        return backbone(torch.from_numpy(np.stack([*map(backbone.preprocessing.resize, pictures)])))

    timings = {
        "vqakit": ours,
        "plain, cached features": plain_epoch(corpus, cached.__getitem__, sight.shape[1], 24),
        "plain, backbone on every batch": plain_epoch(corpus, from_pixels, sight.shape[1], 2),
    }
    for name, seconds in timings.items():
        print(f"{name:32}{seconds:8.1f} s an epoch {seconds / ours:8.1f}x")


if __name__ == "__main__":
    main(sys.argv[1])
