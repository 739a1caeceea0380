"""`predict`: a data set in, a file of answers out."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from vqakit.data import Dataset, folder_dataset
from vqakit.errors import VqaError
from vqakit.evaluation.arguments import Data, PathLike, Reading, as_dataset, as_output
from vqakit.evaluation.prediction import Prediction
from vqakit.storage import user_path, writing

# Scoring shares this package and must start quickly, so the model's side is imported on use.
if TYPE_CHECKING:
    from vqakit.answering import Model
    from vqakit.evaluation.answerers import Answerer

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """Counts of questions: in all, left without an answer, and taken from a stopped run."""

    count: int
    failed: int
    resumed: int


def predict(
    data: Data,
    out: PathLike,
    *,
    questions: str | Sequence[str] | None = None,
    model: Model[Any] | PathLike = "blip",
    top_k: int = 1,
    choices: Iterable[str] | None = None,
    min_confidence: float = 0.0,
    device: str = "auto",
    precision: str = "auto",
    ray: bool = False,
    limit: int | None = None,
    **reading: Unpack[Reading],
) -> Outcome:
    """Answer every question of `data`, in order, into a .csv, .jsonl, .json or .txt file.

    `data` is a `Dataset`, or a path to read with `split`, `images` and `columns`. With `questions`
    it is a folder of pictures. `model` is a model, or a name to `load` with `device` and
    `precision`. A stopped run goes on where it was. An unreadable image fails only its own rows.
    With `ray`, the workers of a local Ray instance or of the cluster at RAY_ADDRESS answer.
    """
    if questions is None:
        dataset = as_dataset(data, limit, **reading)
    elif isinstance(data, Dataset) or any(value is not None for value in reading.values()):
        raise VqaError("With -q the data is a folder of pictures: no split, images or columns.")
    else:
        dataset = folder_dataset(data, questions, limit)
    return answer_all(
        dataset, model, device, precision, top_k, choices, min_confidence, ray=ray, out=out
    )


def answer_all(
    dataset: Dataset,
    model: Model[Any] | PathLike,
    device: str,
    precision: str,
    top_k: int,
    choices: Iterable[str] | None,
    min_confidence: float,
    *,
    ray: bool,
    out: PathLike | None,
    keep: list[Prediction] | None = None,
) -> Outcome:
    """Check everything, then answer into the file `out`, the list `keep`, or both."""
    from vqakit.answering.limits import check_options, distinct_choices
    from vqakit.evaluation.asking import Asking
    from vqakit.evaluation.bulk import BulkRun
    from vqakit.evaluation.journal import open_journal
    from vqakit.evaluation.writers import check_format, write_predictions

    check_options(top_k, min_confidence)
    offered = None if choices is None else tuple(distinct_choices(choices))
    if offered and any(example.choices for example in dataset):
        raise VqaError(f"{dataset.name} has choices of its own, so no others can be given.")
    asking = Asking(dataset.convention, int(top_k), offered, float(min_confidence))
    path = None if out is None else as_output(out, dataset)
    if path:
        check_format(path, top_k)
        _check_not_part_of(model, path)

    with (
        _answerer(model, device, precision, dataset, ray=ray) as answerer,
        writing(path) if path else nullcontext(),
        open_journal(path) if path else nullcontext() as journal,
    ):
        run = BulkRun(dataset, answerer, asking, journal)
        if path:
            write_predictions(path, dataset, run if keep is None else _keeping(run, keep), asking)
        elif keep is not None:
            keep += run
        # After failures the journal stays, so that the next run answers only those questions.
        if journal:
            journal.spent = not run.failed
    if run.resumed:
        _log.info("%s answers were taken from the earlier run.", f"{run.resumed:,}")
    return Outcome(len(dataset), run.failed, run.resumed)


def _check_not_part_of(model: object, path: Path) -> None:
    """Predictions may lie in a model's folder, but not in place of its settings or vocabulary."""
    if not isinstance(model, str | os.PathLike) or not path.is_file():
        return
    if path.resolve().parent == user_path(model).resolve() and (
        path.name == "vocab.txt"
        or (path.suffix == ".json" and path.read_bytes().startswith(b"{"))  # results are a list
    ):
        raise VqaError(f"{path} is part of the model. Choose another name for the output.")


def _keeping(predictions: Iterable[Prediction], kept: list[Prediction]) -> Iterator[Prediction]:
    for prediction in predictions:
        kept.append(prediction)
        yield prediction


@contextmanager
def _answerer(
    model: Model[Any] | PathLike, device: str, precision: str, dataset: Dataset, *, ray: bool
) -> Iterator[Answerer]:
    """The model, once the pictures that it needs prove to be there."""
    from vqakit.answering import Model
    from vqakit.cluster import on_ray
    from vqakit.evaluation.answerers import LocalAnswerer
    from vqakit.models import load

    published = False
    if isinstance(model, Model):
        if ray:
            raise VqaError("Ray's workers load the model themselves, so give its name or folder.")
        if (device, precision) != ("auto", "auto"):
            raise VqaError("The device and precision of a loaded model are fixed by `load`.")
    elif not isinstance(model, str | os.PathLike):
        raise VqaError(f"The model is a name, a folder or what `load` gives, not {model!r}.")
    elif published := not user_path(model).is_dir():
        dataset.check_images()  # it reads pixels, and may take minutes to download

    answerer: Answerer
    with on_ray() if ray else nullcontext():
        if isinstance(model, Model):
            answerer = LocalAnswerer(model)
        elif ray:
            from vqakit.evaluation.ray_answerer import RayAnswerer

            answerer = RayAnswerer(model, device, precision)
        else:
            answerer = LocalAnswerer(load(model, device, precision))
        if answerer.facts.reads_pixels and not published:
            dataset.check_images()
        yield answerer
