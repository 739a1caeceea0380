"""An exported taught model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from vqakit.exporting.runtime.blip import OnnxEngine, open_reader
from vqakit.exporting.runtime.sessions import ON_CPU, read_json
from vqakit.models.taught.answers import Answers
from vqakit.models.taught.lesson import Blend, Domain, Head, Lesson
from vqakit.models.taught.model import TaughtModel

ADAPTED_READ = "taught-read"
LESSON_NOTES, LESSON_ARRAYS = "lesson.json", "lesson.npz"


def load(folder: str | Path, providers: Sequence[str] = ON_CPU) -> TaughtModel:
    notes = read_json(Path(folder, LESSON_NOTES))
    with np.load(Path(folder, LESSON_ARRAYS)) as arrays:
        head = Head(*(arrays[name] for name in Head._fields))
        domain = Domain(*(arrays[name] for name in Domain._fields))
    answers = Answers(notes["answers"], notes["convention"])
    lesson = Lesson(answers, head, domain, Blend(**notes["blend"]))
    base = taught = open_reader(Path(folder), providers)
    if notes["adapted"]:
        engine = cast("OnnxEngine", base.engine)
        taught = replace(base, engine=engine.reading_with(Path(folder, f"{ADAPTED_READ}.onnx")))
    return TaughtModel(str(folder), lesson, base, taught)
