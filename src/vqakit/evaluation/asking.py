"""Put questions about one picture to a model. Needs no data set or file, so any worker can."""

from dataclasses import dataclass
from typing import Any

from vqakit.answering import Model, Seen
from vqakit.errors import VqaError
from vqakit.evaluation.prediction import Prediction
from vqakit.metrics.conventions import Convention


@dataclass(frozen=True)
class Asking:
    """How to ask, and how to spell the answers."""

    convention: Convention
    top_k: int = 1
    choices: tuple[str, ...] | None = None
    min_confidence: float = 0.0

    def ask(self, model: Model[Any], seen: Seen[Any], questions: list[str]) -> list[Prediction]:
        """A prediction for each question. One that cannot be asked gets an `error`."""
        try:
            answers = model.ask(
                seen,
                questions,
                top_k=self.top_k,
                # VQA v1 offers a blank among some questions' choices.
                choices=self.choices and filter(str.strip, self.choices),
                min_confidence=self.min_confidence,
            )
        except VqaError as error:
            if len(questions) == 1:
                return [Prediction(error=str(error))]
            # One bad question must not cost its neighbours their answers.
            return [self.ask(model, seen, [question])[0] for question in questions]
        return [Prediction.of(answer, self.convention) for answer in answers]
