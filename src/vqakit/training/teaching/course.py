"""The stages of teaching, from cached states to a judged lesson."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, override

import numpy as np

from vqakit.models.blip.weights import load_network
from vqakit.models.folder import tensor_checksum
from vqakit.models.precision import fast_dtype
from vqakit.models.taught.adapter import adapted_reader
from vqakit.models.taught.lesson import Domain, Lesson
from vqakit.models.taught.manifest import HeldOut
from vqakit.models.taught.stored import Adapter
from vqakit.training import loop, processes
from vqakit.training.holdout import held_out_folds
from vqakit.training.run_folder import RunFolder
from vqakit.training.schedule import History
from vqakit.training.teaching.deep import DeepTask, deep_schedule
from vqakit.training.teaching.domain import find_domain, general_questions, picture_gate, sample
from vqakit.training.teaching.exam import (
    USUAL_BLEND,
    Exam,
    Verdict,
    best_blend,
    held_out_scores,
    merit_of,
)
from vqakit.training.teaching.observations import Asked, Eyes, Observations, Pictures
from vqakit.training.teaching.quick import QuickTask, lengths_to_try, quick_schedule
from vqakit.training.teaching.scorer import Scorer
from vqakit.training.teaching.table import Rows, Table

_FOLDS = 5
#: Small tables reach the first of these in several folds.
_ENOUGH_HELD_OUT, _USUAL_HELD_OUT, _MOST_HELD_OUT = 400, 700, 3000
#: What shorter training must gain. Where nothing tells them apart, longer recalls its rows better.
_CLEAR_MERIT = 0.5

_log = logging.getLogger(__name__)


class Result(NamedTuple):
    lesson: Lesson
    adapter: Adapter
    learnt_questions: int
    held_out: HeldOut | None


class _Trial(NamedTuple):
    length: int
    exams: list[Exam]
    verdict: Verdict


class _Stage(RunFolder):
    """Checkpoints only, inside a folder that the run has claimed."""

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path = path

    @override
    def write_curves(self, history: History, best: int, *, draw: bool) -> None:
        pass


class Course:
    """Each stage keeps its checkpoint under `workshop`, so one that has finished is not redone."""

    def __init__(self, table: Table, eyes: Eyes, pictures: Pictures, workshop: Path) -> None:
        self._table, self._eyes, self._pictures, self._workshop = table, eyes, pictures, workshop
        self._dtype = fast_dtype(eyes.device, eyes.precision)
        self._rows, self._general = np.arange(len(table)), general_questions(table)
        #: The table's rows, then the general questions.
        self.observed = Observations(pictures, eyes.reader, self._asked(self._rows))

    def teach(self, *, deep: bool) -> Result:
        if not (folds := self._folds()):
            if deep:
                _log.warning("With one image, fine-tuning cannot be checked, so it is left out.")
            lesson = self._quick("all", self._rows, lengths_to_try(len(self._rows))[-1])
            return Result(lesson, {}, len(self._rows), None)
        _log.info("Learning, with %s rows held out.", f"{sum(map(len, folds)):,}")
        trial = self._best_trial(folds)
        if deep:
            to_beat = merit_of(self._table, trial.exams[0], trial.verdict.blend)
            if result := self._deep(folds[0], to_beat):
                return result
            _log.warning("Fine-tuning did no better on held-out rows, so the quick model is kept.")
        _log.info("Learning again, from all rows.")
        lesson = replace(self._quick("all", self._rows, trial.length), blend=trial.verdict.blend)
        held_out = held_out_scores(self._table, trial.exams, lesson.blend)
        return Result(lesson, {}, len(self._rows), held_out)

    def assist(self, *, deep: bool) -> None:
        """The other processes' part, while the first teaches. Only fine-tuning gains from them."""
        if deep and (folds := self._folds()):
            self._fine_tune(np.setdiff1d(self._rows, folds[0]), folds[0])

    def _folds(self) -> list[Rows]:
        """By content, so that a picture saved under two names is on one side."""
        pictures = np.unique_inverse(self._pictures.keys).inverse_indices[self._table.images]
        rows = len(pictures)
        held = min(rows / _FOLDS, max(_USUAL_HELD_OUT, rows / 50), _MOST_HELD_OUT)
        count = min(_FOLDS, math.ceil(_ENOUGH_HELD_OUT / held))
        folds = held_out_folds(int(pictures.max()) + 1, held / rows, count, seed=0)
        return [np.flatnonzero(np.isin(pictures, fold)) for fold in folds]

    def _best_trial(self, folds: list[Rows]) -> _Trial:
        others = [np.setdiff1d(self._rows, fold) for fold in folds]
        domains = list(map(self._domain, others))
        trials = []
        for length in lengths_to_try(len(self._rows)):
            exams = []
            for number, (fold, rows, domain) in enumerate(zip(folds, others, domains, strict=True)):
                lesson = self._quick(f"fold-{number}", rows, length, domain)
                exams.append(self._exam(lesson, fold, self.observed, fold))
            verdict = best_blend(self._table, exams)
            assert verdict  # with the whole share, the answers are the base model's
            trials.append(_Trial(length, exams, verdict))
        return max(
            trials, key=lambda trial: trial.verdict.merit + _CLEAR_MERIT * (trial.length > 1)
        )

    def _quick(self, name: str, rows: Rows, length: int, domain: Domain | None = None) -> Lesson:
        task = QuickTask(self._scorer(rows), self.observed, length)
        stage = _Stage(self._workshop / f"{name}-times-{length}")
        with processes.apart(), _without_epoch_lines():
            loop.fit(task, quick_schedule(len(rows)), stage, self._eyes.device, self._dtype)
        return _lesson(task.scorer, domain or self._domain(rows))

    def _deep(self, fold: Rows, to_beat: float) -> Result | None:
        eyes, rows = self._eyes, np.setdiff1d(self._rows, fold)
        scorer, adapter = self._fine_tune(rows, fold)
        # It is judged on the states that its own engine gives.
        reader = adapted_reader(eyes.reader, eyes.checkpoint, adapter, eyes.device, eyes.precision)
        some = sample(rows)
        asked = self._asked(np.concatenate([fold, some]))
        with processes.apart():
            observed = Observations(self._pictures, reader, asked, tensor_checksum(adapter))
        held, taught, general = np.split(range(len(asked)), np.cumsum([len(fold), len(some)]))
        domain = find_domain(
            picture_gate(self._table, self.observed, rows),
            *(observed.evidence(places).states for places in (taught, general)),
        )
        exam = self._exam(_lesson(scorer, domain), fold, observed, held)
        verdict = best_blend(self._table, [exam])
        if not verdict or verdict.merit <= to_beat:
            return None
        held_out = held_out_scores(self._table, [exam], verdict.blend)
        return Result(replace(exam.lesson, blend=verdict.blend), adapter, len(rows), held_out)

    def _fine_tune(self, rows: Rows, fold: Rows) -> tuple[Scorer, Adapter]:
        eyes, schedule = self._eyes, deep_schedule(len(rows))
        _log.info("Fine-tuning for up to %d epochs.", schedule.epochs)
        data = eyes.reader.words, self._table, self._pictures, fold
        with loop.seeded(schedule.seed):
            network = load_network(eyes.checkpoint)
            task = DeepTask(self._scorer(rows), network, *data, eyes.device, self._dtype)
        del network  # and with it the image tower
        loop.fit(task, schedule, _Stage(self._workshop / "deep"), eyes.device, self._dtype)
        return task.scorer, task.adapter()

    def _scorer(self, rows: Rows) -> Scorer:
        with loop.seeded(0):
            return Scorer(self._table.targets(rows), self.observed, self._eyes.reader.words)

    def _domain(self, rows: Rows) -> Domain:
        general = np.arange(len(self._rows), len(self.observed))
        states = (self.observed.evidence(places).states for places in (sample(rows), general))
        return find_domain(picture_gate(self._table, self.observed, rows), *states)

    def _exam(self, lesson: Lesson, rows: Rows, observed: Observations, places: Rows) -> Exam:
        """The table's `rows` lie at `places` in `observed`."""
        seen = observed.class_tokens(places), observed.evidence(places), observed.answers(places)
        return Exam.of(lesson, rows, *seen, self.observed.answers(rows))

    def _asked(self, rows: Rows) -> list[Asked]:
        images, examples = self._table.images, self._table.examples
        return [(int(images[row]), examples[row].question) for row in rows] + self._general


def _lesson(scorer: Scorer, domain: Domain) -> Lesson:
    return Lesson(scorer.targets.answers, scorer.learnt(), domain, USUAL_BLEND)


@contextmanager
def _without_epoch_lines() -> Iterator[None]:
    notes = logging.getLogger(loop.__name__)
    level = notes.level
    notes.setLevel(logging.WARNING)
    try:
        yield
    finally:
        notes.setLevel(level)
