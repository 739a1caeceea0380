"""What every reader yields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from vqakit.images import ImageSource


@dataclass(frozen=True, slots=True)
class Example:
    """One question about one image."""

    question: str
    #: The image as the data names it. Equal names mean the same image.
    image_name: str
    #: Every human answer: none in a test split, one in DAQUAR or a table, ten in VQA.
    answers: tuple[str, ...] = ()
    question_id: int | str | None = None
    choices: tuple[str, ...] | None = None
    question_type: str | None = None
    answer_type: str | None = None
    #: VQA's "yes", "maybe" or "no" for each answer, where the files have it.
    answer_confidences: tuple[str, ...] | None = None
    #: A table's other columns.
    extras: Mapping[str, str] | None = None


class Dataset:
    """One split of some data: a sequence of examples, and the way to their pictures."""

    name: str
    split: str | None
    #: Decides how answers are spelt, split into items and scored.
    convention: Literal["daquar", "vqa", "table"]
    examples: list[Example]

    def image(self, image_name: str) -> ImageSource:
        """A path or bytes for `read_image` or `Model.see`."""
        raise NotImplementedError

    def check_images(self) -> None:
        """Raise one `VqaError` that names every missing image by file and line."""
        raise NotImplementedError
