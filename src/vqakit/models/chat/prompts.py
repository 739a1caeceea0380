"""Pictures and questions to a chat model's inputs, and its tokens back to text."""

import re
from typing import Any

from PIL import Image

from vqakit.answering.search import Prefix
from vqakit.metrics.conventions import spell_answer

#: The wording that today's models are tuned and scored with on VQA (arXiv:2310.03744).
BE_BRIEF = "\nAnswer the question using a single word or phrase."

#: How the models that came before chat templates take a question.
_FORMATS = {
    "blip-2": "Question: {} Answer:",
    "instructblip": "{}",
    "paligemma": "<image>answer en {}",
    "pix2struct": "{}",
}
_LONGEST_SIDE = 2048
_THRIFTY_LONGEST_SIDE = 1024
_ARTICLE = re.compile(r"^(?:[Aa]n?|[Tt]he) (?=[a-z]{2})")


class Prompter:
    """`thrifty` spends fewer pixels on a picture than the model's publisher does."""

    def __init__(self, processor: Any, kind: str, *, thrifty: bool) -> None:
        self._processor, self._tokenizer, self._thrifty = processor, processor.tokenizer, thrifty
        self.longest_side = _THRIFTY_LONGEST_SIDE if thrifty else _LONGEST_SIDE
        self.has_template = bool(processor.chat_template)
        self.knows_format = self.has_template or kind in _FORMATS
        image = getattr(processor, "image_token", "")
        self._format = _FORMATS.get(kind, f"{image}Question: {{}} Answer:")
        self.end: int | None = self._tokenizer.eos_token_id
        added = self._tokenizer.added_tokens_decoder.values()
        controls = [str(token) for token in added if token.special or str(token)[0] in "<["]
        self._control_start = re.compile(f"(?={'|'.join(map(re.escape, controls)) or '(?!)'}).")

    def fit(self, picture: Image.Image) -> Image.Image:
        smaller = picture.copy()
        smaller.thumbnail((self.longest_side,) * 2, Image.Resampling.LANCZOS)
        return smaller

    def inputs(self, picture: Image.Image, question: str) -> Any:
        question = self._defused(question)
        if not self.has_template:
            text = self._format.format(question)
            return self._processor(images=picture, text=text, return_tensors="pt")
        content = [{"type": "image", "image": picture}, {"type": "text", "text": question}]
        return self._processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=self._tiling(picture),
            **self._without_thinking(),
        )

    def spell(self, answer: Prefix) -> str:
        text: str = self._tokenizer.decode(list(answer), skip_special_tokens=True)
        return text.strip()

    def spellings(self, choice: str) -> list[Prefix]:
        """The ways in which a model may write it: "cat" is also " Cat." and so on."""
        plain = self._defused(" ".join(choice.replace("_", " ").split()))
        cases = {plain, plain.lower(), plain.capitalize(), plain[:1].upper() + plain[1:]}
        texts = [
            f"{space}{case}{stop}" for space in ("", " ") for case in cases for stop in ("", ".")
        ]
        spelt = self._tokenizer(texts, add_special_tokens=False).input_ids
        return sorted({tuple(tokens) for tokens in spelt if plain and tokens})

    def _defused(self, text: str) -> str:
        """A typed "<image>" or "</s>" is only text."""
        return self._control_start.sub(r"\g<0> ", text)

    def _tiling(self, picture: Image.Image) -> dict[str, Any]:
        """SmolVLM's kind enlarges any picture to as many as 17 tiles, at seconds each on a CPU."""
        settings = self._processor.image_processor
        tile = getattr(settings, "max_image_size", None)
        if not (self._thrifty and isinstance(tile, dict) and settings.do_image_splitting):
            return {}
        across = max(1, round(max(picture.size) / tile["longest_edge"]))
        size = {"longest_edge": across * tile["longest_edge"]}
        return {"size": size, "do_image_splitting": across > 1}

    def _without_thinking(self) -> dict[str, bool]:
        offered = "enable_thinking" in str(self._processor.chat_template)
        return {"enable_thinking": False} if offered else {}


def as_label(answer: str) -> str:
    """As data sets write it: "A red car." is "red car", "Two." is "2". Codes keep their case."""
    words = _ARTICLE.sub("", " ".join(answer.split()).rstrip(". ")).split()
    label = " ".join(word if re.search(r"\d", word) else word.lower() for word in words)
    number = spell_answer(label, "daquar")
    return number if number.isdigit() and label != "none" and not re.search(r"\d", label) else label
