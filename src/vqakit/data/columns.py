"""Which of a table's columns holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vqakit.data.rows import Table, column_key
from vqakit.errors import VqaError

_PICTURE = ("image", "img", "photo", "picture", "pic")
_FILE = ("", "path", "file", "filename", "filepath", "name")
#: Each role's usual names, best first, as `column_key` writes them.
USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "image": (
        *(f"image{ending}" for ending in _FILE[:-1]),
        *("filename", "filepath"),
        *(word + ending for word in _PICTURE for ending in _FILE),
        *("images", "photos", "file", "path"),
        *(word + ending for ending in ("id", "number", "url") for word in _PICTURE),
    ),
    "question": ("question", "questiontext", "questions", "query", "prompt", "q"),
    "answer": (
        *("answers", "answer", "groundtruth", "gtanswer", "correctanswer", "expectedanswer"),
        *("trueanswer", "answertext", "multiplechoiceanswer", "truth", "label", "gt", "target"),
        *("ans", "a"),
    ),
    "question_id": ("questionid", "qid"),
    "question_type": ("questiontype", "qtype"),
    "answer_type": ("answertype",),
    "choices": ("choices", "multiplechoices", "options"),
    "split": ("split",),
}
_REQUIRED = ("image", "question")
_NUMBERED_ANSWER = re.compile(r"answer\d+")


def parse_columns(columns: str | Mapping[str, str] | None) -> dict[str, str]:
    """From "image=Photo,question=Q" or the same as a mapping."""
    if isinstance(columns, str):
        pairs = [part.partition("=")[::2] for part in re.split(r",(?=[^,]*=)", columns)]
    else:
        pairs = list((columns or {}).items())
    named = {role.strip().lower(): name.strip() for role, name in pairs}
    if len(named) < len(pairs) or not all(role in USUAL_NAMES and named[role] for role in named):
        raise VqaError(
            f"Write --columns like image=Photo,question=Q,answer=Label, not {columns!r}. "
            f"Each of these can be named once: {', '.join(USUAL_NAMES)}."
        )
    return named


def has_columns(named: Mapping[str, str], header: Sequence[str]) -> bool:
    return all(_candidates(role, header, named) for role in _REQUIRED)


@dataclass(frozen=True)
class Layout:
    """Positions in a row."""

    roles: dict[str, int]
    #: Several, where the columns are answer1, answer2 and so on.
    answers: list[int]
    #: The columns to carry through to the output, by name.
    extras: dict[str, int]


def find_layout(table: Table, named: Mapping[str, str]) -> Layout:
    header = table.header
    if not header:
        raise VqaError(f"{table.path} has no header and no rows.")
    found = {role: _candidates(role, header, named) for role in USUAL_NAMES}
    if missing := [
        role for role in USUAL_NAMES if role in {*_REQUIRED, *named} and not found[role]
    ]:
        wanted = " and no ".join(repr(named[role]) if role in named else role for role in missing)
        raise VqaError(
            f"{table.path} has no {wanted} column. Its columns: {', '.join(map(repr, header))}. "
            f"Name the right ones with --columns {','.join(f'{role}=NAME' for role in missing)}."
        )
    for role, positions in found.items():
        if len(positions) > 1:
            raise VqaError(
                f"{table.path} has {len(positions)} columns called {header[positions[0]]!r}. "
                f"Rename all but the one that holds the {role}."
            )
    roles = {role: positions[0] for role, positions in found.items() if positions}
    answers = found["answer"] or [
        position
        for position, name in enumerate(header)
        if _NUMBERED_ANSWER.fullmatch(column_key(name))
    ]
    extras: dict[str, int] = {}
    for position, name in enumerate(header):
        if name and position not in {roles["image"], roles["question"], *answers}:
            extras[f"{name} (column {position + 1})" if name in extras else name] = position
    return Layout(roles, answers, extras)


def _candidates(role: str, header: Sequence[str], named: Mapping[str, str]) -> list[int]:
    """The columns with the role's best name that is present."""
    if role in named:
        exact = [position for position, name in enumerate(header) if name == named[role]]
        key = column_key(named[role])
        return exact or [i for i, name in enumerate(header) if key and column_key(name) == key]
    keys = [column_key(name) for name in header]
    # A lone "a" is the answer beside "q", but elsewhere the first of the options A, B, C and D.
    taken = {*map(column_key, named.values()), *(["a"] if "b" in keys else [])}
    best = next((key for key in USUAL_NAMES[role] if key in keys and key not in taken), None)
    return [position for position, key in enumerate(keys) if key == best]
