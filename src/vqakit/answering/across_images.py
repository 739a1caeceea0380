"""Answering about many pictures at once, for the models that gain by it."""

from abc import abstractmethod
from collections.abc import Sequence

from vqakit.answering.answer import Answer
from vqakit.answering.limits import check_options, check_question
from vqakit.answering.model import Candidate, Model, Seen, _answer

#: A picture's number, and a question about it.
type Asked = tuple[int, str]


class AcrossSeen[Encoding](Model[Encoding]):
    """A model whose batches may mix pictures that it has seen."""

    def ask_across(
        self,
        pictures: Sequence[Seen[Encoding]],
        asked: Sequence[Asked],
        top_k: int,
        min_confidence: float,
    ) -> list[Answer]:
        """Exactly the answers of `ask`."""
        check_options(top_k, min_confidence)
        for _, question in asked:
            check_question(question)
        with self._lock:
            found = self._best_answers_across(pictures, asked, top_k)
        return [
            _answer(question, ranked, min_confidence)
            for (_, question), ranked in zip(asked, found, strict=True)
        ]

    @abstractmethod
    def _best_answers_across(
        self, pictures: Sequence[Seen[Encoding]], asked: Sequence[Asked], count: int
    ) -> list[list[Candidate]]: ...
