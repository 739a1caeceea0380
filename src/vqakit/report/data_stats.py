"""What a data set holds: its questions, its answers, and how far guessing gets."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, Unpack

from vqakit.data import Dataset, Example
from vqakit.data.question_types import answer_type, question_type
from vqakit.errors import VqaError
from vqakit.evaluation.arguments import Data, PathLike, Reading, as_dataset, as_output
from vqakit.metrics import question_scores
from vqakit.metrics.conventions import split_items
from vqakit.metrics.questions import commonest
from vqakit.metrics.vqa_scorer import official_rounding

type Stats = dict[str, Any]

_ANSWERS_LISTED = 20
_COVERAGE_STEPS = (1, 3, 10, 30, 100, 300, 1000, 3000, 10_000)
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def data_stats(
    data: Data,
    *,
    plot: PathLike | None = None,
    top_k: Sequence[int] = (),
    limit: int | None = None,
    **reading: Unpack[Reading],
) -> Stats:
    """Describe one split, as `vqa data stats --json` does. It needs no pictures.

    `top_k` adds to the numbers of commonest answers whose coverage is given. `plot` is a .png,
    .svg or .pdf file to draw in.
    """
    if not isinstance(top_k, Sequence) or not all(isinstance(k, int) and k > 0 for k in top_k):
        raise VqaError(f"top-k must be a list of whole numbers of 1 or more, not {top_k!r}.")
    dataset = as_dataset(data, limit, **reading)
    path = as_output(plot, dataset) if plot is not None else None
    if path and path.suffix.lower() not in _PLOT_SUFFIXES:
        raise VqaError(f"A plot's name must end in {', '.join(_PLOT_SUFFIXES)}, unlike {path}.")

    answers = _main_answers(dataset)
    ranked = Counter(answer for answer in answers if answer is not None).most_common()
    stats = {
        "name": dataset.name,
        "split": dataset.split,
        "count": len(dataset),
        "images": len({example.image_name for example in dataset}),
        "distinct_questions": len({example.question for example in dataset}),
        "question_words": _lengths(dataset.examples),
        "question_types": _types(list(map(question_type, dataset)), answers),
        "answered": sum(count for _, count in ranked),
    }
    if ranked:
        stats |= _answer_stats(dataset, answers, ranked, top_k)
    if path:
        from vqakit.report.data_plot import plot_stats

        plot_stats(stats, [count for _, count in ranked], path)
    return stats


def _main_answers(dataset: Dataset) -> list[str | None]:
    """Each question's commonest answer. A table's Yes and yes are one, spelt as first met."""
    spellings: dict[tuple[str, ...], str] = {}

    @cache
    def spelt(answer: str) -> str:
        if dataset.convention == "vqa":
            return answer
        return spellings.setdefault(tuple(split_items(answer, dataset.convention)), answer)

    return [commonest(list(map(spelt, e.answers))) if e.answers else None for e in dataset]


def _lengths(examples: Sequence[Example]) -> Stats:
    # DAQUAR sets its question mark apart, which does not make it a word.
    lengths = [len(example.question.replace("?", " ").split()) for example in examples]
    return {
        "min": min(lengths),
        "median": statistics.median(lengths),
        "mean": statistics.fmean(lengths),
        "max": max(lengths),
        "counts": {str(length): count for length, count in sorted(Counter(lengths).items())},
    }


def _types(labels: Sequence[str], answers: Sequence[str | None]) -> dict[str, Stats]:
    """The commonest type comes first."""
    given: dict[str, Counter[str]] = defaultdict(Counter)
    for label, answer in zip(labels, answers, strict=True):
        if answer is not None:
            given[label][answer] += 1
    return {
        label: {
            "count": count,
            "percent": 100 * count / len(labels),
            "commonest_answer": max(given[label], key=given[label].__getitem__, default=None),
        }
        for label, count in Counter(labels).most_common()
    }


def _answer_stats(
    dataset: Dataset, answers: list[str | None], ranked: list[tuple[str, int]], top_k: Sequence[int]
) -> Stats:
    answered = [example for example in dataset if example.answers]
    total = len(answered)
    steps = sorted({*(k for k in _COVERAGE_STEPS if k < len(ranked)), len(ranked), *top_k})
    guess = ranked[0][0]
    scores = question_scores([e.answers for e in answered], [guess] * total, dataset.convention)
    percents = {metric: 100 * float(values.mean()) for metric, values in scores.items()}
    if "vqa_accuracy" in percents:
        percents["vqa_accuracy"] = official_rounding(percents["vqa_accuracy"])
    return {
        "distinct_answers": len(ranked),
        "answer_types": _types(
            list(map(answer_type, answered)), [a for a in answers if a is not None]
        ),
        "commonest_answers": [
            {"answer": answer, "count": count, "percent": 100 * count / total}
            for answer, count in ranked[:_ANSWERS_LISTED]
        ],
        "top_k_coverage": {str(k): 100 * sum(n for _, n in ranked[:k]) / total for k in steps},
        "baseline": {"answer": guess, **percents},
    }
