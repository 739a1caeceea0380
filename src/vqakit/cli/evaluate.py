"""`vqa eval`: answer a data set and score the answers."""

from pathlib import Path
from typing import Annotated

from typer import Option

import vqakit
from vqakit.cli import options
from vqakit.cli.predict import exit_if_failed
from vqakit.cli.score import PerQuestion, Report, Thresholds, print_scores


def evaluate(
    data: options.Data,
    report: Report = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the answers, and resume from them.")
    ] = None,
    thresholds: Thresholds = None,
    per_question: PerQuestion = False,
    choices: options.Choices = None,
    min_confidence: options.MinConfidence = 0.0,
    split: options.Split = None,
    images: options.Images = None,
    columns: options.Columns = None,
    limit: options.Limit = None,
    model: options.ModelName = "blip",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    ray: options.Ray = False,
    as_json: options.AsJson = False,
) -> None:
    """Answer a data set and score the answers."""
    summary = vqakit.evaluate(
        data,
        model=model,
        out=out,
        report=report,
        thresholds=thresholds or (),
        per_question=per_question,
        choices=choices,
        min_confidence=min_confidence,
        device=device,
        precision=precision,
        ray=ray,
        limit=limit,
        split=split,
        images=images,
        columns=columns,
    )
    print_scores(summary, as_json or per_question)
    exit_if_failed(summary["failed"], summary["count"])
