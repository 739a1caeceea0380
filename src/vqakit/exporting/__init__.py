"""Writing a model as ONNX files, with all that it takes to answer without this package."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

from vqakit.answering import Model
from vqakit.errors import VqaError
from vqakit.exporting.bundle import write_bundle
from vqakit.exporting.runtime.sessions import SETTINGS
from vqakit.extras import require
from vqakit.models import load
from vqakit.models.folder import Manifest, is_model_folder, read_manifest
from vqakit.progress import progress
from vqakit.storage import user_path, writing

if TYPE_CHECKING:
    from vqakit.exporting.parcel import Parcel

_TEMPLATES = Path(__file__).with_name("templates")
_UNFINISHED = "unfinished-export"
#: By the name that is imported.
_REQUIREMENTS = {
    "numpy": "numpy",
    "onnxruntime": "onnxruntime",
    "PIL": "pillow",
    "tokenizers": "tokenizers",
    "pillow_heif": "pillow-heif  # only for HEIC",
    "imagecodecs": "imagecodecs  # only for PNG and TIFF with more than 8 bits of colour",
    "tifffile": "tifffile  # only for such TIFF",
}


def export(
    out: str | os.PathLike[str], *, model: str | os.PathLike[str] | Model[Any] = "blip"
) -> list[Path]:
    """Write BLIP, a taught or a classic model into a new or empty folder. Gives what it then holds.

    `model` is a name or a folder. A classic model with parts of your own is given loaded.
    """
    require("export", "onnx", "onnxscript")
    from vqakit.exporting.graphs import write_graph

    out = user_path(out)
    with _filling(out) as folder:
        parcel = _pack(model)
        with progress("Writing the graphs", len(parcel.graphs)) as advance:
            for name, graph in parcel.graphs.items():
                write_graph(graph, folder / f"{name}.onnx")
                advance(1)
        _write_companions(parcel, folder)
    return _visible(out)


def _pack(model: str | os.PathLike[str] | Model[Any]) -> Parcel:
    from vqakit.exporting.blip import pack_blip
    from vqakit.exporting.classic import pack_classic
    from vqakit.exporting.taught import pack_taught
    from vqakit.models.blip.checkpoint import DEFAULT_ID, find_checkpoint
    from vqakit.models.classic.model import ClassicModel
    from vqakit.models.published import find_published

    if isinstance(model, ClassicModel):
        return pack_classic(model)
    name = model.name if isinstance(model, Model) else os.fspath(model)
    if is_model_folder(Path(name)):
        if read_manifest(folder := user_path(name), Manifest).family == "taught":
            return pack_taught(folder)
        return _pack(load(name, "cpu", "full"))
    if name not in {"blip", DEFAULT_ID} and not find_published(name).is_blip:
        raise VqaError(f"Cannot export {name}: only BLIP, taught and classic models can be.")
    return pack_blip(find_checkpoint(name))


def _write_companions(parcel: Parcel, folder: Path) -> None:
    from vqakit.exporting.graphs import OPSET

    imported = write_bundle(parcel.family, folder)
    readme = Template((_TEMPLATES / "README.md.txt").read_text("utf-8"))
    texts = {
        SETTINGS: json.dumps(parcel.settings, indent=1) + "\n",
        "requirements.txt": "".join(
            f"{line}\n" for library, line in _REQUIREMENTS.items() if library in imported
        ),
        "README.md": readme.substitute(about=parcel.about, version=version("vqakit"), opset=OPSET),
        "example.py": (_TEMPLATES / "example.py.txt").read_text("utf-8"),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    for name, content in parcel.files.items():
        (folder / name).write_bytes(content)


@contextmanager
def _filling(out: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into `out` only if the block finishes."""
    scratch = out / _UNFINISHED
    with writing(out):
        is_new = not out.exists()
        if not is_new:
            _check_empty(out)
        scratch.mkdir(parents=True)
        try:
            yield scratch
            _check_empty(out, scratch)  # again: exporting takes minutes
            for path in list(scratch.iterdir()):
                path.rename(out / path.name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            if is_new:
                with suppress(OSError):  # it stays unless it is empty
                    out.rmdir()


def _check_empty(out: Path, *ours: Path) -> None:
    if not out.is_dir():
        raise VqaError(f"{out} is a file. Name a new or empty folder.")
    if found := [path.name for path in _visible(out) if path not in ours]:
        raise VqaError(f"{out} already holds {found[0]}. Name a new or empty folder.")


def _visible(folder: Path) -> list[Path]:
    """An export has no hidden files, so those of a file manager or of git are not in its way."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
