"""Plain coloured pictures, data about them, and a model that really looks at them."""

import csv
import json
import math

import numpy as np
from PIL import Image

from vqakit import VqaError
from vqakit.answering import Candidate, Model

COLOURS = ("red", "green", "blue")
#: Interleaved, so that grouping by image changes the order. The model gets four of six.
ROWS = [
    ("red.png", "What colour?", "Red"),
    ("green.png", "What colour?", "green"),
    ("red.png", "Say two", "two"),
    ("blue.png", "What colour?", "navy"),
    ("green.png", "Say sofa", "couch"),
    ("blue.png", "Say 007", "007"),
]
ANSWERS = ["red", "green", "two", "blue", "sofa", "007"]


class SwatchModel(Model):
    """Repeats what follows "Say", with confidence 0.4. Otherwise names the colour, with 0.9."""

    def __init__(self, name="swatches", before_seeing=lambda seen: None):
        super().__init__(name)
        self.before_seeing = before_seeing
        self.seen = []

    def _encode(self, picture):
        self.before_seeing(self.seen)
        self.seen.append(COLOURS[np.argmax(picture.getpixel((0, 0)))])
        return self.seen[-1]

    def _best_answers(self, colour, questions, count):
        if "Refuse" in questions:
            raise VqaError("It refuses.")
        best = [(q[4:], 0.4) if q.startswith("Say ") else (colour, 0.9) for q in questions]
        other = Candidate("grey", math.log(0.05))
        return [[Candidate(text, math.log(chance)), other][:count] for text, chance in best]

    def _score_choices(self, colour, questions, choices):
        return np.array([[float(colour in choice) for choice in choices] for _ in questions])

    def _heat_maps(self, colour, question, answer):
        raise VqaError("It has no heat maps.")


def write_csv(path, rows, header=("image", "question", "answer"), **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_json(path, content):
    path.write_text(json.dumps(content))
    return path


def write_table(folder, rows=ROWS, header=("image", "question", "answer")):
    (folder / "images").mkdir(exist_ok=True)
    for colour in COLOURS:
        Image.new("RGB", (40, 30), colour).save(folder / "images" / f"{colour}.png")
    return write_csv(folder / "data.csv", rows, header)


def write_vqa(folder, choices=None):
    """Questions 10 to 12 about a red picture, to which 10, 2 and 0 people answered "red"."""
    (folder / "val2014").mkdir()
    Image.new("RGB", (40, 30), "red").save(folder / "val2014" / "COCO_val2014_000000000001.jpg")
    task = "MultipleChoice" if choices else "OpenEnded"
    questions = [
        {"question_id": id_, "image_id": 1, "question": f"Q{id_}?", "multiple_choices": choices}
        for id_ in (10, 11, 12)
    ]
    annotations = [
        {
            "question_id": id_,
            "question_type": "what color" if reds else "is the",
            "answer_type": "other" if reds else "yes/no",
            "answers": [{"answer": text} for text in ["red"] * reds + ["no"] * (10 - reds)],
        }
        for id_, reds in ((10, 10), (11, 2), (12, 0))
    ]
    write_json(folder / f"{task}_mscoco_val2014_questions.json", {"questions": questions})
    write_json(folder / "mscoco_val2014_annotations.json", {"annotations": annotations})
    return folder
