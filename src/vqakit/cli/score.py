"""`vqa score`: score files of predictions, and compare them."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import vqakit
from vqakit.cli import options

Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a page of charts and examples.")
]
Thresholds = Annotated[
    list[float] | None,
    Option("--threshold", metavar="T", help="Add WUPS at this threshold. Repeatable."),
]
PerQuestion = Annotated[
    bool, Option("--per-question", help="Print JSON with every question's scores.")
]


def score(
    data: options.Data,
    predictions: Annotated[
        list[Path], Argument(help="What `vqa predict` writes. Several are compared with the first.")
    ],
    report: Report = None,
    thresholds: Thresholds = None,
    per_question: PerQuestion = False,
    split: options.Split = None,
    images: options.Images = None,
    columns: options.Columns = None,
    limit: options.Limit = None,
    as_json: options.AsJson = False,
) -> None:
    """Score predictions with the official metrics, or compare several."""
    summary = vqakit.score(
        data,
        *predictions,
        report=report,
        thresholds=thresholds or (),
        per_question=per_question,
        limit=limit,
        split=split,
        images=images,
        columns=columns,
    )
    print_scores(summary, as_json or per_question)


def print_scores(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary))
    else:
        from vqakit.report.score_tables import as_plain_text

        print(as_plain_text([summary, *summary.get("others", ())]))
