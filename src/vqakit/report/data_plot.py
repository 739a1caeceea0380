"""A data set's statistics as one figure."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from vqakit.storage import replacing

_BARS = 12
_LABEL_CHARACTERS = 26
_STYLE: Any = {
    "text.parse_math": False,  # "$5 or $10" is an answer, not a formula
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11,
}


def plot_stats(stats: Mapping[str, Any], answer_counts: Sequence[int], path: Path) -> None:
    """`answer_counts` says how often each distinct answer occurs, commonest first."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        rows = 2 if answer_counts else 1
        figure = Figure(figsize=(11, 3.8 * rows), layout="constrained")
        split = f", {stats['split']}" if stats["split"] else ""
        size = f"{stats['count']:,} questions about {stats['images']:,} images"
        figure.suptitle(f"{_label(Path(stats['name']).resolve().name + split, 60)}: {size}")
        panels = figure.subplots(rows, 2, squeeze=False).ravel()
        _lengths(panels[0], stats["question_words"]["counts"])
        types = {name: entry["percent"] for name, entry in stats["question_types"].items()}
        _bars(panels[1], "Commonest question types", types)
        if answer_counts:
            _coverage(panels[2], answer_counts)
            answers = {entry["answer"]: entry["percent"] for entry in stats["commonest_answers"]}
            _bars(panels[3], "Commonest answers", answers)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=130)


def _label(text: str, width: int = _LABEL_CHARACTERS) -> str:
    visible = "".join(character if character.isprintable() else " " for character in text)
    return visible if len(visible) <= width else f"{visible[: width - 1]}…"


def _lengths(axes: Axes, counts: Mapping[str, int]) -> None:
    axes.bar(list(map(int, counts)), list(counts.values()))
    axes.set(title="Question length", xlabel="Words", ylabel="Questions")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(
            MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
        )
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _bars(axes: Axes, title: str, percents: Mapping[str, float]) -> None:
    names = list(percents)[:_BARS]
    bars = axes.barh(range(len(names)), [percents[name] for name in names])
    axes.bar_label(bars, fmt="{:.1f}%", padding=3)
    axes.set_yticks(range(len(names)), list(map(_label, names)))
    axes.set(title=title, xticks=[], xmargin=0.12, ylim=(max(len(names), 6) - 0.4, -0.6))
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.tick_params(length=0)


def _coverage(axes: Axes, counts: Sequence[int]) -> None:
    total = sum(counts)
    covered = [100 * running / total for running in accumulate(counts)]
    axes.semilogx(range(1, len(counts) + 1), covered, marker="o" if len(counts) <= 30 else "")
    axes.set(title="Questions that the top K answers cover", xlabel="K", ylim=(0, 104))
    axes.set_xlim(0.9, max(10, len(counts)) * 1.1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.yaxis.set_major_formatter(PercentFormatter())
    axes.grid(alpha=0.3)
