"""A lesson as the tensors and notes of a model folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from vqakit.metrics.conventions import Convention
from vqakit.models.folder import intact, read_tensors, tensors_under, write_tensors
from vqakit.models.taught.answers import Answers
from vqakit.models.taught.lesson import Blend, Domain, Head, Lesson

#: Low-rank changes to the question encoder, by name; see `adapter.py`. Empty if there are none.
type Adapter = Mapping[str, NDArray[np.float32]]


class _Notes(msgspec.Struct):
    answers: list[str]
    convention: Convention
    blend: Blend


class Stored(NamedTuple):
    lesson: Lesson
    adapter: Adapter
    #: Changes whenever the answers may.
    fingerprint: str


def write_lesson(path: Path, lesson: Lesson, adapter: Adapter) -> None:
    import torch

    parts: dict[str, Mapping[str, Any]] = {"adapter": adapter}
    parts |= {"head": lesson.head._asdict(), "domain": lesson.domain._asdict()}
    tensors = {f"{p}.{name}": torch.tensor(a) for p in parts for name, a in parts[p].items()}
    notes = _Notes(lesson.answers.texts, lesson.answers.convention, lesson.blend)
    # The file's checksum covers only tensors, and a damaged answer would be a wrong one.
    tensors["notes"] = torch.tensor(np.frombuffer(msgspec.json.encode(notes), np.uint8))
    write_tensors(path, tensors)


def read_lesson(path: Path) -> Stored:
    arrays, _, checksum = read_tensors(path, "np")
    with intact(path):
        notes = msgspec.json.decode(arrays["notes"].tobytes(), type=_Notes)
        head = Head(**tensors_under("head.", arrays))
        domain = Domain(**tensors_under("domain.", arrays))
    lesson = Lesson(Answers(notes.answers, notes.convention), head, domain, notes.blend)
    return Stored(lesson, tensors_under("adapter.", arrays), checksum)
