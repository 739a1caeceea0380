"""The stated limits on what may be asked, checked before any work starts."""

from collections.abc import Iterable
from numbers import Integral, Real

from vqakit.errors import VqaError

MAX_QUESTION_CHARACTERS = 500
MAX_CHOICE_CHARACTERS = 200
MAX_CHOICES = 10_000
MAX_TOP_K = 100


def check_question(question: object) -> None:
    _check_text(question, "question", MAX_QUESTION_CHARACTERS)


def check_options(top_k: object, min_confidence: object) -> None:
    if not isinstance(top_k, Integral) or not 1 <= int(top_k) <= MAX_TOP_K:
        raise VqaError(f"top-k must be a whole number from 1 to {MAX_TOP_K}, not {top_k!r}.")
    if not isinstance(min_confidence, Real) or not 0 <= float(min_confidence) <= 1:
        raise VqaError(f"The minimum confidence must be from 0 to 1, not {min_confidence!r}.")


def distinct_choices(choices: Iterable[str]) -> list[str]:
    """One spelling of each choice, in an order that does not depend on the order given."""
    if isinstance(choices, str) or not isinstance(choices, Iterable):
        raise VqaError(f'Choices are a list such as ["yes", "no"], not {choices!r}.')
    given = list(choices)
    if not 1 <= len(given) <= MAX_CHOICES:
        raise VqaError(f"Give from 1 to {MAX_CHOICES:,} choices, not {len(given):,}.")
    for choice in given:
        _check_text(choice, "choice", MAX_CHOICE_CHARACTERS)
    spellings = {" ".join(choice.casefold().split()): choice for choice in sorted(given)}
    return [spellings[key] for key in sorted(spellings)]


def _check_text(text: object, kind: str, limit: int) -> None:
    if not isinstance(text, str):
        raise VqaError(f"A {kind} must be text, not {type(text).__name__}.")
    if len(text) > limit:
        raise VqaError(
            f"The {kind} {text[:30]!r}... has {len(text):,} characters; the limit is {limit}."
        )
    if not any(character.isprintable() and not character.isspace() for character in text):
        raise VqaError(f"The {kind} is empty.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise VqaError(f"The {kind} {text!a} is not valid Unicode text.") from None
