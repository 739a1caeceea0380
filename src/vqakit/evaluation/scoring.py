"""`score` and `evaluate`: how good answers are."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from vqakit.data import Dataset
from vqakit.data.columns import parse_columns
from vqakit.data.request import check_limit
from vqakit.errors import VqaError
from vqakit.evaluation.arguments import Data, PathLike, Reading, as_dataset, as_output
from vqakit.evaluation.matching import Predictions, match
from vqakit.evaluation.predicting import answer_all
from vqakit.evaluation.prediction import Prediction, result_id
from vqakit.metrics.groups import Answers
from vqakit.metrics.questions import STANDARD_THRESHOLDS, scores_of
from vqakit.metrics.summary import Graded, Summary, compare, summarise
from vqakit.metrics.wups_scorer import check_threshold

if TYPE_CHECKING:
    from vqakit.answering import Model


def score(
    data: Data,
    predictions: Predictions,
    *others: Predictions,
    report: PathLike | None = None,
    thresholds: Iterable[float] = (),
    per_question: bool = False,
    limit: int | None = None,
    **reading: Unpack[Reading],
) -> Summary:
    """Give what `vqa score --json` prints for a file, a list of answers, or answers by id.

    `others` are scored too, and compared with the first. `thresholds` are for WUPS, beside 0.9
    and 0.0. With `limit`, the predictions may be for those first questions or for all.
    """
    check_limit(limit)
    thresholds = _all_thresholds(thresholds)
    dataset = as_dataset(data, **reading)
    if not dataset.has_answers:
        dataset.check_answers()
    _check_truth_is_clear(data, dataset, reading)
    page = _report_path(report, dataset)
    total = min(len(dataset), limit or len(dataset))
    sources = [predictions, *others]
    graded = [
        _grade(name, dataset, match(dataset, source, total), thresholds)
        for name, source in zip(_names(sources), sources, strict=True)
    ]
    return _conclude(dataset, graded, total, page, per_question)


def evaluate(
    data: Data,
    *,
    model: Model[Any] | PathLike = "blip",
    out: PathLike | None = None,
    report: PathLike | None = None,
    thresholds: Iterable[float] = (),
    per_question: bool = False,
    choices: Iterable[str] | None = None,
    min_confidence: float = 0.0,
    device: str = "auto",
    precision: str = "auto",
    ray: bool = False,
    limit: int | None = None,
    **reading: Unpack[Reading],
) -> Summary:
    """`predict`, then `score`. With `out` the answers are kept, and a stopped run can go on.

    The result's `failed` counts the questions that could not be asked. They score as wrong.
    """
    thresholds = _all_thresholds(thresholds)
    dataset = as_dataset(data, limit, **reading)
    dataset.check_answers()
    _check_truth_is_clear(data, dataset, reading)
    page = _report_path(report, dataset)
    found: list[Prediction] = []
    answer_all(
        dataset, model, device, precision, 1, choices, min_confidence, ray=ray, out=out, keep=found
    )
    (name,) = _names([model if isinstance(model, str | os.PathLike) else model.name])
    graded = _grade(name, dataset, dict(enumerate(found)), thresholds)
    return _conclude(dataset, [graded], len(dataset), page, per_question)


def _check_truth_is_clear(data: Data, dataset: Dataset, reading: Reading) -> None:
    """Read as data, what `predict` wrote would have a model's answers for the truth."""
    chosen = isinstance(data, Dataset) or "answer" in parse_columns(reading.get("columns"))
    if not chosen and {"truth", "abstained"} <= set(dataset.extra_columns):
        raise VqaError(
            f"{dataset.name} is a file of predictions. Give the original data first, or say which "
            "column is the truth: --columns answer=truth, or answer=answer for that model's."
        )


def _all_thresholds(further: Iterable[float]) -> list[float]:
    if not isinstance(further, Iterable):
        raise VqaError(f"The thresholds are a list such as [0.8], not {further!r}.")
    thresholds = [*STANDARD_THRESHOLDS, *further]
    for threshold in thresholds:
        check_threshold(threshold)
    return thresholds


def _report_path(report: PathLike | None, dataset: Dataset) -> Path | None:
    if report is None:
        return None
    # No input has this suffix, so none can be overwritten.
    if Path(report).suffix.lower() not in {".html", ".htm"}:
        raise VqaError(f"The report is a web page, so the name {report} must end in .html.")
    return as_output(report, dataset)


def _names(sources: Sequence[Predictions]) -> list[str]:
    """As little of the end of each path as tells the files apart."""
    paths = [
        Path(source if isinstance(source, str | os.PathLike) else f"answers {number}")
        for number, source in enumerate(sources, 1)
    ]
    for length in range(1, max(len(path.parts) for path in paths)):
        names = [str(Path(*path.parts[-length:])) for path in paths]
        if len(set(names)) == len(set(paths)):
            return names
    return list(map(str, paths))


def _grade(
    name: str, dataset: Dataset, by_row: Mapping[int, Prediction], thresholds: list[float]
) -> Graded:
    rows = sorted(by_row)
    examples = [dataset.examples[row] for row in rows]
    replace(dataset, examples=examples).check_answers()
    predictions = [by_row[row] for row in rows]
    answers = [prediction.given for prediction in predictions]
    confidences = [None if p.abstained else p.confidence for p in predictions]
    numbers = Answers.of([example.answers for example in examples], answers)
    scores = scores_of(numbers, dataset.convention, thresholds)
    failed = sum(prediction.error is not None for prediction in predictions)
    return Graded(name, rows, examples, answers, confidences, numbers, scores, failed)


def _conclude(
    dataset: Dataset, graded: list[Graded], total: int, page: Path | None, per_question: bool
) -> Summary:
    summaries = [summarise(one, total, dataset.convention) for one in graded]
    for one, summary in zip(graded, summaries, strict=True):
        if len(graded) > 1:
            summary["name"] = one.name
        if one is not graded[0]:
            summary["difference"] = compare(graded[0], one)
        if per_question:
            summary["per_question"] = _per_question(one)
    if page:
        from vqakit.report.page import write_report

        write_report(page, dataset, graded, summaries)
    first, *others = summaries
    return first | {"others": others} if others else first


def _per_question(graded: Graded) -> list[Summary]:
    return [
        {"question_id": result_id(example, row), **graded.percents(scores)}
        for example, row, scores in zip(graded.examples, graded.rows, graded.table.T, strict=True)
    ]
