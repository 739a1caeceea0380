"""From each question's scores to the figures that are printed: means, intervals and breakdowns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from vqakit.data import Example
from vqakit.data.question_types import answer_type, question_type
from vqakit.errors import VqaError
from vqakit.metrics.conventions import Convention, split_items
from vqakit.metrics.groups import Answers, Floats, Indices, numbered, sums_by_group
from vqakit.metrics.uncertainty import intervals, paired_p_values
from vqakit.metrics.vqa_scorer import official_rounding

type Summary = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Graded:
    """One model's answers to some rows of a data set. The sequences run in parallel."""

    name: str
    rows: Sequence[int]
    examples: Sequence[Example]
    answers: Sequence[str]
    #: None where there is no answer, or the file keeps no confidence.
    confidences: Sequence[float | None]
    #: The truths and `answers` again, as numbers.
    numbers: Answers
    #: By metric, from 0 to 1. The first is the headline.
    scores: dict[str, Floats]
    #: How many questions could not be asked.
    failed: int = 0

    @property
    def headline(self) -> Floats:
        return next(iter(self.scores.values()))

    @property
    def table(self) -> Floats:
        """(metrics, questions)"""
        return np.array(list(self.scores.values()))

    def percents(self, means: Floats) -> dict[str, float]:
        """By metric. VQA accuracy is rounded as its official scorer rounds it."""
        return {
            name: official_rounding(100 * mean) if name == "vqa_accuracy" else 100 * mean
            for name, mean in zip(self.scores, means.tolist(), strict=True)
        }


def metric_title(key: str) -> str:
    """`wups_0_9` as people write it: WUPS 0.9."""
    if key.startswith("min_consensus_"):
        return f"{metric_title(key.removeprefix('min_consensus_'))}, min consensus"
    if key.startswith("wups_"):
        return f"WUPS {key.removeprefix('wups_').replace('_', '.')}"
    return {"accuracy": "Accuracy", "vqa_accuracy": "VQA accuracy"}[key]


def summarise(graded: Graded, total: int, convention: Convention) -> Summary:
    """Scores in percent. `total` is how many questions the data has."""
    examples, table = graded.examples, graded.table
    _, images = numbered(example.image_name for example in examples)
    classes = _classes(graded, convention)
    class_means = sums_by_group(table, classes) / np.bincount(classes)
    answered = np.fromiter(map(bool, graded.answers), bool)
    bounds = 100 * intervals(table, images)
    return {
        "count": len(examples),
        **graded.percents(table.mean(axis=1)),
        "total": total,
        "coverage": 100 * len(examples) / total,
        "failed": graded.failed,
        "intervals": dict(zip(graded.scores, bounds.tolist(), strict=True)),
        "class_normalised": graded.percents(class_means.mean(axis=1)),
        "answered": {
            "count": int(answered.sum()),
            **graded.percents(table[:, answered].sum(axis=1) / max(1, int(answered.sum()))),
        },
        "by_answer_type": _breakdown(graded, map(answer_type, examples)),
        "by_question_type": _breakdown(graded, map(question_type, examples)),
    }


def compare(baseline: Graded, other: Graded) -> Summary:
    """`other` minus `baseline`, in points, on the questions that both have."""
    _, here, there = np.intersect1d(baseline.rows, other.rows, return_indices=True)
    if not len(here):
        raise VqaError(f"{baseline.name} and {other.name} have no question in common.")
    metrics = [metric for metric in baseline.scores if metric in other.scores]
    gaps = np.array([other.scores[name][there] - baseline.scores[name][here] for name in metrics])
    _, images = numbered(baseline.examples[index].image_name for index in here.tolist())
    ranges = 100 * intervals(gaps, images, lowest=-1)
    columns = metrics, 100 * gaps, ranges, paired_p_values(gaps, images)
    return {"count": len(here)} | {
        name: {"points": float(gap.mean()), "interval": bounds.tolist(), "p_value": float(p_value)}
        for name, gap, bounds, p_value in zip(*columns, strict=True)
    }


def _breakdown(graded: Graded, labels: Iterable[str]) -> dict[str, Summary]:
    """The commonest label comes first."""
    names, groups = numbered(labels)
    counts = np.bincount(groups)
    means = sums_by_group(graded.table, groups) / counts
    return {
        names[group]: {"count": int(counts[group]), **graded.percents(means[:, group])}
        for group in np.argsort(-counts, kind="stable")
    }


def _classes(graded: Graded, convention: Convention) -> Indices:
    """A question's class is its answer: of several, the confident one commonest in the data."""
    texts, human = graded.numbers.texts, graded.numbers.human
    flags = cache(lambda stated: bytes(word == "yes" for word in stated))
    confident = b"".join(
        flags(example.answer_confidences)
        if example.answer_confidences
        else bytes(len(example.answers))
        for example in graded.examples
    )
    chosen = graded.numbers.best(
        np.bincount(human)[human] + len(human) * np.frombuffer(confident, bool)
    )
    if convention == "table":
        chosen = numbered(tuple(split_items(text, convention)) for text in texts)[1][chosen]
    return np.unique_inverse(chosen).inverse_indices
