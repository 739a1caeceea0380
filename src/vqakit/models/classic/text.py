"""Questions and answers as numbers, and back."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from vqakit.metrics.conventions import Convention, spell_answer
from vqakit.metrics.vqa_scorer import normalised
from vqakit.models.classic.architecture import Architecture

SPECIALS = ("<pad>", "<unk>", "<eoa>", "<eoq>")
PAD, UNKNOWN, END_OF_ANSWER, END_OF_QUESTION = range(len(SPECIALS))

type Tokens = tuple[int, ...]


class Vocabulary:
    """The special tokens, then the entries. Spellings with the same `key` are one entry."""

    def __init__(self, entries: Sequence[str], key: Callable[[str], str] = str) -> None:
        self.entries, self._key = list(entries), key
        self._numbers = {key(entry): n for n, entry in enumerate(entries) if n >= len(SPECIALS)}

    def __len__(self) -> int:
        return len(self.entries)

    def number(self, spelling: str) -> int:
        return self._numbers.get(self._key(spelling), UNKNOWN)


def commonest_entries(
    uses: Mapping[str, int], most: int = 0, key: Callable[[str], str] = str
) -> list[str]:
    """The `most` commonest (0 for all), each as it is usually spelt."""
    totals: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for spelling, count in Counter(uses).most_common():
        totals[key(spelling)] += count
        spellings.setdefault(key(spelling), spelling)
    return [spellings[entry] for entry, _ in totals.most_common(most or None)]


def split_question(question: str, tokenizer: str, convention: Convention) -> list[str]:
    match tokenizer:
        case "kraino":
            text = question.lower().strip()
            mark = ["?"] if text.endswith("?") and convention != "vqa" else []
            return text.removesuffix("?").split() + mark
        case "san":
            return [run.strip() for run in re.split(r"(\W+)", question.lower()) if run.strip()]
        case _:
            return "".join(map(_spaced, unicodedata.normalize("NFKC", question).casefold())).split()


@cache
def _spaced(character: str) -> str:
    """Punctuation parts words. A symbol or a Chinese character is a word of its own."""
    kind = unicodedata.category(character)
    if kind[0] == "P":
        return " "
    alone = kind[0] == "S" or (kind == "Lo" and unicodedata.east_asian_width(character) == "W")
    return f" {character} " if alone else character


def answer_key(answer: str, convention: Convention) -> str:
    """The same for two spellings of one answer."""
    folded = " ".join(unicodedata.normalize("NFC", answer.casefold()).split())
    if convention == "daquar":  # its answers are sets
        return ", ".join(sorted(spell_answer(folded, convention).split(", "))) or folded
    return (normalised(answer) if convention == "vqa" else "") or folded


def split_answer(answer: str, settings: Architecture, convention: Convention) -> list[str]:
    """What the model is to say, a vocabulary entry at a time."""
    answer = " ".join(answer.split())
    items = [answer] if settings.target == "whole" else answer.split(_separator(convention))
    most = 1 if settings.target == "first" else settings.max_answer_items
    return [item for item in items if item][: most or None]


def _separator(convention: Convention) -> str:
    return " " if convention == "vqa" else ", "


class Text:
    """A model's two vocabularies, and its rules for using them."""

    def __init__(
        self,
        settings: Architecture,
        convention: Convention,
        words: Sequence[str],
        answers: Sequence[str],
    ) -> None:
        self._settings, self.convention = settings, convention
        self.words = Vocabulary(words)
        self.answers = Vocabulary(answers, partial(answer_key, convention=convention))

    @classmethod
    def learn(
        cls,
        settings: Architecture,
        convention: Convention,
        questions: Iterable[str],
        answers: Mapping[str, int],
    ) -> Text:
        """`answers` tells how often each was given."""
        words: Counter[str] = Counter()
        for question in questions:
            words.update(split_question(question, settings.tokenizer, convention))
        items: Counter[str] = Counter()
        for answer, count in answers.items():
            for item in split_answer(answer, settings, convention):
                items[item] += count
        key = partial(answer_key, convention=convention)
        return cls(
            settings,
            convention,
            [*SPECIALS, *commonest_entries(words, settings.question_vocabulary)],
            [*SPECIALS, *commonest_entries(items, settings.answer_vocabulary, key)],
        )

    def encode_question(self, question: str) -> Tokens:
        settings = self._settings
        words = split_question(question, settings.tokenizer, self.convention)
        end = () if settings.tokenizer == "san" and words else (END_OF_QUESTION,)
        tokens, most = (*map(self.words.number, words), *end), settings.max_question_words
        return tokens[: most or None] if settings.padding == "right" else tokens[-most:]

    def pad_questions(self, questions: Sequence[Tokens]) -> NDArray[np.int64]:
        settings = self._settings
        fixed = settings.padding != "masked" or settings.encoder == "cnn-flat"
        return pad(questions, fixed * settings.max_question_words, left=settings.padding == "left")

    def encode_answer(self, answer: str) -> Tokens:
        items = split_answer(answer, self._settings, self.convention) or [""]
        end = (END_OF_ANSWER,) if self._settings.target == "items" else ()
        return (*map(self.answers.number, items), *end)

    def encode_choice(self, choice: str) -> Tokens | None:
        """None unless the model can say exactly this."""
        spelt = spell_answer(choice, self.convention) or choice
        tokens = self.encode_answer(spelt)
        key = partial(answer_key, convention=self.convention)
        return tokens if UNKNOWN not in tokens and key(self.spell(tokens)) == key(spelt) else None

    def spell(self, tokens: Iterable[int]) -> str:
        items = [self.answers.entries[token] for token in tokens if token >= len(SPECIALS)]
        return _separator(self.convention).join(items)


def pad(rows: Sequence[Tokens], length: int = 0, *, left: bool = False) -> NDArray[np.int64]:
    """(rows, `length` or the longest row's)."""
    table = np.full((len(rows), length or max(map(len, rows))), PAD, np.int64)
    for line, row in zip(table, rows, strict=True):
        start = len(line) - len(row) if left else 0
        line[start : start + len(row)] = row
    return table
