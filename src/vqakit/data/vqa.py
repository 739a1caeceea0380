"""VQA v1 and v2: a JSON file of questions for each split, and one of annotations."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from vqakit.data.example import Dataset, Example
from vqakit.data.pictures import PictureFolders
from vqakit.data.problems import raise_problems, reading
from vqakit.data.request import Request
from vqakit.errors import VqaError

_OFFICIAL_NAME = re.compile(
    r"(?P<v2>v2_)?(?:(?P<task>openended|multiplechoice)_)?(?P<pictures>mscoco|abstract_v002)_"
    r"(?P<split>[a-z-]+\d{4})_(?P<kind>questions|annotations)\.json"
)
_SNIFFED_BYTES = 4096
# The official tools keep each kind of file in a folder of its own.
_SUBFOLDERS = {"questions", "annotations"}


@dataclass(frozen=True)
class VqaFile:
    path: Path
    is_questions: bool
    split: str
    v1: bool
    abstract: bool
    multiple_choice: bool

    @property
    def edition(self) -> tuple[bool, bool, bool]:
        """Sorts v2 before v1, photos before abstract scenes, open-ended before multiple choice."""
        return self.v1, self.abstract, self.multiple_choice

    def pairs_with(self, other: VqaFile) -> bool:
        same = (self.split, self.v1, self.abstract) == (other.split, other.v1, other.abstract)
        return same and self.is_questions != other.is_questions


class _Question(msgspec.Struct, gc=False):
    question_id: int | str
    image_id: int
    question: str
    multiple_choices: tuple[str, ...] | None = None


class _Questions(msgspec.Struct):
    questions: list[_Question]


class _Answer(msgspec.Struct, gc=False):
    answer: str
    answer_confidence: str = ""


class _Annotation(msgspec.Struct, gc=False):
    question_id: int | str
    answers: list[_Answer]
    question_type: str | None = None
    answer_type: str | None = None


class _Annotations(msgspec.Struct):
    # Decoded one by one, so that two million answers never exist as objects all at once.
    annotations: list[msgspec.Raw]


type _Truth = tuple[tuple[str, ...], str | None, str | None, tuple[str, ...] | None]
_UNKNOWN: _Truth = ((), None, None, None)


def vqa_files(source: Path) -> list[VqaFile]:
    """The VQA files in a folder, or around the one given. Empty if it is not VQA."""
    if source.is_file() and not _recognise(source):
        return []
    folder = _top_folder(source)
    folders = [folder, *(p for p in folder.iterdir() if p.name.lower() in _SUBFOLDERS)]
    paths = sorted(path for place in folders if place.is_dir() for path in place.iterdir())
    return [file for path in paths if (file := _recognise(path))]


def read_vqa(request: Request, files: list[VqaFile]) -> Dataset:
    given = _recognise(request.source)
    questions = [file for file in files if file.is_questions]
    if given:
        questions = [given] if given.is_questions else list(filter(given.pairs_with, questions))
    if not questions:
        raise VqaError(f"{request.source} has VQA annotations, but their questions are missing.")
    edition = min(file.edition for file in questions)
    questions = [file for file in questions if file.edition == edition]
    splits = {file.split: file for file in questions}
    split = request.choose(splits, lambda name: any(map(splits[name].pairs_with, files)))
    chosen = _only([file for file in questions if file.split == split])
    answers = [given] if given and not given.is_questions else filter(chosen.pairs_with, files)
    annotations = _only(found) if (found := list(answers)) else None

    image_split = split.replace("-dev", "")
    prefix = f"abstract_v002_{image_split}" if chosen.abstract else f"COCO_{image_split}"
    return Dataset(
        name=str(request.source),
        split=split,
        convention="vqa",
        examples=_examples(chosen, annotations, prefix, request.limit),
        pictures=PictureFolders.near(
            [_top_folder(request.source)], request.images, image_split, f"scene_img_{prefix}"
        ),
        files=tuple(file.path for file in files),
    )


def _only(files: list[VqaFile]) -> VqaFile:
    if len(files) > 1:
        names = " and ".join(str(file.path) for file in files)
        raise VqaError(f"{names} are both for {files[0].split}. Move one elsewhere.")
    return files[0]


def _top_folder(source: Path) -> Path:
    folder = source.parent if source.is_file() else source
    if folder.resolve().name.lower() in _SUBFOLDERS:
        return Path(os.path.normpath(folder / ".."))
    return folder


def _recognise(path: Path) -> VqaFile | None:
    """By its official name or, if it was renamed, by the fields around its one long list."""
    if path.suffix.lower() != ".json" or path.name.startswith(".") or not path.is_file():
        return None
    if name := _OFFICIAL_NAME.fullmatch(path.name.lower()):
        return VqaFile(
            path,
            is_questions=name["kind"] == "questions",
            split=name["split"],
            v1=not name["v2"],
            abstract=name["pictures"] != "mscoco",
            multiple_choice=name["task"] == "multiplechoice",
        )
    with reading(path), path.open("rb") as file:
        ends = file.read(_SNIFFED_BYTES)
        file.seek(max(0, path.stat().st_size - _SNIFFED_BYTES))
        ends += file.read()
    kind = re.search(rb'"(questions|annotations)"\s*:\s*\[', ends)
    split = re.search(rb'"data_subtype"\s*:\s*"([\w-]+)"', ends)
    if not kind or not split:
        return None
    return VqaFile(
        path,
        is_questions=kind[1] == b"questions",
        split=split[1].decode(),
        v1=not re.search(rb'"version"\s*:\s*"2', ends),
        abstract=b'"abstract_v002"' in ends,
        multiple_choice=b'"multiple_choices"' in ends,
    )


def _decode[T](path: Path, layout: type[T]) -> T:
    with reading(path):
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        try:
            return msgspec.json.decode(content, type=layout, strict=False)
        except msgspec.DecodeError as error:
            raise VqaError(f"{path} is not a whole VQA file: {error}.") from None


def _truths(path: Path, only: Collection[int | str] | None) -> dict[int | str, _Truth]:
    """With `only`, it stops once it has those questions."""
    decode = msgspec.json.Decoder(_Annotation, strict=False).decode
    # Answers, types and confidences repeat endlessly: keep one copy of each.
    # Two dictionaries, as one whose keys are all text is faster.
    words: dict[str, str] = {}
    tuples: dict[tuple[str, ...], tuple[str, ...]] = {}
    word = words.setdefault
    truths: dict[int | str, _Truth] = {}
    problems = []
    for number, raw in enumerate(_decode(path, _Annotations).annotations, 1):
        try:
            entry = decode(raw)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            problems.append(f"{path}, annotation {number}: {error}")
            continue
        if only and entry.question_id not in only:
            continue
        if entry.question_id in truths:
            problems.append(f"{path}, annotation {number}: question {entry.question_id} again")
        confidences = tuple([answer.answer_confidence for answer in entry.answers])
        truths[entry.question_id] = (
            tuple([word(answer.answer, answer.answer) for answer in entry.answers]),
            entry.question_type and word(entry.question_type, entry.question_type),
            entry.answer_type and word(entry.answer_type, entry.answer_type),
            tuples.setdefault(confidences, confidences) if any(confidences) else None,
        )
        if only and len(truths) == len(only):
            break
    raise_problems("Bad annotations", problems)
    return truths


def _examples(
    file: VqaFile, annotations: VqaFile | None, prefix: str, limit: int | None
) -> list[Example]:
    questions = _decode(file.path, _Questions).questions[:limit]
    origin = f"{file.path}, question"
    uses = Counter(question.question_id for question in questions)
    raise_problems("Repeated ids", [f"{origin} {id_}" for id_, count in uses.items() if count > 1])
    truths = _truths(annotations.path, uses if limit else None) if annotations else {}
    image_name = cache(lambda image_id: f"{prefix}_{image_id:012d}")
    examples = []
    for entry in questions:
        answers, question_type, answer_type, confidences = truths.get(entry.question_id, _UNKNOWN)
        examples.append(
            Example(
                entry.question,
                image_name(entry.image_id),
                answers,
                entry.question_id,
                entry.multiple_choices,
                question_type,
                answer_type,
                confidences,
                None,
                origin,
                entry.question_id,
            )
        )
    return examples
