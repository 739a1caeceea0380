"""Judging lessons on held-out rows, and choosing how much of a say the base model keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vqakit.metrics.confidence import reliability
from vqakit.metrics.groups import Floats
from vqakit.metrics.uncertainty import intervals
from vqakit.models.taught.lesson import Blend, Evidence, Lesson, Scored
from vqakit.models.taught.manifest import HeldOut, Threshold
from vqakit.training.calibration import TEMPERATURES
from vqakit.training.teaching.table import Rows, Table

#: For a lesson that nothing was held out from.
USUAL_BLEND = Blend(1.0, 0.1)

_BASE_SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.0)
_WANTED_PRECISION = 0.9
_FEWEST_CONFIDENT = 10


@dataclass(frozen=True)
class Exam:
    """A lesson, and rows that it did not learn from."""

    lesson: Lesson
    rows: Rows
    logits: np.ndarray
    covered: np.ndarray
    #: The answers of the decoder that the lesson is blended with, and those of the base model.
    general: list[Scored]
    before: list[Scored]

    @classmethod
    def of(
        cls,
        lesson: Lesson,
        rows: Rows,
        class_tokens: np.ndarray,
        evidence: Evidence,
        general: list[Scored],
        before: list[Scored],
    ) -> Exam:
        familiar = np.array(list(map(lesson.domain.covers_picture, class_tokens)))
        covered = familiar & lesson.domain.covers_questions(evidence.states)
        return cls(lesson, rows, lesson.logits(evidence), covered, general, before)

    def answers(self, blend: Blend) -> list[Scored]:
        lesson = replace(self.lesson, blend=blend)
        return [
            lesson.best_answers(logits, [general], 1)[0] if covered else before
            for logits, covered, general, before in zip(
                self.logits, self.covered, self.general, self.before, strict=True
            )
        ]


class Verdict(NamedTuple):
    blend: Blend
    #: The sum over rows of 2 x confidence x credit - confidence², as in Brier's score. It rises
    #: with right answers and with true confidence, and is steadier than accuracy.
    merit: float


def best_blend(table: Table, exams: Sequence[Exam]) -> Verdict | None:
    """The best of those that score no lower than the base model, if any does."""
    merits, gains = np.sum([_outcomes(table, exam) for exam in exams], 0)
    temperatures, shares = np.meshgrid(TEMPERATURES, _BASE_SHARES, indexing="ij")
    # A handful of rows is no reason to move far from the usual.
    doubt = np.log(temperatures) ** 2 / 10 + (shares - USUAL_BLEND.base_share) ** 2 / 2
    best = np.where(gains > -1e-9, merits - doubt, -np.inf).argmax()
    blend = Blend(float(temperatures.flat[best]), float(shares.flat[best]))
    return Verdict(blend, float(merits.flat[best])) if gains.flat[best] > -1e-9 else None


def merit_of(table: Table, exam: Exam, blend: Blend) -> float:
    return float(_merit(*_graded(table, exam.rows, exam.answers(blend))).sum())


def held_out_scores(table: Table, exams: Sequence[Exam], blend: Blend) -> HeldOut:
    rows = np.concatenate([exam.rows for exam in exams])
    before = [answer for exam in exams for answer in exam.before]
    after = [answer for exam in exams for answer in exam.answers(blend)]
    confidence, credit = _graded(table, rows, after)
    images = np.unique_inverse(table.images[rows]).inverse_indices
    gains = credit - _graded(table, rows, before)[1]
    low, high = 100 * intervals(gains[None], images, lowest=-1)[0]

    def percent(answers: list[Scored]) -> dict[str, float]:
        scores = table.scores(rows, [text for text, _ in answers])
        return {key: round(100 * float(each.mean()), 2) for key, each in scores.items()}

    return HeldOut(
        questions=len(rows),
        images=int(images.max()) + 1,
        before=percent(before),
        after=percent(after),
        gain=(round(float(low), 2), round(float(high), 2)),
        calibration_error=round(reliability(confidence, credit).calibration_error, 4),
        threshold=lowest_threshold(confidence, credit),
    )


def lowest_threshold(confidence: Floats, credit: Floats) -> Threshold | None:
    for least in np.arange(100) / 100:
        kept = credit[confidence >= least]
        if len(kept) >= _FEWEST_CONFIDENT and kept.mean() >= _WANTED_PRECISION:
            answered, precision = 100 * len(kept) / len(credit), 100 * float(kept.mean())
            return Threshold(float(least), round(answered, 2), round(precision, 2))
    return None


def _outcomes(table: Table, exam: Exam) -> Floats:
    """Merit, and credit gained over the base model: (2, temperatures, base shares).

    The answer is always the head's favourite or the decoder's, so only those two are followed.
    """
    answers, places = exam.lesson.answers, np.arange(len(exam.rows))
    favourites = exam.logits.argmax(1)
    numbers = np.array(exam.lesson.numbers_of([text for text, _ in exam.general]))
    credit = table.credit(exam.rows, [answers.texts[number] for number in favourites.tolist()])
    general = _graded(table, exam.rows, [(answers.spell(text), s) for text, s in exam.general])
    before = _graded(table, exam.rows, exam.before)
    shares, outcomes = np.array(_BASE_SHARES)[:, None], []
    for temperature in TEMPERATURES:
        taught = Blend(temperature, 0).taught(exam.logits)
        head = (1 - shares) * taught[places, favourites]
        decoder = (1 - shares) * taught[places, numbers] * (numbers >= 0) + shares * general[0]
        sure = np.where(exam.covered, np.maximum(head, decoder), before[0])
        right = np.where(exam.covered, np.where(head > decoder, credit, general[1]), before[1])
        outcomes.append([_merit(sure, right).sum(1), (right - before[1]).sum(1)])
    return np.array(outcomes).swapaxes(0, 1)


def _graded(table: Table, rows: Rows, answers: list[Scored]) -> tuple[Floats, Floats]:
    """Each answer's confidence and credit."""
    texts, scores = zip(*answers, strict=True)
    return np.exp(scores), table.credit(rows, list(texts))


def _merit(confidence: Floats, credit: Floats) -> Floats:
    return confidence * (2 * credit - confidence)
