"""Models in the layout that transformers saves: finding one by name, and telling its kind."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from vqakit.errors import VqaError
from vqakit.models.hub import hub_file

CHAT_EXAMPLE = "HuggingFaceTB/SmolVLM-256M-Instruct"
#: Of the files that any kind of model is loaded from.
MODEL_SUFFIXES = (".safetensors", ".json", ".jinja", ".model", ".txt")


class Published(NamedTuple):
    name: str
    #: The commit on the hub, or None where `name` is a folder.
    revision: str | None
    config: dict[str, Any]

    @property
    def is_blip(self) -> bool:
        return self.config.get("architectures") == ["BlipForQuestionAnswering"]


def find_published(name: str) -> Published:
    """`name` is a folder or a hub id. Nothing but its small config.json is downloaded."""
    if name and Path(name).is_dir():
        path, revision = Path(name, "config.json"), None
        if not path.is_file():
            raise VqaError(f"{name} is not a model folder: it has no config.json.")
    elif re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not Path(name).parent.exists():
        path = hub_file(name, "config.json")
        revision = path.parent.name
    else:
        raise VqaError(
            f"There is no model {name!r}. Use blip, a model's folder, "
            f"or a hub id such as {CHAT_EXAMPLE}."
        )
    try:
        return Published(name, revision, {**json.loads(path.read_bytes())})
    except (ValueError, TypeError) as error:
        raise VqaError(f"Cannot read config.json of {name}: {error!r}") from error
