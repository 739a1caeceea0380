"""Keeping built engines on disk: whole, checked, and built once however many runs start together.

An engine's folder holds all that answering needs, so a later run opens neither PyTorch nor the hub.
"""

import dataclasses
import json
import logging
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from filelock import FileLock

from vqakit.models.blip.checkpoint import Checkpoint, Sizes
from vqakit.models.blip.fast_engine import PRECISION, STAGES, FastEngine, settings, warm_up
from vqakit.models.blip.runtime import openvino
from vqakit.models.blip.words import Words
from vqakit.storage import cache_folder, checksum, content_key, replacing

_FACTS, _TOKENIZER, _CHECKSUMS = "facts.json", "tokenizer.json", "checksums.json"
_FILES = (*(f"{stage}.blob" for stage in STAGES), _FACTS, _TOKENIZER)
# The files of this package that decide what an engine computes.
_RECIPE = ("build", "export", "fast_engine", "merging", "network", "quantize", "stages", "tuning")

_log = logging.getLogger(__name__)


def open_engine(checkpoint: Checkpoint) -> tuple[FastEngine, Words, Sizes]:
    core = openvino.Core()
    engines = cache_folder("engines")
    family, recipe = _family_key(checkpoint, core), _recipe_key()
    folder = engines / f"{family}-{recipe}"
    if not _is_intact(folder):
        with FileLock(engines / f"{family}.lock"):
            if not _is_intact(folder):  # else another run built it while this one waited
                others = sorted(engines.glob(f"{family}-*"), key=os.path.getmtime)
                # The newest may serve another installed version, so it stays.
                for outdated in others[:-1]:
                    shutil.rmtree(outdated, ignore_errors=True)
                _build(checkpoint, folder)

    facts = json.loads((folder / _FACTS).read_bytes())

    def load(stage: str, precision: str) -> openvino.CompiledModel:
        blob = np.memmap(folder / f"{stage}.blob", np.uint8, mode="c")
        content = openvino.Tensor(blob, shared_memory=True)
        compiled = core.import_model(content, "CPU", settings(precision))
        compiled.weights = blob  # the runtime reads them in place, and does not keep them alive
        if stage in {"read", "write"}:
            warm_up(compiled)  # on the cores that loading the largest stage leaves idle
        return compiled

    with ThreadPoolExecutor() as pool:
        stages = list(pool.map(load, STAGES, facts["precisions"]))
    sizes = Sizes(**facts["sizes"])
    return FastEngine(stages, folder.name), Words(folder / _TOKENIZER, sizes.positions), sizes


def _family_key(checkpoint: Checkpoint, core: openvino.Core) -> str:
    """An engine is compiled for one kind of CPU, and a cache may be shared between several."""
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


def _checksums(folder: Path) -> dict[str, str]:
    with ThreadPoolExecutor() as pool:
        return dict(
            zip(_FILES, pool.map(checksum, (folder / name for name in _FILES)), strict=True)
        )


def _is_intact(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _CHECKSUMS).read_bytes()) == _checksums(folder))
    except OSError, ValueError:
        return False


def _build(checkpoint: Checkpoint, folder: Path) -> None:
    words = Words(checkpoint.tokenizer, checkpoint.sizes.positions)
    _ = checkpoint.weights  # a download shows its own progress first
    _log.info("Building the engine for this CPU. That takes about a minute, this time only.")
    from vqakit.models.blip.build import build_stages
    from vqakit.models.blip.weights import load_network

    stages = build_stages(load_network(checkpoint), words)
    folder.mkdir(exist_ok=True)
    for name, stage in zip(STAGES, stages, strict=True):
        with replacing(folder / f"{name}.blob") as scratch:
            scratch.write_bytes(stage.export_model().getbuffer())
    shutil.copyfile(checkpoint.tokenizer, folder / _TOKENIZER)
    precisions = [stage.get_property(PRECISION).get_type_name() for stage in stages]
    facts = {"sizes": dataclasses.asdict(checkpoint.sizes), "precisions": precisions}
    (folder / _FACTS).write_text(json.dumps(facts))
    (folder / _CHECKSUMS).write_text(json.dumps(_checksums(folder)))  # last: it marks the rest done
