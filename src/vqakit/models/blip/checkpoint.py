"""Finding a BLIP checkpoint's files, and downloading them the first time."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vqakit.errors import VqaError
from vqakit.models.hub import hub_file
from vqakit.storage import checksum

DEFAULT_ID = "Salesforce/blip-vqa-base"
DEFAULT_REVISION = "787b3d35d57e49572baabd22884b3d5a05acf072"

_TOWER_KEYS = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")


@dataclass(frozen=True, slots=True)
class Sizes:
    """The dimensions of a BLIP."""

    image_side: int
    patch_side: int
    vision_width: int
    vision_hidden: int
    vision_layers: int
    vision_heads: int
    text_width: int
    text_hidden: int
    text_layers: int
    text_heads: int
    vocabulary: int
    positions: int

    @property
    def grid_side(self) -> int:
        return self.image_side // self.patch_side


@dataclass(frozen=True)
class Checkpoint:
    """A BLIP in the layout that transformers saves. Each file is fetched when first needed."""

    name: str
    #: The commit on the hub, or None where `name` is a folder.
    revision: str | None = None

    @cached_property
    def identity(self) -> str:
        """Changes when the files do."""
        if self.revision:
            return f"{self.name}@{self.revision}"
        return "".join(map(checksum, (self.weights, self.tokenizer, self._file("config.json"))))

    @cached_property
    def weights(self) -> Path:
        return self._file("model.safetensors")

    @cached_property
    def tokenizer(self) -> Path:
        return self._file("tokenizer.json")

    @cached_property
    def sizes(self) -> Sizes:
        try:
            config = json.loads(self._file("config.json").read_bytes())
            if config.get("architectures") != ["BlipForQuestionAnswering"]:
                raise VqaError(f"{self.name} is not a BLIP question-answering model.")
            vision, text = config["vision_config"], config["text_config"]
            sizes = [vision["image_size"], vision["patch_size"]]
            sizes += [part[key] for part in (vision, text) for key in _TOWER_KEYS]
            sizes += [text["vocab_size"], text["max_position_embeddings"]]
            return Sizes(*sizes)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise VqaError(f"Cannot read config.json of {self.name}: {error!r}") from error

    def _file(self, name: str) -> Path:
        if self.revision:
            return hub_file(self.name, name, self.revision)
        if not (path := Path(self.name, name)).is_file():
            raise VqaError(f"{self.name} is not a model folder: it has no {name}.")
        return path


def find_checkpoint(name: str) -> Checkpoint:
    """`name` is "blip", a folder or a hub id."""
    if name in {"blip", DEFAULT_ID}:
        return Checkpoint(DEFAULT_ID, DEFAULT_REVISION)
    if name and Path(name).is_dir():
        checkpoint = Checkpoint(name)
    elif re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not Path(name).parent.exists():
        checkpoint = Checkpoint(name, revision=hub_file(name, "config.json").parent.name)
    else:
        raise VqaError(
            f"There is no model {name!r}. Use blip, a model's folder, "
            f"or a hub id such as {DEFAULT_ID}."
        )
    _ = checkpoint.sizes  # refuses another kind of model before its weights are downloaded
    return checkpoint
