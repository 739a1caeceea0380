"""`vqa predict`: answer a data set, or the same questions about a folder of pictures."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import vqakit
from vqakit.cli import options


def predict(
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE", help=".csv, .jsonl, .json (VQA results) or .txt.")],
    questions: Annotated[
        list[str] | None,
        Option("-q", "--question", help="Ask this of each picture in DATA. Repeatable."),
    ] = None,
    top_k: options.TopK = 1,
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
    """Answer many questions into a file. Run it again to resume."""
    outcome = vqakit.predict(
        data,
        out,
        questions=questions or None,
        model=model,
        top_k=top_k,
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
    if as_json:
        print(json.dumps(asdict(outcome)))
    else:
        print(f"Wrote {outcome.count - outcome.failed:,} answers to {out}.", file=sys.stderr)
    exit_if_failed(outcome.failed, outcome.count)


def exit_if_failed(failed: int, count: int) -> None:
    if failed:
        print(
            f"{failed:,} of {count:,} questions got no answer, for the reasons above. "
            "Put those right and run the command again.",
            file=sys.stderr,
        )
        raise Exit(1)
