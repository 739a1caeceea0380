"""`train`: a preset and some data in, a classic model's folder out."""

import logging
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import msgspec

from vqakit.cluster import check_ray
from vqakit.data import Dataset, read_dataset
from vqakit.errors import VqaError
from vqakit.evaluation.arguments import Data, PathLike, Reading, as_dataset
from vqakit.models.classic.manifest import BACKBONE, FEATURES, VOCABULARIES, ClassicManifest
from vqakit.models.classic.own_parts import OwnParts
from vqakit.models.classic.presets import preset_name
from vqakit.models.devices import resolve_device
from vqakit.models.folder import MANIFEST, intact, read_manifest
from vqakit.storage import user_path
from vqakit.training import processes
from vqakit.training.classic.corpus import Corpus
from vqakit.training.classic.settings import TYPES, Settings, preset_settings
from vqakit.training.options import checked, read_toml
from vqakit.training.run_folder import RunFolder

# PyTorch takes seconds to import, so whatever can be refused is refused first.
if TYPE_CHECKING:
    from torch.nn import Module

    from vqakit.models.classic.model import ClassicModel

_log = logging.getLogger(__name__)


@processes.one_voice()
def train(
    preset: str,
    data: Data,
    out: PathLike,
    *,
    settings: Mapping[str, Any] | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    encoder: Callable[[int], Module] | None = None,
    fusion: Callable[[int, int], Module] | None = None,
    decoder: Callable[[int, int], Module] | None = None,
    device: str = "auto",
    precision: str = "auto",
    ray: bool = False,
    limit: int | None = None,
    **reading: Unpack[Reading],
) -> ClassicModel:
    """Train a classic model into the folder `out`, and give it back loaded.

    `data` is a `Dataset`, or a path to read with `split`, `images` and `columns`. `settings` win
    over those of the TOML file `config`, and both over the preset's. `encoder`, `fusion` and
    `decoder` make modules of your own, which take the place of the preset's: see `OwnParts`.
    With `ray`, images are encoded on a local Ray instance or the cluster at RAY_ADDRESS.
    Under torchrun or `accelerate launch`, every process makes the same call.
    """
    preset, own = preset_name(preset), OwnParts(encoder, fusion, decoder)
    given = checked(read_toml(user_path(config)), TYPES) if config else {}
    given |= checked(settings or {}, TYPES)
    if not os.fspath(out):
        raise VqaError("The name of the model's folder is empty.")
    files = (VOCABULARIES, BACKBONE, FEATURES)
    folder = RunFolder(user_path(out), files, resume=resume, overwrite=overwrite)
    earlier = read_manifest(folder.path, ClassicManifest) if folder.resuming else None
    if earlier:
        chosen = _settings_of(earlier, folder.path, preset, given, own)
    else:
        chosen = preset_settings(preset, given)
    own.check(chosen.architecture)
    if ray:
        check_ray()
        if chosen.architecture.blind or chosen.architecture.features:
            _log.warning("This model encodes no images, so --ray has nothing to do.")
    device = resolve_device(device)
    corpus = Corpus(*_read(data, chosen.material.validation, limit, reading), chosen)

    from vqakit.models.classic.model import load_classic
    from vqakit.training.classic.run import run

    device = processes.join(device)
    recipe = (earlier.training if earlier else given).get("recipe", "default")
    run(preset, recipe, corpus, own, folder, earlier, device, precision, ray=ray)
    if earlier and earlier.finished:
        _log.info("%s was already finished.", folder.path)
    parts: dict[str, Any] = {name: getattr(own, name) for name in own.names}
    return load_classic(folder.path, device=device, precision=precision, **parts)


def _settings_of(
    run: ClassicManifest, path: Path, preset: str, given: Mapping[str, Any], own: OwnParts
) -> Settings:
    """A run goes on with its own settings, whatever its preset has become in a later release."""
    with intact(path / MANIFEST):
        settings = Settings.of(msgspec.structs.asdict(run.architecture) | run.training)
    began = settings.values | {"recipe": run.training.get("recipe"), "preset": run.preset}
    asked = {**given, "preset": preset}
    # Those that the data decided in the end.
    if asked.get("max_answer_items") == 0:
        del asked["max_answer_items"]
    if settings.material.word_vectors:
        asked.pop("embedding_size", None)
    changes = [f"{key}={began[key]}" for key, value in asked.items() if value != began[key]]
    if own.names != run.own_parts:
        changes.append(f"these parts of your own: {', '.join(run.own_parts) or 'none'}")
    if changes:
        raise VqaError(
            f"{path} began with {', '.join(changes)}. "
            "Resume with the same, or start again with --overwrite."
        )
    return settings


def _read(
    data: Data, validation: float | str, limit: int | None, reading: Reading
) -> tuple[Dataset, Dataset | None]:
    """The data to learn from and, if it is a split of its own, that to validate on."""
    if not isinstance(data, str | os.PathLike):
        if isinstance(validation, str):
            raise VqaError(f"validation={validation} names a split, so give the data as a path.")
        dataset = as_dataset(data, limit, **reading)
        dataset.check_answers()
        return dataset, None
    dataset = read_dataset(data, limit=limit, learning=True, **reading)
    if not isinstance(validation, str):
        return dataset, None
    held_out = read_dataset(data, limit=limit, learning=True, **(reading | {"split": validation}))
    if held_out.split == dataset.split:
        raise VqaError(f"validation={validation} is the split that the model learns from.")
    return dataset, held_out
