"""The VQA challenge's accuracy, as its scorer has computed it since March 2021."""

import json
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, lru_cache
from importlib.resources import files

from vqakit.metrics.conventions import check_answers

_DIGIT_COMMA_DIGIT = re.compile(r"[0-9],[0-9]")
_FULL_STOP = re.compile(r"\.(?![0-9])")
_MOST_FULL_STOPS = 32  # the official script passes re.UNICODE where the count belongs


def vqa_accuracy(answers: Sequence[str], prediction: str) -> float:
    """One question's score against its (usually ten) human answers, from 0 to 1."""
    return agreement(check_answers(answers, prediction), prediction)


def agreement(answers: Sequence[str], prediction: str) -> float:
    """`vqa_accuracy` of checked input."""
    people = len(answers)
    if len(set(map(_trimmed, answers))) == 1:  # the official script then normalises nothing
        matches = people * (_trimmed(answers[0]) == _trimmed(prediction))
    else:
        matches = list(map(normalised, answers)).count(normalised(prediction))
    # Each person is left out in turn, and three matches among the rest earn full marks.
    credit = matches * min(3, matches - 1) + (people - matches) * min(3, matches)
    return credit / (3 * people)


def official_rounding(percent: float) -> float:
    """Two decimals, with ties going up."""
    return float(Decimal(f"{percent:.9f}").quantize(Decimal("0.01"), ROUND_HALF_UP))


@lru_cache(maxsize=1 << 18)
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


@lru_cache(maxsize=1 << 18)
def _trimmed(answer: str) -> str:
    return answer.replace("\n", " ").replace("\t", " ").strip()


@cache
def _tables() -> tuple[frozenset[str], dict[str, str]]:
    path = files("vqakit.metrics").joinpath("tables", "vqa_normalisation.json")
    tables = json.loads(path.read_bytes())
    articles = dict.fromkeys(tables["articles"], "")
    replacements = tables["contractions"] | tables["number_words"] | articles
    return frozenset(tables["punctuation"]), replacements
