"""Which prediction is for which question: by id, else by image and question, else by position."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vqakit.data import Dataset
from vqakit.data.problems import raise_problems
from vqakit.errors import VqaError
from vqakit.evaluation.arguments import PathLike
from vqakit.evaluation.prediction import Prediction, result_id
from vqakit.evaluation.readers import Listing, read_predictions

if TYPE_CHECKING:
    from vqakit.answering import Answer

#: A file, an answer for each question in turn, or answers by question id.
type Predictions = PathLike | Iterable[str | Answer] | Mapping[Any, str | Answer]

_OTHER_SPLIT = "If the predictions are for another split, name it with --split."


def match(dataset: Dataset, source: Predictions, limit: int) -> dict[int, Prediction]:
    """The predictions for the first `limit` rows of `dataset`. Only ids may leave some out."""
    if isinstance(source, str | os.PathLike):
        listing = read_predictions(Path(source).expanduser())
    else:
        listing = _listed(source)
    ids_are_real = dataset[0].question_id is not None
    rows: Sequence[int]
    if listing.ids and (ids_are_real or not (listing.images and listing.questions)):
        rows = _by_id(dataset, listing, listing.ids)
    elif listing.images and listing.questions:
        rows = _by_content(dataset, listing, listing.images, listing.questions, limit)
    else:
        listing = _of_equal_length(dataset, listing, limit)
        rows = range(len(listing.predictions))
    _check_agreement(dataset, listing, rows)
    pairs = zip(rows, listing.predictions, strict=True)
    if matched := {row: prediction for row, prediction in pairs if row < limit}:
        return matched
    raise VqaError(f"{listing.name} answers none of the first {limit:,} questions.")


def _listed(source: Iterable[str | Answer] | Mapping[Any, str | Answer]) -> Listing:
    from vqakit.answering import Answer

    if not isinstance(source, Iterable):
        raise VqaError(f"Predictions are a file, a list or a dictionary, not {source!r}.")
    predictions = []
    for answer in source.values() if isinstance(source, Mapping) else source:
        if isinstance(answer, Answer):
            predictions.append(Prediction(answer.text, answer.confidence, answer.abstained))
        elif isinstance(answer, str):
            predictions.append(Prediction(answer))
        else:
            raise VqaError(f"An answer must be text, not {answer!r}.")
    ids = list(map(str, source)) if isinstance(source, Mapping) else None
    return Listing("The list", "answer", range(1, len(predictions) + 1), predictions, ids)


def _by_id(dataset: Dataset, listing: Listing, ids: Sequence[str]) -> list[int]:
    known = {str(result_id(example, row)): row for row, example in enumerate(dataset)}
    first_use: dict[int, int] = {}
    problems = []
    for index, id_ in enumerate(ids):
        row = known.get(id_)
        if row is None:  # pandas writes 42.0 once a column has had a gap
            row = known.get(id_.removesuffix(".0"))
        if row is None:
            problems.append(f"{listing.place(index)}: the question id {id_!r} is unknown")
        elif (first := first_use.setdefault(row, index)) != index:
            earlier = f"{listing.origin.rpartition(' ')[2]} {listing.numbers[first]}"
            problems.append(f"{listing.place(index)}: the question id {id_!r} repeats {earlier}")
    advice = "" if first_use else _OTHER_SPLIT
    raise_problems(f"Ids that do not fit {_title(dataset)}", problems, advice)
    return list(first_use)


def _by_content(
    dataset: Dataset, listing: Listing, images: Sequence[str], questions: Sequence[str], limit: int
) -> list[int]:
    """Rows may be in any order. Where the data repeats a question, they are taken in turn."""
    free = defaultdict(list)
    for row in reversed(range(len(dataset))):
        example = dataset[row]
        free[_image_key(example.image_name), _question_key(example.question)].append(row)
    rows, problems = [], []
    for index, (image, question) in enumerate(zip(images, questions, strict=True)):
        name, text = _image_key(image), _question_key(question)
        candidates = free.get((name, text), free.get((name.rpartition(".")[0], text)))
        if candidates:
            rows.append(candidates.pop())
        else:
            fault = "is not in the data" if candidates is None else "is answered once too often"
            problems.append(f"{listing.place(index)}: {question!r} about {image!r} {fault}")
    advice = _OTHER_SPLIT if len(problems) > len(rows) else ""
    raise_problems(f"Predictions that do not fit {_title(dataset)}", problems, advice)
    if missing := sorted(row for left in free.values() for row in left if row < limit):
        if missing[0] == len(rows):
            raise _unequal(dataset, listing, limit)
        places = [f"{dataset[row].place}: {dataset[row].question!r}" for row in missing]
        raise_problems(f"Questions that {listing.name} does not answer", places)
    return rows


def _of_equal_length(dataset: Dataset, listing: Listing, limit: int) -> Listing:
    """A blank line is an empty answer, but blank lines after the last answer are nothing."""
    predictions = listing.predictions
    for length in (len(dataset), limit):
        if len(predictions) >= length and not any(p.text for p in predictions[length:]):
            return replace(listing, predictions=predictions[:length])
    raise _unequal(dataset, listing, limit)


def _unequal(dataset: Dataset, listing: Listing, limit: int) -> VqaError:
    count = len(listing.predictions)
    message = f"{listing.name} has {count} answers, but {_title(dataset)} has {len(dataset)} "
    message += "questions." if limit == len(dataset) else f"questions and the limit is {limit}."
    if 0 < count < len(dataset):
        message += f" To score the first {count} alone, give --limit {count}."
    return VqaError(message)


def _check_agreement(dataset: Dataset, listing: Listing, rows: Sequence[int]) -> None:
    """Ids and positions can coincide between data sets; the questions themselves do not."""
    problems = [
        f"{listing.place(index)}: {question!r}, where {example.place} has {example.question!r}"
        for index, (row, question) in enumerate(zip(rows, listing.questions or (), strict=False))
        if question and _question_key(question) != _question_key((example := dataset[row]).question)
    ]
    raise_problems("Predictions for other questions", problems, _OTHER_SPLIT)
    if dataset.convention == "vqa" and dataset[0].choices:
        problems = [
            f"{listing.place(index)}: {answer!r} for question {dataset[row].question_id}"
            for index, (row, prediction) in enumerate(zip(rows, listing.predictions, strict=True))
            if (answer := prediction.given.strip())
            and answer not in map(str.strip, dataset[row].choices or [answer])
        ]
        raise_problems("Answers that are not among their question's choices", problems)


def _title(dataset: Dataset) -> str:
    return f"the {dataset.split} split of {dataset.name}" if dataset.split else dataset.name


def _image_key(name: str) -> str:
    return name.replace("\\", "/")


def _question_key(question: str) -> str:
    return "".join(question.casefold().split())
