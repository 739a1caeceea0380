"""How each kind of data spells an answer and divides it into items."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

from vqakit.errors import VqaError

type Convention = Literal["daquar", "vqa", "table"]

_COMMA_OUTSIDE_NUMBERS = re.compile(r"(?<![0-9]),|,(?![0-9])")
_LIST_SEPARATOR = re.compile(r",|\s(?:and|&)\s")
_WORD_SEPARATOR = re.compile(r"[\s-]+")
_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_NAMES = f"{_UNITS} {_TEENS}".split() + [
    f"{tens}_{unit}".removesuffix("_zero") for tens in _TENS.split() for unit in _UNITS.split()
]
_DIGITS = {name: str(number) for number, name in enumerate(_NUMBER_NAMES)} | {"none": "0"}


def spell_answer(answer: str, convention: Convention) -> str:
    """A model's answer as the data would write it. Only DAQUAR has a spelling of its own.

    There "two" is `2`, "a coffee table" is `coffee_table`, and "red and white" is `red, white`.
    """
    if convention != "daquar":
        return answer
    items = []
    for item in _LIST_SEPARATOR.split(answer.lower()):
        words = [word for word in _WORD_SEPARATOR.split(item) if word]
        if len(words) > 1 and words[0] in {"a", "an", "the"}:
            del words[0]
        name = "_".join(words)
        items.append(_DIGITS.get(name, name))
    return ", ".join(filter(None, items))


def split_items(answer: str, convention: Convention = "daquar") -> list[str]:
    """The items to compare. Outside DAQUAR case is ignored, and `1,000` or `2,5` is one item."""
    if convention == "daquar":
        return [item.strip() for item in answer.split(",")]
    folded = unicodedata.normalize("NFC", answer.casefold())
    return [item.strip() for item in _COMMA_OUTSIDE_NUMBERS.split(folded)]


def check_answers(answers: Iterable[str], prediction: str) -> list[str]:
    """The human answers as a list, once they and the prediction prove to be text."""
    if isinstance(answers, str) or not isinstance(answers, Iterable):
        raise VqaError(f"The human answers come first, as a list, not as {answers!r}.")
    answers = list(answers)
    if not answers:
        raise VqaError("There is no human answer to compare with.")
    for answer in (*answers, prediction):
        if not isinstance(answer, str):
            raise VqaError(f"An answer must be text, not {answer!r}.")
    return answers
