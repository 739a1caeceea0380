"""Which wrong answers a model gives most."""

from collections import Counter
from typing import NamedTuple

from vqakit.metrics.conventions import Convention, split_items
from vqakit.metrics.questions import commonest
from vqakit.metrics.summary import Graded

MOST_SHOWN = 10


class Confusion(NamedTuple):
    truth: str
    answer: str
    times: int


def confusion_of(graded: Graded, index: int, convention: Convention) -> tuple[str, str] | None:
    """The truth and the answer as the metric compares them, if that answer earned nothing."""
    if graded.headline[index] or not graded.answers[index]:
        return None
    truth, answer = (
        ", ".join(sorted(split_items(text, convention)))
        for text in (commonest(graded.examples[index].answers), graded.answers[index])
    )
    # VQA accuracy gives "Yes" nothing against ten "yes": then the spelling is the confusion.
    return truth, graded.answers[index] if answer == truth else answer


def commonest_confusions(graded: Graded, convention: Convention) -> list[Confusion]:
    pairs = (confusion_of(graded, index, convention) for index in range(len(graded.rows)))
    counts = Counter(filter(None, pairs))
    return [Confusion(*pair, times) for pair, times in counts.most_common(MOST_SHOWN)]
