"""A model, on its way to nodes that cannot see its folder."""

import json
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
from filelock import FileLock

from vqakit.models.folder import MANIFEST, Manifest, is_model_folder, read_manifest, write_json
from vqakit.models.published import MODEL_SUFFIXES
from vqakit.models.taught.manifest import TaughtManifest
from vqakit.storage import cache_folder, checksum, content_key, replacing, user_path

_TRAINING_FILES = ("checkpoint.safetensors", "epoch-*.safetensors")
_PIECE_BYTES = 64 << 20


class Parcel:
    """A published model travels by name, and each node downloads it."""

    def __init__(self, name: str) -> None:
        self._name, self._home = name, _this_node()
        self._files: dict[str, tuple[str, list[ray.ObjectRef[Any]]]] = {}
        self._base: Parcel | None = None
        if name not in {"", "blip"} and (folder := user_path(name)).is_dir():
            self._name = str(folder.resolve())
            if not _is_only_node():
                self._pack(folder)

    def open(self) -> str:
        """The name to load. On another node, a folder becomes a copy in that node's cache."""
        if not self._files or _this_node() == self._home:
            return self._name
        if self._base:
            self._base.open()
        copy = cache_folder("models", self._key)
        with FileLock(copy.with_suffix(".lock")):
            for name, (digest, pieces) in self._files.items():
                if not (copy / name).is_file() or checksum(copy / name) != digest:
                    with replacing(copy / name) as scratch, scratch.open("wb") as file:
                        file.writelines(map(ray.get, pieces))
        return str(copy)

    @property
    def _key(self) -> str:
        contents = {name: digest for name, (digest, _) in self._files.items()}
        return content_key(json.dumps(contents, sort_keys=True).encode())[:24]

    def _pack(self, folder: Path) -> None:
        for path in filter(_is_of_the_model, folder.iterdir()):
            self._add(path)
        if not is_model_folder(folder) or read_manifest(folder, Manifest).family != "taught":
            return
        manifest = read_manifest(folder, TaughtManifest)
        if manifest.base_is_folder:
            self._base = Parcel(manifest.checkpoint(folder).name)
            manifest.base = f"../{self._base._key}"
            with TemporaryDirectory() as scratch:
                write_json(path := Path(scratch, MANIFEST), manifest)
                self._add(path)

    def _add(self, path: Path) -> None:
        with path.open("rb") as file:
            pieces = list(map(ray.put, iter(partial(file.read, _PIECE_BYTES), b"")))
        self._files[path.name] = checksum(path), pieces


def _is_of_the_model(path: Path) -> bool:
    """The user's other files stay where they are."""
    for_training = any(fnmatch(path.name, pattern) for pattern in _TRAINING_FILES)
    return path.is_file() and path.name.endswith(MODEL_SUFFIXES) and not for_training


def _this_node() -> str:
    return ray.get_runtime_context().get_node_id()


def _is_only_node() -> bool:
    """And will stay so: no other machine can join a node on loopback."""
    return [node["NodeManagerAddress"] for node in ray.nodes()] in (["127.0.0.1"], ["::1"])
