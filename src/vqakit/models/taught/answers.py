"""The answers that a model was taught, and when two texts are the same answer."""

import re
import unicodedata
from collections.abc import Sequence

from vqakit.metrics.conventions import Convention, spell_answer

# All but those that part two numbers: "1 2" is not "12", nor "1, 5" "1,5".
_IDLE_SPACE = re.compile(r"(?<!\d)(?<!\d[,.]) | (?!\d)")


def answer_key(text: str) -> str:
    """Equal for answers that differ only in case or spacing."""
    return _IDLE_SPACE.sub("", " ".join(unicodedata.normalize("NFC", text.casefold()).split()))


class Answers:
    def __init__(self, texts: Sequence[str], convention: Convention) -> None:
        self.texts, self.convention = list(texts), convention
        self._numbers = {answer_key(text): number for number, text in enumerate(texts)}

    def __len__(self) -> int:
        return len(self.texts)

    def find(self, text: str) -> int | None:
        """The number of the taught answer that this is, also in the base model's words."""
        number = self._numbers.get(answer_key(text))
        if number is None:
            return self._numbers.get(answer_key(spell_answer(text, self.convention)))
        return number

    def spell(self, text: str) -> str:
        """As it was taught, if it was."""
        return text if (number := self.find(text)) is None else self.texts[number]
