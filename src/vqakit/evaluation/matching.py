"""Which prediction is for which question: by id, else by image and question, else by position."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from vqakit.data import Dataset
from vqakit.data.problems import raise_problems
from vqakit.errors import VqaError
from vqakit.evaluation.arguments import PathLike
from vqakit.evaluation.image_names import as_the_data_names
from vqakit.evaluation.prediction import Prediction, result_id
from vqakit.evaluation.readers import Listing, read_predictions
from vqakit.metrics.conventions import Convention
from vqakit.storage import user_path

if TYPE_CHECKING:
    from vqakit.answering import Answer

#: A file, an answer for each question in turn, or answers by question id.
type Predictions = PathLike | Iterable[str | Answer] | Mapping[Any, str | Answer]
#: An image's name and a question's key.
type _Content = tuple[str, str]

_OTHER_SPLIT = "If the predictions are for another split, name it with --split."


def match(dataset: Dataset, source: Predictions, limit: int) -> dict[int, Prediction]:
    """The predictions for the first `limit` rows. Only the data's own ids may leave some out."""
    if isinstance(source, str | os.PathLike):
        listing = read_predictions(user_path(source))
    else:
        listing = _listed(source, dataset.convention)
    if listing.images:
        listing = replace(listing, images=as_the_data_names(dataset, listing.images))
    rows: Sequence[int]
    if listing.ids and dataset[0].question_id is not None:
        rows = _by_id(dataset, listing, listing.ids)
    elif free := _rows_by_content(dataset, listing):
        rows = _by_content(dataset, listing, free)
        _check_complete(dataset, listing, rows, limit)
    elif listing.ids:  # row numbers, which another split's shorter file would fit as well
        rows = _by_id(dataset, listing, listing.ids)
        _check_complete(dataset, listing, rows, limit)
    else:
        listing = _of_equal_length(dataset, listing, limit)
        rows = range(len(listing.predictions))
    _check_agreement(dataset, listing, rows)
    _check_choices(dataset, listing, rows)
    pairs = zip(rows, listing.predictions, strict=True)
    if matched := {row: prediction for row, prediction in pairs if row < limit}:
        return matched
    raise VqaError(f"{listing.name} answers none of the first {limit:,} questions.")


def _listed(
    source: Iterable[str | Answer] | Mapping[Any, str | Answer], convention: Convention
) -> Listing:
    """Text counts as written. A model's `Answer` is spelt as `predict` would write it."""
    from vqakit.answering import Answer

    if not isinstance(source, Iterable):
        raise VqaError(f"Predictions are a file, a list or a dictionary, not {source!r}.")
    predictions = []
    for answer in source.values() if isinstance(source, Mapping) else source:
        if isinstance(answer, Answer):
            predictions.append(Prediction.of(answer, convention))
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


def _rows_by_content(dataset: Dataset, listing: Listing) -> dict[_Content, list[int]]:
    """The rows, last first, under what the listing tells of each. Empty if that is too little."""
    rows: dict[_Content, list[int]] = defaultdict(list)
    if listing.images or listing.questions:
        for row in reversed(range(len(dataset))):
            example = dataset[row]
            image = example.image_name if listing.images else ""
            rows[image, _question_key(example.question) if listing.questions else ""].append(row)
    return rows if (listing.images and listing.questions) or len(rows) == len(dataset) else {}


def _by_content(dataset: Dataset, listing: Listing, free: dict[_Content, list[int]]) -> list[int]:
    """Rows may be in any order. Where the data repeats a question, they are taken in turn."""
    rows, problems = [], []
    blank = [""] * len(listing.predictions)
    contents = zip(listing.images or blank, listing.questions or blank, strict=True)
    for index, (image, question) in enumerate(contents):
        candidates = free.get((image, _question_key(question)))
        if candidates:
            rows.append(candidates.pop())
        else:
            fault = "is not in the data" if candidates is None else "is answered once too often"
            problems.append(f"{listing.place(index)}: {_described(image, question)} {fault}")
    advice = _OTHER_SPLIT if len(problems) > len(rows) else ""
    raise_problems(f"Predictions that do not fit {_title(dataset)}", problems, advice)
    return rows


def _check_complete(dataset: Dataset, listing: Listing, rows: Sequence[int], limit: int) -> None:
    missing = sorted(set(range(limit)).difference(rows))
    if missing and missing[0] == len(rows):
        raise _unequal(dataset, listing, limit)
    places = [f"{dataset[row].place}: {dataset[row].question!r}" for row in missing]
    raise_problems(f"Questions that {listing.name} does not answer", places)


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
        message += f" If they answer its first {count}, give --limit {count}."
    return VqaError(f"{message} {_OTHER_SPLIT}" if dataset.split else message)


def _check_agreement(dataset: Dataset, listing: Listing, rows: Sequence[int]) -> None:
    """Ids and positions can coincide between data sets; the questions and images do not."""
    if not (listing.images or listing.questions):
        return
    problems = []
    for index, row in enumerate(rows):
        example = dataset[row]
        image = listing.images[index] if listing.images else ""
        question = listing.questions[index] if listing.questions else ""
        same_question = _question_key(question) in {"", _question_key(example.question)}
        if not same_question or image not in {"", example.image_name}:
            problems.append(
                f"{listing.place(index)}: {_described(image, question)}, where {example.place} "
                f"has {_described(example.image_name, example.question)}"
            )
    raise_problems("Predictions for other questions", problems, _OTHER_SPLIT)


def _check_choices(dataset: Dataset, listing: Listing, rows: Sequence[int]) -> None:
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


def _described(image: str, question: str) -> str:
    return " about ".join(repr(text) for text in (question, image) if text) or "a blank"


def _question_key(question: str) -> str:
    return "".join(unicodedata.normalize("NFKC", question).casefold().split())
