"""Learning a head and an adapter for the question encoder together, on cached image tokens."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vqakit.models.blip.network import Blip
from vqakit.models.blip.packing import (
    Packed,
    pack_by_image,
    pack_prefixes,
    pack_questions,
    with_idle_tokens,
)
from vqakit.models.blip.stages import Read, Remember, Write
from vqakit.models.blip.words import Words
from vqakit.models.precision import computing_in
from vqakit.models.taught.lesson import HINTS
from vqakit.models.taught.stored import Adapter
from vqakit.training.loop import Step, Task
from vqakit.training.schedule import Schedule
from vqakit.training.teaching.observations import Pictures
from vqakit.training.teaching.scorer import Scorer, rate_scale
from vqakit.training.teaching.table import Rows, Table

#: Some questions about each of some images.
type Batch = list[Rows]

_RANK = 32
_ADAPTED = ("qkv", "out", "cross_query", "cross_out", "mlp.up", "mlp.down")
_QUESTIONS_PER_IMAGE = 8  # at a time; they share its keys and values, but make a batch less varied
_BATCH_SIZE = 32
_TOKENS_TOGETHER = 32
_RATE = 5e-4
_HEAD_RATE = 0.5
_DECODER_WEIGHT = 0.5
_ROWS_TO_SEE = 24_000
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 12


def deep_schedule(rows: int) -> Schedule:
    epochs = min(max(round(_ROWS_TO_SEE / rows), _FEWEST_EPOCHS), _MOST_EPOCHS)
    return Schedule(
        epochs=epochs,
        batch_size=_BATCH_SIZE,
        learning_rate=_RATE,
        weight_decay=0.5,
        clip_norm=1.0,
        patience=2,
    )


class _LowRank(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        bound = layer.in_features**-0.5
        self.down = nn.Parameter(torch.empty(_RANK, layer.in_features).uniform_(-bound, bound))
        self.up = nn.Parameter(torch.zeros(layer.out_features, _RANK))
        layer.register_forward_hook(lambda _, inputs, output: self(inputs[0], output))

    def forward(self, inputs: Tensor, output: Tensor) -> Tensor:
        return torch.addmm(output, functional.linear(inputs, self.down), self.up.T)


class _Frozen:
    """The text towers. Not a module, so that they stay out of checkpoints."""

    def __init__(self, network: Blip, device: str, dtype: torch.dtype) -> None:
        self.remember, self.read, self.write = Remember(network), Read(network), Write(network)
        for stage in (self.read, self.write):
            for layer in stage.requires_grad_(False).to(device).modules():
                if isinstance(layer, nn.Linear):  # or autocast would convert them at every step
                    layer.weight = nn.Parameter(layer.weight.to(dtype), requires_grad=False)
        self.device, self.dtype = device, dtype


class DeepTask(Task[Batch]):
    """It takes `network` apart. `held_out` rows are scored after each epoch."""

    def __init__(
        self,
        scorer: Scorer,
        network: Blip,
        words: Words,
        table: Table,
        pictures: Pictures,
        held_out: Rows,
        device: str,
        dtype: torch.dtype,
    ) -> None:
        super().__init__()
        self._frozen = _Frozen(network, device, dtype)
        self._words, self._table, self._pictures, self._held_out = words, table, pictures, held_out
        layers = dict(network.encoder.named_modules())
        self._names = [name for name in layers if name.split(".", 2)[-1] in _ADAPTED]
        self.scorer = scorer
        self.changes = nn.ModuleList(_LowRank(layers[name]) for name in self._names)

    def adapter(self) -> Adapter:
        return {
            f"{name}.{part}": weights.numpy(force=True).copy()
            for name, change in zip(self._names, self.changes, strict=True)
            for part, weights in change.named_parameters()
        }

    @override
    def batches(self, size: int, chance: np.random.Generator) -> Sequence[Batch]:
        """Of places among the scorer's targets."""
        rows = self.scorer.targets.rows
        groups = _by_image(chance.permutation(len(rows)), self._table.images[rows])
        return _filled([groups[number] for number in chance.permutation(len(groups))], size)

    @override
    def forward(self, batch: Batch) -> Step:
        places = np.concatenate(batch)
        logits, first_tokens = self._score([self.scorer.targets.rows[group] for group in batch])
        step = self.scorer.step(logits, places)
        # The decoder knows which words are alike, and teaches that to the encoder.
        numbers, shares = self.scorer.wanted(places)
        tokens = self.scorer.first_tokens[numbers]
        surprise = -(first_tokens.gather(1, tokens) * shares * (tokens > 0)).sum(1).mean()
        return step._replace(loss=step.loss + _DECODER_WEIGHT * surprise)

    @override
    def rate_scale(self, parameter: str) -> float:
        return _HEAD_RATE * rate_scale(parameter) if parameter.startswith("scorer.") else 1.0

    @override
    def validate(self) -> dict[str, float]:
        table, answers = self._table, self.scorer.targets.answers
        batches = _filled(_by_image(self._held_out, table.images), 2 * _BATCH_SIZE)
        with computing_in(self._frozen.dtype, self._frozen.device):
            scores = torch.cat([self._score(batch)[0].log_softmax(1).cpu() for batch in batches])
        rows = np.concatenate([group for batch in batches for group in batch])
        credit = table.credit(rows, [answers.texts[number] for number in scores.argmax(1).tolist()])
        truths = [answers.find(table.examples[row].answers[0]) for row in rows.tolist()]
        sayable = [float(scores[row, n]) for row, n in enumerate(truths) if n is not None]
        return {"loss": -sum(sayable) / (len(sayable) or 1), "accuracy": 100 * float(credit.mean())}

    def _score(self, groups: Batch) -> tuple[Tensor, Tensor]:
        """The head's logits for rows of the table, and the decoder's for their first token."""
        frozen, table, words = self._frozen, self._table, self._words
        asked = [[words.question(table.examples[row].question) for row in rows] for rows in groups]
        questions = [question for group in asked for question in group]
        images = table.images[[rows[0] for rows in groups]]
        bias, tokens = (part.float() for part in self._tensors(self._pictures.read(images)))
        by_image = Packed(*self._tensors(with_idle_tokens(pack_by_image(asked), _TOKENS_TOGETHER)))
        states, _ = frozen.read.encoder(by_image, frozen.remember(tokens), bias, shared=False)
        by_question = Packed(*self._tensors(pack_questions(questions, lanes=1)))
        summaries, *memory = frozen.read.conclude(by_question, states)
        starts, ends = pack_prefixes([[(words.answer_start,)]] * len(questions), lanes=1)
        first, opening = frozen.write(self._tensors(starts), *self._tensors([ends]), memory)
        last_hint = first.topk(min(HINTS, first.shape[1])).values[:, -1:]
        lifts = (first[:, self.scorer.first_tokens] - last_hint).relu()
        return self.scorer(torch.cat([summaries.float(), opening.float()], 1), lifts), first

    def _tensors(self, arrays: Sequence[Any]) -> list[Tensor]:
        return list(map(partial(torch.as_tensor, device=self._frozen.device), arrays))


def _by_image(items: Rows, images: Rows) -> list[Rows]:
    """Even groups of items that have one image, which is `images[item]`."""
    items = items[np.argsort(images[items], kind="stable")]
    return [
        group
        for alike in np.split(items, np.flatnonzero(np.diff(images[items])) + 1)
        for group in np.array_split(alike, math.ceil(len(alike) / _QUESTIONS_PER_IMAGE))
    ]


def _filled(groups: list[Rows], size: int) -> list[Batch]:
    """Batches of about `size` items each."""
    ends = np.cumsum(list(map(len, groups)))
    numbers = (ends - 1) * math.ceil(ends[-1] / size) // ends[-1]
    cuts = [0, *(np.flatnonzero(np.diff(numbers)) + 1), len(groups)]
    return [groups[start:end] for start, end in pairwise(cuts)]
