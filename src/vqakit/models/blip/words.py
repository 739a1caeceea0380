"""Text to BLIP's tokens and back."""

import re
from pathlib import Path

from tokenizers import Tokenizer

from vqakit.errors import VqaError
from vqakit.models.blip.packing import Tokens

# The tokenizer splits at all punctuation; these rejoin "t - shirt", "10 : 30" and "1. 5".
_LOOSE_JOINS = re.compile(r"(?<=\w) ?([-/']) (?=\w)|(?<=\d) ?([.:]) (?=\d)")


class Words:
    def __init__(self, tokenizer: Path, positions: int) -> None:
        loaded = Tokenizer.from_file(str(tokenizer))
        # tokenizers 1.0 needs this step; transformers holds the library at a release without it.
        self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
        self._positions = positions
        special: list[int] = self._tokenizer.encode("[CLS][UNK][SEP]", add_special_tokens=False).ids
        self._question_start, self._unknown, self.end = special
        self.answer_start: int = self._tokenizer.get_vocab_size(with_added_tokens=False)

    def question(self, text: str) -> Tokens:
        return (self._question_start, *self._tokens(text), self.end)

    def choice(self, text: str) -> Tokens:
        """Empty if no part of it is in the vocabulary."""
        tokens = self._tokens(text.replace("_", " "))
        return tokens if set(tokens) - {self._unknown} else ()

    def spell(self, answer: Tokens) -> str:
        """Empty if the tokens make no text."""
        text = self._tokenizer.decode(list(answer), skip_special_tokens=True)
        return "" if text.startswith("##") else _LOOSE_JOINS.sub(r"\1\2", text)

    def _tokens(self, text: str) -> Tokens:
        # The vocabulary has no capitals, and in small letters a typed "[SEP]" is only text.
        tokens = self._tokenizer.encode(text.lower(), add_special_tokens=False).ids
        if len(tokens) > (limit := self._positions - 2):
            raise VqaError(f"{text[:30]!r}... makes {len(tokens)} tokens; the limit is {limit}.")
        return tuple(tokens)
