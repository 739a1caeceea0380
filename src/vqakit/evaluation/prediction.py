"""What a model made of one row of data, and what files of predictions call its parts."""

from typing import TYPE_CHECKING, Self

import msgspec

from vqakit.data import Example
from vqakit.metrics.conventions import Convention, spell_answer

if TYPE_CHECKING:
    from vqakit.answering import Answer

#: The columns that scoring reads, as `column_key` writes them, each with its best name first.
#: "answer" comes last: beside a column of predictions, it is the truth.
COLUMNS = {
    "answer": (
        *("prediction", "predictions", "predictedanswer", "predicted", "predanswer", "pred"),
        *("modelanswer", "answer"),
    ),
    "question_id": ("questionid", "qid"),
    "image": ("image",),
    "question": ("question",),
    "confidence": ("confidence",),
    "abstained": ("abstained",),
    "error": ("error",),
}


class Prediction(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """An answer in the data's spelling, or the reason why there is none."""

    text: str = ""
    confidence: float | None = None
    abstained: bool = False
    #: The runners-up, each with its confidence.
    alternatives: tuple[tuple[str, float], ...] = ()
    error: str | None = None

    @classmethod
    def of(cls, answer: Answer, convention: Convention) -> Self:
        others = tuple(
            (spell_answer(other.text, convention), float(other.confidence))
            for other in answer.alternatives
        )
        text = spell_answer(answer.text, convention)
        return cls(text, float(answer.confidence), answer.abstained, others)

    @property
    def given(self) -> str:
        """What counts when scoring: to abstain is to answer nothing."""
        return "" if self.abstained else self.text


def result_id(example: Example, row: int) -> int | str:
    """The id in a VQA results file. Data without ids has its questions numbered from 1."""
    return row + 1 if example.question_id is None else example.question_id
