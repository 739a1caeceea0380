"""Keeping built engines on disk: whole, checked, and built once however many runs start together.

An engine's folder holds all that answering needs, so a later run opens neither PyTorch nor the hub.
"""

import dataclasses
import json
import logging
import os
import shutil
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from filelock import FileLock

from vqakit.models.blip.checkpoint import Checkpoint, Sizes
from vqakit.models.blip.fast_engine import PRECISION, STAGES, FastEngine, settings, warm_up
from vqakit.models.blip.runtime import openvino
from vqakit.models.blip.words import Words
from vqakit.storage import cache_folder, checksum, content_key, replacing, writing

if TYPE_CHECKING:
    from vqakit.models.blip.network import Blip

_FACTS, _TOKENIZER, _CHECKSUMS = "facts.json", "tokenizer.json", "checksums.json"
_TAUGHT_KEPT = 15
# The files of this package that decide what an engine computes.
_RECIPE = ("build", "export", "fast_engine", "merging", "network", "quantize", "stages", "tuning")

_log = logging.getLogger(__name__)


def open_engine(checkpoint: Checkpoint) -> tuple[FastEngine, Words, Sizes]:
    # The newest other one may serve another installed version, so it stays.
    folder = _built(_family_key(checkpoint), _recipe_key(), partial(_build, checkpoint), others=1)
    facts = json.loads((folder / _FACTS).read_bytes())
    with ThreadPoolExecutor() as pool:
        stages = list(pool.map(partial(_load, folder), STAGES, facts["precisions"]))
    sizes = Sizes(**facts["sizes"])
    return FastEngine(stages, folder.name), Words(folder / _TOKENIZER, sizes.positions), sizes


def open_adapted(
    engine: FastEngine, words: Words, identity: str, network: Callable[[], Blip]
) -> FastEngine:
    """The engine of a network with another question encoder. `identity` changes when that does."""

    def build(folder: Path) -> list[str]:
        _log.info("Building the taught model's engine for this CPU, this time only.")
        from vqakit.models.blip.build import build_reading

        return [_save(folder, "read", build_reading(network(), words, engine))]

    key = content_key(f"{engine.fingerprint} {identity}".encode())[:16]
    return engine.reading_with(_load(_built("taught", key, build, others=_TAUGHT_KEPT), "read"))


def _built(family: str, key: str, build: Callable[[Path], list[str]], others: int) -> Path:
    """`build` fills a folder and names its files. Of the family's `others`, the newest stay."""
    engines = cache_folder("engines")
    folder = engines / f"{family}-{key}"
    if not _is_intact(folder):
        with FileLock(engines / f"{family}.lock"):
            if not _is_intact(folder):  # else another run built it while this one waited
                for outdated in sorted(engines.glob(f"{family}-*"), key=os.path.getmtime)[:-others]:
                    shutil.rmtree(outdated, ignore_errors=True)
                files = build(folder)
                with writing(folder):  # last: it marks the rest done
                    (folder / _CHECKSUMS).write_text(json.dumps(_checksums(folder, files)))
    return folder


def _load(folder: Path, stage: str, precision: str = "f32") -> openvino.CompiledModel:
    blob = np.memmap(folder / f"{stage}.blob", np.uint8, mode="c")
    content = openvino.Tensor(blob, shared_memory=True)
    compiled = openvino.Core().import_model(content, "CPU", settings(precision))
    compiled.weights = blob  # the runtime reads them in place, and does not keep them alive
    if stage in {"read", "write"}:
        warm_up(compiled)  # on the cores that loading the largest stage leaves idle
    return compiled


def _save(folder: Path, stage: str, compiled: openvino.CompiledModel) -> str:
    with writing(folder):
        folder.mkdir(exist_ok=True)
    with replacing(path := folder / f"{stage}.blob") as scratch:
        scratch.write_bytes(compiled.export_model().getbuffer())
    return path.name


def _family_key(checkpoint: Checkpoint) -> str:
    """An engine is compiled for one kind of CPU, and a cache may be shared between several."""
    core = openvino.Core()
    cpu = [
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
        np.show_config("dicts")["SIMD Extensions"],
        list(map(os.environ.get, ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "OV_CPU_MAX_ISA"))),
    ]
    return content_key(repr([checkpoint.identity, cpu]).encode())[:16]


def _recipe_key() -> str:
    files = sorted(path for path in Path(__file__).parent.iterdir() if path.stem in _RECIPE)
    return content_key(repr([openvino.get_version(), *map(checksum, files)]).encode())[:16]


def _checksums(folder: Path, files: Collection[str]) -> dict[str, str]:
    with ThreadPoolExecutor() as pool:
        return dict(zip(files, pool.map(checksum, (folder / name for name in files)), strict=True))


def _is_intact(folder: Path) -> bool:
    try:
        stored = msgspec.json.decode((folder / _CHECKSUMS).read_bytes(), type=dict[str, str])
        return bool(stored) and stored == _checksums(folder, stored)
    except OSError, ValueError:
        return False


def _build(checkpoint: Checkpoint, folder: Path) -> list[str]:
    words = Words(checkpoint.tokenizer, checkpoint.sizes.positions)
    _ = checkpoint.weights  # a download shows its own progress first
    _log.info("Building the engine for this CPU. That takes about a minute, this time only.")
    from vqakit.models.blip.build import build_stages
    from vqakit.models.blip.weights import load_network

    stages = build_stages(load_network(checkpoint), words)
    blobs = list(map(partial(_save, folder), STAGES, stages, strict=True))
    precisions = [stage.get_property(PRECISION).get_type_name() for stage in stages]
    facts = {"sizes": dataclasses.asdict(checkpoint.sizes), "precisions": precisions}
    with writing(folder):
        shutil.copyfile(checkpoint.tokenizer, folder / _TOKENIZER)
        (folder / _FACTS).write_text(json.dumps(facts))
    return [*blobs, _TOKENIZER, _FACTS]
