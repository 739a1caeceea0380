"""A taught model: its BLIP's graphs, any adapted question encoder, and the lesson's arrays."""

import json
from pathlib import Path

from vqakit.errors import VqaError
from vqakit.exporting.blip import pack_blip, stages
from vqakit.exporting.parcel import Parcel, archive
from vqakit.exporting.runtime.taught import ADAPTED_READ, LESSON_ARRAYS, LESSON_NOTES
from vqakit.models.folder import WEIGHTS, read_manifest
from vqakit.models.taught.adapter import adapted_network
from vqakit.models.taught.manifest import TaughtManifest
from vqakit.models.taught.stored import read_lesson


def pack_taught(folder: Path) -> Parcel:
    manifest = read_manifest(folder, TaughtManifest)
    if not manifest.finished:
        raise VqaError(f"The teaching of {folder} is unfinished, so there is nothing to export.")
    lesson, adapter, _ = read_lesson(folder / WEIGHTS)
    checkpoint = manifest.checkpoint(folder)
    base = pack_blip(checkpoint)
    graphs = dict(base.graphs)
    if adapter:
        graphs[ADAPTED_READ] = stages(adapted_network(checkpoint, adapter))["read"]
    notes = {
        "answers": lesson.answers.texts,
        "convention": lesson.answers.convention,
        "blend": lesson.blend._asdict(),
        "adapted": bool(adapter),
    }
    files = {
        **base.files,
        LESSON_NOTES: json.dumps(notes).encode(),
        LESSON_ARRAYS: archive(**lesson.head._asdict(), **lesson.domain._asdict()),
    }
    about = f"{base.about} It was taught {len(lesson.answers):,} answers with `vqa teach`."
    return Parcel("taught", about, graphs, files, base.settings)
