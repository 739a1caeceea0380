"""What every kind of training asks of its examples."""

from collections.abc import Iterable

import xxhash

from vqakit.answering.limits import check_question
from vqakit.data import Example
from vqakit.data.problems import raise_problems
from vqakit.errors import VqaError


def check_questions(examples: Iterable[Example]) -> None:
    problems = []
    for example in examples:
        try:
            check_question(example.question)
        except VqaError as error:
            problems.append(f"{example.place}: {error}")
    raise_problems("Questions that a model cannot be asked", problems)


def fingerprint(*parts: Iterable[Example]) -> str:
    digest = xxhash.xxh3_128()
    for number, part in enumerate(parts):
        for e in part:
            digest.update(ascii((number, e.question, e.image_name, e.answers)).encode())
    return digest.hexdigest()
