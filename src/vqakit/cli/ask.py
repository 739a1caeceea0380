"""`vqa ask`: answer questions about one image."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    from vqakit.answering.limits import check_options, check_question, distinct_choices
    from vqakit.images import check_image
    from vqakit.report.heat_map import check_figure

    # Loading a model may mean a download, so whatever can be refused is refused first.
    for question in questions or []:
        check_question(question)
    check_options(top_k, min_confidence)
    if choices:
        distinct_choices(choices)
    if explain:
        check_figure(explain, image, len(questions or []))
    # A trained model may know its images by name alone, and a pipe can be read only once.
    if not Path(model).is_dir() and not Path(image).is_fifo():
        check_image(image)

    loaded = vqakit.load(model, device, precision)
    seen = loaded.see(image)
    wishes: dict[str, Any] = {"choices": choices or None, "min_confidence": min_confidence}

    def answer(batch: list[str]) -> None:
        for each in loaded.ask(seen, batch, top_k=top_k, **wishes):
            print(
                json.dumps(each.to_dict()) if as_json else _line(each, len(batch) > 1), flush=True
            )
        if explain:
            vqakit.explain(loaded, image, batch, explain, top_k=max(top_k, 5), **wishes)
            print(f"Wrote {explain}", file=sys.stderr)

    if questions:
        answer(questions)
    else:
        _converse(answer)


def _converse(answer: Callable[[list[str]], None]) -> None:
    """Answer a question a line. A bad one is reported, and the rest are still answered."""
    at_terminal, failed = sys.stdin.isatty(), False
    if at_terminal:
        print("Type a question. An empty line ends.", file=sys.stderr)
    while True:
        if at_terminal:
            print("? ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or (at_terminal and not line.strip()):
            break
        try:
            if line.strip():
                answer([line.strip()])
        except vqakit.VqaError as error:
            print(f"Error: {error}", file=sys.stderr)
            failed = True
    if failed and not at_terminal:
        raise Exit(2)


def _line(answer: Answer, with_question: bool) -> str:
    ranked = ", ".join(f"{each.text} ({each.confidence:.0%})" for each in answer.ranked)
    return (
        f"{answer.question}  " * with_question
        + "not sure; best guess: " * answer.abstained
        + ranked
    )
