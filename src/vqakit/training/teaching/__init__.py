"""`teach`: a table of questions and answers in, a model that knows their domain out."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast, get_args

from vqakit.cluster import check_ray
from vqakit.data import read_dataset
from vqakit.errors import VqaError
from vqakit.evaluation.arguments import Data, PathLike, Reading, as_dataset
from vqakit.models import check_precision
from vqakit.models.blip.checkpoint import Checkpoint, find_checkpoint
from vqakit.models.devices import resolve_device
from vqakit.models.folder import Manifest, is_model_folder, read_manifest
from vqakit.models.taught.manifest import Effort, TaughtManifest
from vqakit.storage import user_path
from vqakit.training import processes
from vqakit.training.run_folder import RunFolder
from vqakit.training.teaching.table import Table

# PyTorch takes seconds to import, so whatever can be refused is refused first.
if TYPE_CHECKING:
    from vqakit.models.taught.model import TaughtModel


@processes.one_voice()
def teach(
    data: Data,
    out: PathLike,
    *,
    effort: str = "quick",
    model: PathLike = "blip",
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    precision: str = "auto",
    ray: bool = False,
    limit: int | None = None,
    **reading: Unpack[Reading],
) -> TaughtModel:
    """Teach a BLIP the domain of some data, save what it learnt in `out`, and give it back loaded.

    `data` is a `Dataset`, or a path to read with `split`, `images` and `columns`. `effort` is
    "quick", or "deep" to fine-tune as well. The result's `manifest.held_out` has its scores, and
    its `suspects` the rows that may be mislabelled. With `ray`, images are encoded on a local Ray
    instance or the cluster at RAY_ADDRESS. Under a launcher, every process makes the same call.
    """
    if effort not in (efforts := get_args(Effort.__value__)):
        raise VqaError(f"Unknown effort {effort!r}. Use {' or '.join(efforts)}.")
    check_precision(precision)
    if ray:
        check_ray()
    if not os.fspath(out):
        raise VqaError("The name of the model's folder is empty.")
    folder = RunFolder(user_path(out), (), resume=resume, overwrite=overwrite)
    earlier = _earlier_run(folder.path, effort) if folder.resuming else None
    device = resolve_device(device)
    if isinstance(data, str | os.PathLike):
        dataset = read_dataset(data, limit=limit, learning=True, **reading)
    else:
        dataset = as_dataset(data, limit, **reading)
    table, base = Table(dataset), _base(os.fspath(model))

    from vqakit.training.teaching.run import run

    device = processes.join(device)
    return run(table, base, cast(Effort, effort), folder, earlier, device, precision, ray=ray)


def _earlier_run(path: Path, effort: str) -> TaughtManifest:
    if read_manifest(path, Manifest).family != "taught":
        raise VqaError(f"{path} was not made by teach. Name a new folder, or add --overwrite.")
    earlier = read_manifest(path, TaughtManifest)
    if earlier.effort != effort:
        raise VqaError(
            f"{path} began with --effort {earlier.effort}. "
            "Resume with the same, or start again with --overwrite."
        )
    return earlier


def _base(name: str) -> Checkpoint:
    if is_model_folder(Path(name)):
        raise VqaError(
            f"Teaching starts from a pretrained BLIP, not from {name}. To add rows, teach the "
            "whole table again: only its new images are encoded."
        )
    return find_checkpoint(name)
