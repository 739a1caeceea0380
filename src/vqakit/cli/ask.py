"""`vqa ask`: answer questions about one image."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import vqakit
from vqakit.cli import options

if TYPE_CHECKING:
    from vqakit.answering import Answer


def ask(
    image: Annotated[str, Argument(help="A picture file.")],
    questions: Annotated[
        list[str] | None, Argument(metavar="[QUESTION]...", help="With none, you are prompted.")
    ] = None,
    top_k: options.TopK = 1,
    choices: options.Choices = None,
    min_confidence: options.MinConfidence = 0.0,
    explain: Annotated[
        Path | None, Option(metavar="OUT.png", help="Draw where the model looked.")
    ] = None,
    model: options.ModelName = "blip",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    as_json: options.AsJson = False,
) -> None:
    """Answer questions about an image."""
