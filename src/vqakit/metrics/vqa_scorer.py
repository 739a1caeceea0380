"""The VQA challenge's accuracy, as its scorer has computed it since March 2021."""

import json
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from vqakit.metrics.conventions import check_answers
from vqakit.metrics.groups import Answers, Floats, Indices, numbered

_DIGIT_COMMA_DIGIT = re.compile(r"[0-9],[0-9]")
_FULL_STOP = re.compile(r"\.(?![0-9])")
_MOST_FULL_STOPS = 32  # the official script passes re.UNICODE where the count belongs


def vqa_accuracy(answers: Sequence[str], prediction: str) -> float:
    """One question's score against its (usually ten) human answers, from 0 to 1."""
    answers = check_answers(answers, prediction)
    # Where people agree to the letter, the official script normalises nothing.
    form = _trimmed if len(set(map(_trimmed, answers))) == 1 else normalised
    return _credit(list(map(form, answers)).count(form(prediction)), len(answers))


def vqa_accuracies(answers: Answers) -> Floats:
    """`vqa_accuracy` of many questions at once."""
    texts, trimmed = numbered(map(_trimmed, answers.texts))
    normal = numbered(map(normalised, texts))[1][trimmed]

    def matches(forms: Indices, wanted: Indices) -> Indices:
        same = forms[answers.human] == forms[wanted].repeat(answers.counts)
        return np.add.reduceat(same, answers.starts, dtype=np.intp)

    first = answers.human[answers.starts]
    unanimous = matches(trimmed, first) == answers.counts
    to_the_letter = answers.counts * (trimmed[first] == trimmed[answers.predicted])
    found = np.where(unanimous, to_the_letter, matches(normal, answers.predicted))
    return np.fromiter(map(_credit, found.tolist(), answers.counts.tolist(), strict=True), float)


@cache
def _credit(matches: int, people: int) -> float:
    """Each person is left out in turn, and three matches among the rest earn full marks."""
    return (matches * min(3, matches - 1) + (people - matches) * min(3, matches)) / (3 * people)


def official_rounding(percent: float) -> float:
    """Two decimals, with ties going up."""
    return float(Decimal(f"{percent:.9f}").quantize(Decimal("0.01"), ROUND_HALF_UP))


@lru_cache(maxsize=1 << 16)
def normalised(answer: str) -> str:
    """An answer without the punctuation, case, articles and number words that VQA ignores."""
    punctuation, replacements = _tables()
    text = entered = _trimmed(answer)
    for mark in punctuation.intersection(entered):
        delete = (
            f"{mark} " in entered or f" {mark}" in entered or _DIGIT_COMMA_DIGIT.search(entered)
        )
        text = text.replace(mark, "" if delete else " ")
    words = _FULL_STOP.sub("", text, count=_MOST_FULL_STOPS).lower().split()
    return " ".join(filter(None, [replacements.get(word, word) for word in words]))


def _trimmed(answer: str) -> str:
    return answer.replace("\n", " ").replace("\t", " ").strip()


@cache
def _tables() -> tuple[frozenset[str], dict[str, str]]:
    path = files("vqakit.metrics").joinpath("tables", "vqa_normalisation.json")
    tables = json.loads(path.read_bytes())
    articles = dict.fromkeys(tables["articles"], "")
    replacements = tables["contractions"] | tables["number_words"] | articles
    return frozenset(tables["punctuation"]), replacements
