"""What the page's controls do. Each action takes strings and gives a string for each output."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any, NamedTuple

from vqakit.answering import Answer
from vqakit.errors import VqaError
from vqakit.report.heat_map import overlay
from vqakit.serving.limits import MAX_CHOICES
from vqakit.serving.page.corrections import Correction
from vqakit.serving.page.markup import data_url, jpeg, render, screen_copy
from vqakit.serving.served import ServedModels
from vqakit.serving.upload import Upload, in_picture_thread

EXAMPLES = {"coffee": "What is in the cup?", "cat": "What color are the cat's eyes?"}
_BARS = 5


class _Column(NamedTuple):
    """What one model has to show. `note` says why something is missing."""

    model: str
    answer: Answer | None
    heat_maps: Sequence[Any] = ()
    note: str = ""


async def example(name: str) -> list[str]:
    content = (files(__package__) / "examples" / f"{name}.jpg").read_bytes()
    return [data_url(content), EXAMPLES[name]]


async def show(picture: str) -> list[str]:
    """The server draws the picture, as browsers cannot show HEIC or TIFF. Old answers go."""
    shown = await in_picture_thread(lambda: jpeg(screen_copy(_upload(picture))))
    return [render("preview", shown), "", "", ""]


async def see(models: ServedModels, picture: str, *names: str) -> list[str]:
    for name in _compared(models, *names):
        with suppress(VqaError):  # asking will show it
            await models[name].ask(_upload(picture), [])
    return []


async def ask(
    models: ServedModels, picture: str, question: str, history: str, choices: str, *names: str
) -> list[str]:
    upload = _upload(picture)
    offered = [choice.strip() for choice in choices.split(",", MAX_CHOICES) if choice.strip()]
    columns = await asyncio.gather(
        *(_column(models, name, upload, question, offered) for name in _compared(models, *names))
    )
    answers = [column.answer for column in columns if column.answer]
    if not answers:
        raise VqaError(columns[0].note)
    said = " | ".join(f"{answer.text} ({answer.confidence:.0%})" for answer in answers)

    def draw() -> list[str]:
        shown = screen_copy(upload)
        drawn = [
            column._replace(heat_maps=[jpeg(overlay(shown, heat)) for heat in column.heat_maps])
            for column in columns
        ]
        # The picture goes with its question, so that no correction can land on another.
        asked = Correction(jpeg(shown), question.strip())
        return [render("answers", question, drawn), asked.to_json()]

    return [*await in_picture_thread(draw), f"{question}  {said}\n{history}".strip()]


async def _column(
    models: ServedModels, name: str, upload: Upload, question: str, choices: list[str]
) -> _Column:
    try:
        reply = await models[name].ask(
            upload, [question], top_k=_BARS, choices=choices, explain=True
        )
    except VqaError as error:
        return _Column(name, None, note=str(error))
    hops = [hop for heat_maps in reply.heat_maps for hop in heat_maps]
    return _Column(name, reply.answers[0], hops, reply.why_no_heat_maps)


def _compared(models: ServedModels, first: str, second: str) -> list[str]:
    return list(dict.fromkeys([models.resolve(first), models.resolve(second or first)]))


def _upload(picture: str) -> Upload:
    if not picture:
        raise VqaError("Choose a picture first.")
    return Upload.from_data_url(picture)
