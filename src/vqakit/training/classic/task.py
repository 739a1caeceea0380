"""A classic network and its data, as the training loop wants them."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple, override

import numpy as np
import torch
from torch import Tensor

from vqakit.metrics import question_scores, spell_answer
from vqakit.models.classic.decoding import likeliest
from vqakit.models.classic.network import Network, log_likelihood
from vqakit.models.classic.text import PAD, UNKNOWN, pad
from vqakit.training.calibration import TEMPERATURES, best_temperature
from vqakit.training.classic.corpus import Corpus, Questions
from vqakit.training.classic.images import Sight
from vqakit.training.classic.targets import Rows, Targets, epoch_targets, shuffled_in_groups
from vqakit.training.loop import Step, Task

_IMAGES_MEASURED = 256
_QUESTIONS_AT_ONCE = 128
_PRETRAINED_RATE = 0.02

_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    targets: Targets
    rows: Rows


class ClassicTask(Task[Batch]):
    def __init__(self, network: Network, corpus: Corpus, sight: Sight | None) -> None:
        super().__init__()
        self.network, self.backbone = network, sight.backbone if sight else None
        self._corpus, self._sight, self._text = corpus, sight, corpus.text
        self._material = corpus.settings.material
        uses = corpus.training.targets.item_uses(len(corpus.text.answers))
        network.start_from_prior(torch.from_numpy(uses))
        if sight and not sight.backbone:
            images = np.unique(corpus.training.images)
            sample = images[:: -(-len(images) // _IMAGES_MEASURED)]
            network.image_encoder.measure(torch.from_numpy(sight.read(sample)))

    @override
    def batches(self, size: int, chance: np.random.Generator) -> Sequence[Batch]:
        training, seed = self._corpus.training, self._corpus.settings.schedule.seed
        targets = epoch_targets(training.targets, self._material.answer_mode, seed, chance)
        images = training.images[targets.questions]
        order = shuffled_in_groups(images, self._material.questions_per_image, chance)
        # Even sizes: a last batch of one question would take a full step on noise.
        return [Batch(targets, rows) for rows in np.array_split(order, -(-len(order) // size))]

    @override
    def forward(self, batch: Batch) -> Step:
        states = self._read(self._corpus.training, batch.targets.questions[batch.rows])
        places, answers, shares = self._wanted(*batch)
        likelihood, likeliest_items = self.network.follow(states, places, answers)
        right = ((likeliest_items == answers) | (answers == PAD)).all(1)
        size = len(batch.rows)
        return Step(-(likelihood * shares).sum() / size, (right * shares).sum() / size, size)

    @override
    def rate_scale(self, parameter: str) -> float:
        pretrained = self._material.backbone_weights != "random"
        return (
            _PRETRAINED_RATE if pretrained and parameter.startswith("backbone.body.model.") else 1
        )

    @override
    def validate(self) -> dict[str, float]:
        if not (questions := self._corpus.validation):
            return {}
        said: list[str] = []
        loss = known = lenient = 0.0
        for rows, states in self._states(questions):
            said += self._answers(states)
            places, answers, shares = self._wanted(questions.targets, rows)
            likelihood, likeliest_items = self.network.follow(states, places, answers)
            # An answer that the model cannot say would make every epoch's loss infinite.
            sayable = likelihood.isfinite()
            loss -= float((likelihood * shares)[sayable].sum())
            known += float(shares[sayable].sum())
            lenient += lenient_hits(places, answers, likeliest_items)
        scores = {name: 100 * float(s.mean()) for name, s in self._scores(questions, said).items()}
        if "vqa_accuracy" in scores and self.network.settings.target != "items":
            scores["san_project_accuracy"] = 100 * lenient / len(questions)
        self._show_predictions()
        return {"loss": loss / (known or 1), **scores}

    @torch.no_grad()
    def calibrate(self) -> None:
        """Set the temperature at which confidence is truest on the validation questions."""
        if not (questions := self._corpus.validation):
            return
        self.network.calibration.fill_(1)
        said: list[str] = []
        confidences = []
        for _, states in self._states(questions):
            said += (answers := self._answers(states))
            tokens = self._tensor(pad(list(map(self._text.encode_answer, answers))))
            steps = self.network.next_items(states, tokens[:, :-1])
            at_each = [log_likelihood((steps / t).log_softmax(-1), tokens) for t in TEMPERATURES]
            confidences.append(torch.stack(at_each).cpu())
        headline = torch.from_numpy(next(iter(self._scores(questions, said).values())))
        self.network.calibration.fill_(best_temperature(torch.cat(confidences, 1), headline))

    def _read(self, questions: Questions, rows: Rows) -> Tensor:
        words = self._text.pad_questions([questions.words[row] for row in rows.tolist()])
        images, image_of = np.unique(questions.images[rows], return_inverse=True)
        regions = None
        if self._sight:
            features = self._tensor(self._sight.read(images))
            regions = self.network.see(self.backbone(features) if self.backbone else features)
        return self.network.read(self._tensor(words), regions, self._tensor(image_of))[0]

    def _states(self, questions: Questions, most: int = 0) -> Iterator[tuple[Rows, Tensor]]:
        count = min(most or len(questions), len(questions))
        for start in range(0, count, _QUESTIONS_AT_ONCE):
            rows = np.arange(start, min(start + _QUESTIONS_AT_ONCE, count))
            yield rows, self._read(questions, rows)

    def _answers(self, states: Tensor) -> list[str]:
        return [ranked[0].text for ranked in likeliest(self.network, self._text, states, 1)]

    def _scores(self, questions: Questions, said: list[str]) -> dict[str, np.ndarray]:
        convention = self._text.convention
        spelt = [spell_answer(answer, convention) for answer in said]
        return question_scores([e.answers for e in questions.examples], spelt, convention)

    def _show_predictions(self) -> None:
        parts = {"Training": self._corpus.training, "Validation": self._corpus.validation}
        for title, questions in parts.items():
            if questions and (most := self._material.show_predictions):
                said = [a for _, s in self._states(questions, most) for a in self._answers(s)]
                for e, answer in zip(questions.examples, said, strict=False):
                    _log.info("%s: %r, said %r, truth %r", title, e.question, answer, e.answers[0])

    def _wanted(self, targets: Targets, rows: Rows) -> tuple[Tensor, Tensor, Tensor]:
        places, answers, shares = targets.of(rows)
        return self._tensor(places), self._tensor(answers), self._tensor(shares)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.network.calibration.device)


def lenient_hits(places: Tensor, answers: Tensor, said: Tensor) -> int:
    """As the SAN project counts: any one person's answer is right, or `<unk>` if none is known."""
    known = answers[:, 0] != UNKNOWN
    counts = known | ~torch.isin(places, places[known])
    return int((counts & (answers == said)[:, 0]).sum())
