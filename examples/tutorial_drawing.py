"""The tutorial's pictures, kept here so that its cells show only the ideas."""

import json
import textwrap
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np

from vqakit.images import read_image

BLUE, ORANGE, GREY = "#cfe3f7", "#fde0b8", "#e8e8e8"


def gallery(dataset, examples, answers=None):
    """Pictures with their question, the truth and, if given, a model's answers."""
    _, panels = plt.subplots(1, len(examples), figsize=(2.8 * len(examples), 3.4), squeeze=False)
    for number, (panel, example) in enumerate(zip(panels[0], examples, strict=True)):
        lines = [textwrap.fill(example.question, 30), f"truth: {example.answers[0]}"]
        if answers:
            lines.append(f"said: {answers[number].text} ({answers[number].confidence:.0%})")
        panel.imshow(read_image(dataset.image(example.image_name)))
        panel.set(xticks=[], yticks=[])
        panel.set_xlabel("\n".join(lines), size=9, parse_math=False)
    plt.show()


def one_hot(words, numbers):
    """A row for each word, with a single 1 in the column of its number."""
    _, axes = plt.subplots(figsize=(8, 0.28 * len(words) + 0.6))
    axes.imshow(np.eye(max(numbers) + 3)[list(numbers)], cmap="Blues", aspect="auto")
    axes.set_yticks(range(len(words)), words)
    axes.set_xlabel("place in the vocabulary")
    plt.show()


def diagram(boxes, arrows, size=(9, 2)):
    """`boxes` maps a label to (column, row, colour), and `arrows` are pairs of labels."""
    _, axes = plt.subplots(figsize=size)
    drawn = {
        label: axes.text(
            x, y, label, ha="center", va="center", bbox={"boxstyle": "round,pad=0.5", "fc": colour}
        )
        for label, (x, y, colour) in boxes.items()
    }
    for start, end in arrows:
        ends = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
        axes.annotate("", boxes[end][:2], boxes[start][:2], arrowprops={"arrowstyle": "->", **ends})
    columns, rows, _ = zip(*boxes.values(), strict=True)
    axes.set(xlim=(-0.5, max(columns) + 0.5), ylim=(max(rows) + 0.5, -0.5))
    axes.set_axis_off()
    plt.show()


def pipeline(*labels, colour=BLUE):
    boxes = {label: (column, 0, colour) for column, label in enumerate(labels)}
    diagram(boxes, pairwise(labels), (10, 0.9))


def two_streams(question, image, rest):
    """A question's boxes above an image's, and then those that follow their meeting."""
    start = max(len(question), len(image))
    boxes = {label: (column, 0, BLUE) for column, label in enumerate(question)}
    boxes |= {label: (column, 1, ORANGE) for column, label in enumerate(image)}
    boxes |= {label: (start + column, 0.5, GREY) for column, label in enumerate(rest)}
    diagram(boxes, [*pairwise([*question, *rest]), *pairwise([*image, rest[0]])], (10, 1.9))


def taxonomy():
    """A corner of WordNet, with the steps above furniture left out."""
    places = {"furniture": (1.5, 0), "seat": (0.5, 1), "table": (2.5, 1)}
    places |= {"chair": (0, 2), "sofa": (1, 2), "desk": (2, 2), "counter": (3, 2)}
    children = {"furniture": "seat table", "seat": "chair sofa", "table": "desk counter"}
    arrows = [(child, parent) for parent, names in children.items() for child in names.split()]
    diagram({label: (*place, GREY) for label, place in places.items()}, arrows, (6, 2.4))


def curves(**models):
    """Training (dotted) and validation accuracy, from each model's curves.jsonl."""
    _, axes = plt.subplots(figsize=(6, 3))
    for name, model in models.items():
        history = list(map(json.loads, (model.folder / "curves.jsonl").read_text().splitlines()))
        epochs = [line["epoch"] for line in history]
        (drawn,) = axes.plot(epochs, [line["val_accuracy"] for line in history], label=name)
        axes.plot(epochs, [line["train_accuracy"] for line in history], ":", c=drawn.get_color())
    axes.set(xlabel="epoch", ylabel="accuracy, %", title="validation; dotted: training")
    axes.legend()
    plt.show()


def by_question_type(summaries, most=6):
    """`summaries` maps a model's name to what `vqakit.evaluate` gave."""
    _, axes = plt.subplots(figsize=(9, 3))
    types, width = (
        list(next(iter(summaries.values()))["by_question_type"])[:most],
        0.8 / len(summaries),
    )
    for number, (name, summary) in enumerate(summaries.items()):
        scores = [summary["by_question_type"][kind]["accuracy"] for kind in types]
        axes.bar(np.arange(len(types)) + (number + 0.5) * width - 0.4, scores, width, label=name)
    axes.set_xticks(range(len(types)), types)
    axes.set_ylabel("accuracy, %")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    plt.show()


def regions(picture, features):
    """A picture beside its regions (regions, channels), coloured by their three main directions."""
    centred = features.astype(np.float32) - features.mean(0)
    colours = centred @ np.linalg.svd(centred, full_matrices=False)[2][:3].T
    colours = (colours - colours.min(0)) / np.ptp(colours, axis=0)
    side = round(len(features) ** 0.5)
    _, panels = plt.subplots(1, 2, figsize=(6, 3))
    for panel, shown in zip(panels, (picture, colours.reshape(side, side, 3)), strict=True):
        panel.imshow(shown, aspect="auto")
        panel.set_axis_off()
    plt.show()
