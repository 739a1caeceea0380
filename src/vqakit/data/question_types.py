"""The type of a question and of its answer, for data that does not give them."""

import re

from vqakit.data.example import Example

_OPENINGS = (
    ("count", r"how many|what number of|what is the number of"),
    ("color", r"(?:what|which)(?:'s| is| are)?(?: the)?(?: main| dominant)? colou?rs?"),
    ("yes/no", r"(?:is|are|was|were|do|does|did|has|have|can|could|will|would|should)(?:n'?t)?"),
    *((word, word) for word in ("what", "which", "where", "who", "why", "when", "how")),
)
_OPENING = re.compile(rf"\W*(?:{'|'.join(f'({words})' for _, words in _OPENINGS)})\b")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)*")


def question_type(example: Example) -> str:
    """The data's own type or, failing that, one from the first words of an English question."""
    if example.question_type:
        return example.question_type
    opening = _OPENING.match(example.question.lower())
    return _OPENINGS[opening.lastindex - 1][0] if opening and opening.lastindex else "other"


def answer_type(example: Example) -> str:
    """The data's own type or else one of VQA's: yes/no, number or other."""
    if example.answer_type:
        return example.answer_type
    answer = max(example.answers, key=example.answers.count, default="").casefold()
    if answer in {"yes", "no"}:
        return "yes/no"
    return "number" if _NUMBER.fullmatch(answer) else "other"
