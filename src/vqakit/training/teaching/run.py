"""One run of teaching, from a checked table to the finished folder."""

import logging
import shutil
from pathlib import Path

from vqakit.errors import VqaError
from vqakit.models.blip.checkpoint import Checkpoint
from vqakit.models.devices import limit_torch_threads
from vqakit.models.folder import WEIGHTS, read_manifest
from vqakit.models.taught.manifest import Effort, TaughtManifest
from vqakit.models.taught.model import TaughtModel, open_taught
from vqakit.models.taught.stored import write_lesson
from vqakit.storage import content_key
from vqakit.training import processes
from vqakit.training.run_folder import RunFolder
from vqakit.training.teaching.card import model_card
from vqakit.training.teaching.course import Course
from vqakit.training.teaching.observations import Eyes, Pictures
from vqakit.training.teaching.suspects import find_suspects
from vqakit.training.teaching.table import Table

_WORKSHOP = ".teaching-"

_log = logging.getLogger(__name__)


def run(
    table: Table,
    base: Checkpoint,
    effort: Effort,
    folder: RunFolder,
    earlier: TaughtManifest | None,
    device: str,
    precision: str,
    *,
    ray: bool,
) -> TaughtModel:
    """`earlier` is the manifest of the run that is being resumed."""
    limit_torch_threads()
    eyes = Eyes(base, device, precision)
    pictures = Pictures(table, eyes, ray=ray)
    fingerprint = content_key(
        f"{table.fingerprint} {pictures.fingerprint} {base.identity}".encode()
    )
    if earlier and earlier.data_fingerprint != fingerprint:
        raise VqaError(
            f"{folder.path} began with other questions, answers, images or base model. "
            "Give the same, or start again with --overwrite: only new images are encoded."
        )
    manifest = TaughtManifest(
        base=base.name if base.revision else str(Path(base.name).resolve()),
        revision=base.revision or base.identity,
        base_is_folder=not base.revision,
        effort=effort,
        data_fingerprint=fingerprint,
    )
    # Named by the data, so that no run can take up another's stages.
    course = Course(table, eyes, pictures, folder.path / f"{_WORKSHOP}{fingerprint[:16]}")
    if earlier and earlier.finished:
        _log.info("%s was already finished.", folder.path)
    else:
        if earlier:
            _log.info("Going on with the run in %s.", folder.path)
        with folder.claimed(manifest):
            if not earlier and processes.is_first():
                _clear_workshops(folder.path)
            processes.wait_for_all()
            if processes.is_first():
                lesson, adapter, learnt, manifest.held_out = course.teach(deep=effort == "deep")
                manifest.adapted, manifest.learnt_questions = bool(adapter), learnt
                write_lesson(folder.path / WEIGHTS, lesson, adapter)
                folder.finish(manifest, model_card(manifest, table, lesson))
            else:
                course.assist(deep=effort == "deep")
    _clear_workshops(folder.path)
    manifest = read_manifest(folder.path, TaughtManifest)
    model = open_taught(folder.path, manifest, eyes.reader, device, precision)
    model.suspects = find_suspects(table, course.observed)
    return model


def _clear_workshops(folder: Path) -> None:
    for workshop in folder.glob(f"{_WORKSHOP}{'[0-9a-f]' * 16}"):
        shutil.rmtree(workshop, ignore_errors=True)
