"""A model's folder, on its way to nodes that cannot see it."""

import json
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import ray

from vqakit.storage import cache_folder, checksum, content_key, replacing

#: What any kind of model is loaded from. The user's other files stay where they are.
_FILES = ("*.safetensors", "*.json", "*.jinja", "*.model", "*.txt")
_TRAINING_FILES = ("checkpoint.safetensors", "epoch-*.safetensors")
_PIECE_BYTES = 64 << 20


class Parcel:
    def __init__(self, folder: Path) -> None:
        self._folder, self._home = folder.resolve(), _this_node()
        self._files: dict[str, tuple[str, list[ray.ObjectRef[Any]]]] = {}
        if any(node["Alive"] and node["NodeID"] != self._home for node in ray.nodes()):
            for path in sorted(filter(_is_of_the_model, folder.iterdir())):
                with path.open("rb") as file:
                    pieces = list(map(ray.put, iter(partial(file.read, _PIECE_BYTES), b"")))
                self._files[path.name] = checksum(path), pieces

    def open(self) -> Path:
        """The folder itself on the node that it came from; elsewhere, a copy in the cache."""
        from filelock import FileLock

        if _this_node() == self._home:
            return self._folder
        contents = json.dumps({name: digest for name, (digest, _) in self._files.items()})
        copy = cache_folder("models", content_key(contents.encode())[:24])
        with FileLock(copy.with_suffix(".lock")):
            for name, (digest, pieces) in self._files.items():
                if not (copy / name).is_file() or checksum(copy / name) != digest:
                    with replacing(copy / name) as scratch, scratch.open("wb") as file:
                        file.writelines(map(ray.get, pieces))
        return copy


def _is_of_the_model(path: Path) -> bool:
    matches = partial(fnmatch, path.name)
    return path.is_file() and any(map(matches, _FILES)) and not any(map(matches, _TRAINING_FILES))


def _this_node() -> str:
    return ray.get_runtime_context().get_node_id()
