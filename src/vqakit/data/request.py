"""What is asked of a data set: which split, and how much of it."""

import logging
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from vqakit.errors import VqaError

_ORDER = ("train", "val", "test-dev", "test")
_SYNONYMS = {
    "training": "train",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "eval": "val",
    "testdev": "test-dev",
    "testing": "test",
}

_log = logging.getLogger(__name__)


def usual_split(name: str) -> str | None:
    """train, val, test-dev or test, if `name` is a way to write one (Validation, val2014)."""
    word = re.sub(r"\d{4}$", "", name.strip().lower()).replace("_", "-")
    return word if word in _ORDER else _SYNONYMS.get(word)


def split_spellings(split: str) -> list[str]:
    """The names that a folder of this split may have."""
    return [split, *(word for word, usual in _SYNONYMS.items() if usual == split)]


def split_in_name(stem: str) -> str | None:
    """The split that a file's name mentions, as in `data_train` or `test-00000-of-00004`."""
    words = re.findall(r"test[-_]dev|[a-z]+", stem.lower())
    found = {split for word in words if (split := usual_split(word))}
    return found.pop() if len(found) == 1 else None


def match_split(asked: str, names: Collection[str], owner: str) -> str:
    """The one of `names` that is meant: `validation` finds `val2014`, but `val2015` does not."""
    exact = [name for name in names if name.casefold() == asked.casefold()]
    usual = usual_split(asked) if not asked[-1:].isdigit() else None
    matches = exact or [name for name in names if usual and usual_split(name) == usual]
    if len(matches) != 1:
        raise VqaError(f"{owner} has no split {asked!r}. It has: {', '.join(names)}.")
    return matches[0]


@dataclass(frozen=True)
class Request:
    """The arguments of `read_dataset`, on their way to a reader."""

    source: Path
    split: str | None = None
    images: Path | None = None
    limit: int | None = None
    learning: bool = False

    def choose(
        self, names: Collection[str], has_answers: Callable[[str], bool] = lambda _: True
    ) -> str:
        """The split asked for, else `train` for learning, else the last that has answers."""
        listed = ", ".join(names)
        if self.split is not None:
            return match_split(self.split, names, str(self.source))
        # A file named outright is what the user wants, even to learn from.
        if len(names) == 1 and (self.source.is_file() or not usual_split(listed)):
            return listed
        wanted = _ORDER[:1] if self.learning else _ORDER
        ranked = [name for usual in wanted for name in names if usual_split(name) == usual][::-1]
        if not ranked:
            raise VqaError(f"Choose a part of {self.source} with --split. It has: {listed}.")
        chosen = next(filter(has_answers, ranked), ranked[0])
        if len(names) > 1:
            _log.info("Using the %s split of %s (it has: %s).", chosen, self.source, listed)
        return chosen


def check_limit(limit: int | None) -> None:
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise VqaError(f"The limit must be a whole number of 1 or more, not {limit!r}.")
