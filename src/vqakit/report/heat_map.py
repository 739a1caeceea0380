"""Drawing where a model looked, over the picture and beside its top answers."""

import os
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vqakit.answering import Answer, Explanation, Model
from vqakit.errors import VqaError
from vqakit.images import ImageSource, read_image
from vqakit.storage import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_QUESTIONS = 20
_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".svg", ".pdf")
_PANEL_INCHES = 5.5
_DOTS_PER_INCH = 120
_MAX_BARS = 10


def explain(
    model: Model[Any],
    image: ImageSource,
    question: str | Sequence[str],
    out: str | os.PathLike[str],
    *,
    top_k: int = 5,
    choices: Iterable[str] | None = None,
    min_confidence: float = 0.0,
) -> list[Explanation]:
    """Write a figure with a row for each question, and give the answers and maps that it shows."""
    questions = [question] if isinstance(question, str) else list(question)
    if not questions:
        raise VqaError("There is no question to explain.")
    check_figure(Path(out), image, len(questions))
    picture = read_image(image, side=round(_PANEL_INCHES * _DOTS_PER_INCH))
    seen = model.see(image)
    offered = choices if choices is None or isinstance(choices, str) else list(choices)
    explanations = [
        model.explain(seen, text, top_k=top_k, choices=offered, min_confidence=min_confidence)
        for text in questions
    ]
    with replacing(Path(out)) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the font draws a box for a script it lacks
        draw(picture, explanations).savefig(scratch)
    return explanations


def check_figure(out: Path, image: ImageSource, questions: int) -> None:
    """Raise `VqaError` unless `explain` could write this figure."""
    if out.suffix.lower() not in _SUFFIXES:
        raise VqaError(f"Cannot draw to {out}. End its name with one of {', '.join(_SUFFIXES)}.")
    if not out.parent.is_dir() or out.is_dir():
        raise VqaError(f"Cannot draw to {out}: it must be a file in a folder that exists.")
    is_file = isinstance(image, str | os.PathLike) and Path(image).exists()
    if is_file and out.exists() and out.samefile(image):  # type: ignore[arg-type]
        raise VqaError(f"{out} is the picture itself. Choose another name for the heat map.")
    if questions > MAX_QUESTIONS:
        raise VqaError(f"One figure holds at most {MAX_QUESTIONS} questions, not {questions}.")


def draw(picture: Image.Image, explanations: Sequence[Explanation]) -> Figure:
    from matplotlib.figure import Figure

    shape = np.clip(picture.height / picture.width, 0.4, 1.4)
    width, height = _PANEL_INCHES * min(1, 1 / shape), _PANEL_INCHES * min(1, shape)
    hops = len(explanations[0].heat_maps)
    widths = [width] * hops + [3.5]
    size = (sum(widths), (height + 0.6) * len(explanations))
    figure = Figure(size, dpi=_DOTS_PER_INCH, layout="constrained")
    rows = figure.subfigures(len(explanations), squeeze=False)[:, 0]
    for row, explanation in zip(rows, explanations, strict=True):
        title = textwrap.fill(explanation.answer.question, 85)
        row.suptitle(title, x=0.01, ha="left", weight="bold", parse_math=False)
        *panels, bars = row.subplots(1, hops + 1, width_ratios=widths)
        for hop, (panel, heat) in enumerate(zip(panels, explanation.heat_maps, strict=True), 1):
            panel.imshow(overlay(picture, heat))
            panel.set_axis_off()
            if hops > 1:
                panel.set_title(f"Hop {hop}", size="medium")
        _draw_answers(bars, explanation.answer)
    return figure


def overlay(picture: Image.Image, heat: NDArray[np.float32]) -> Image.Image:
    """What the model passed over is dimmed; what it looked at glows."""
    from matplotlib import colormaps

    smooth = np.asarray(Image.fromarray(heat).resize(picture.size, Image.Resampling.BICUBIC))
    smooth = smooth.clip(0, 1)
    glow = Image.fromarray(colormaps["inferno"](0.9 * smooth, bytes=True)[..., :3])
    return Image.blend(picture, glow, 0.55)


def _draw_answers(panel: Axes, answer: Answer) -> None:
    ranked = answer.ranked[:_MAX_BARS]
    colours = ["#d0d0d0" if answer.abstained else "#fca50a"] + ["#d0d0d0"] * (len(ranked) - 1)
    panel.barh(range(len(ranked)), [each.confidence for each in ranked], 0.7, color=colours)
    for place, each in enumerate(ranked):
        label = each.text if len(each.text) <= 30 else f"{each.text[:29]}…"
        panel.text(0.02, place, label, va="center", parse_math=False)
        panel.text(0.98, place, f"{each.confidence:.0%}", va="center", ha="right")
    if answer.abstained:
        panel.set_title("Not sure", loc="left", size="medium")
    panel.set(xlim=(0, 1), ylim=(max(len(ranked), 5) - 0.5, -0.5))
    panel.set_axis_off()
