"""A training run's curves as one figure."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from vqakit.metrics.summary import metric_title

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WUPS = {f"val_{key}": metric_title(key) for key in ("wups_0_9", "wups_0_0")}
_PANELS = {
    "Loss": {"train_loss": "Training", "val_loss": "Validation"},
    "Accuracy, %": {
        "train_accuracy": "Training",
        "val_accuracy": "Validation",
        "val_vqa_accuracy": "Validation, VQA accuracy",
    },
    "Validation WUPS, %": _WUPS,
}


def draw_curves(history: Sequence[Mapping[str, float]], best: int) -> Figure:
    """`history` holds the lines of curves.jsonl, and `best` is the index of the one kept."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    panels = {title: lines for title, lines in _PANELS.items() if lines.keys() & history[0].keys()}
    figure = Figure((4 * len(panels), 3.4), dpi=110)
    figure.subplots_adjust(0.06, 0.15, 0.98, 0.9)
    epochs = [line["epoch"] for line in history]
    for axes, (title, lines) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for key, label in lines.items():
            if key in history[0]:
                axes.plot(epochs, [line[key] for line in history], ".-", label=label)
        axes.axvline(epochs[best], color="grey", linestyle=":", label="Kept")
        axes.set_title(title, loc="left", weight="bold", size=11)
        axes.set_xlabel("Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    return figure
