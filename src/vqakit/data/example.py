"""What every reader yields."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

import msgspec
from msgspec.structs import astuple

from vqakit.data.problems import NoPictures, list_problems
from vqakit.errors import VqaError


# A Struct is made several times as fast as a frozen dataclass, and the collector can pass it over.
class Example(msgspec.Struct, frozen=True, eq=False, gc=False):
    """One question about one image. `copy.replace` gives a changed copy."""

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
    #: The two halves of `place`. Apart, so that all the rows of a file share the long one.
    origin: str = "question"
    position: int | str = ""

    def __eq__(self, other: object) -> bool:
        """Wherever each was found."""
        return isinstance(other, Example) and astuple(self)[:-2] == astuple(other)[:-2]

    def __hash__(self) -> int:
        return hash((self.question, self.image_name))

    @property
    def place(self) -> str:
        """Where to find it, such as "photos.csv, line 12"."""
        return f"{self.origin} {self.position}"


class Pictures(Protocol):
    """Where the images of a data set come from. Several threads may use it at once."""

    def get(self, image_name: str) -> Path | bytes: ...

    def check(self, examples: list[Example]) -> None: ...


@dataclass(eq=False)
class Dataset:
    """One split of some data: a sequence of examples, and the way to their pictures."""

    name: str
    split: str | None
    #: Decides how answers are spelt, split into items and scored.
    convention: Literal["daquar", "vqa", "table"]
    examples: list[Example] = field(repr=False)
    pictures: Pictures = field(repr=False)
    #: Every file of questions or answers in the source, those of its other splits included.
    files: tuple[Path, ...] = field(default=(), repr=False)
    #: The keys of each example's `extras`, in the table's order.
    extra_columns: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def __getitem__(self, index: int) -> Example:
        return self.examples[index]

    @property
    def has_answers(self) -> bool:
        """Whether any question has an answer. `check_answers` demands it of all."""
        return any(example.answers for example in self.examples)

    def image(self, image_name: str) -> Path | bytes:
        """A path or bytes for `read_image` or `Model.see`."""
        return self.pictures.get(image_name)

    def check_images(self) -> None:
        """Raise one `VqaError` that names every missing image by file and line."""
        self.pictures.check(self.examples)

    def check_answers(self) -> None:
        """Raise one `VqaError` that names every question without an answer."""
        if not self.has_answers:
            what = f"The {self.split} split of {self.name}" if self.split else self.name
            hints = {
                "table": " If a column holds them, name it with --columns answer=NAME.",
                "vqa": " They are in the annotations file, which test splits do not have.",
            }
            raise VqaError(f"{what} has no answers.{hints.get(self.convention, '')}")
        if not all(example.answers for example in self.examples):
            raise VqaError("\n".join(self.faults()))

    def faults(self) -> Iterator[str]:
        """A list of the gaps among the answers, and one of those among the pictures.

        Data that has no answers at all, or no pictures at all, is taken to need none.
        """
        unanswered = [f"{e.place}: {e.question!r}" for e in self.examples if not e.answers]
        if 0 < len(unanswered) < len(self):
            yield list_problems("Questions without an answer to score or learn from", unanswered)
        try:
            self.check_images()
        except NoPictures:
            return
        except VqaError as error:
            yield str(error)

    def check_output(self, path: Path) -> None:
        """Raise `VqaError` if writing to `path` would replace one of the data's own files."""
        if path.exists() and any(path.samefile(file) for file in self.files):
            raise VqaError(f"{path} is part of the input. Choose another name for the output.")
