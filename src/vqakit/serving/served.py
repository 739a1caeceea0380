"""The models on offer, under the names that clients use."""

import os
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import vqakit
from vqakit.answering import Model
from vqakit.errors import VqaError
from vqakit.models.blip.checkpoint import DEFAULT_ID
from vqakit.serving.batcher import Batcher
from vqakit.serving.refusal import Refusal
from vqakit.storage import user_path

if TYPE_CHECKING:
    from vqakit.serving import ModelSource


class ServedModels:
    def __init__(self, models: Mapping[str, Model[Any]]) -> None:
        self._batchers = {name: Batcher(model) for name, model in models.items()}
        self.names, self.started = list(models), int(time.time())

    def resolve(self, name: str | None) -> str:
        """The first model answers where none is named. A client's name is never loaded."""
        if name and name not in self._batchers:
            message = f"There is no model {name[:100]!r}. Use {' or '.join(self.names)}."
            raise Refusal(404, message, code="model_not_found")
        return name or self.names[0]

    def __getitem__(self, name: str | None) -> Batcher:
        return self._batchers[self.resolve(name)]


def load_models(
    sources: Sequence[ModelSource], device: str, precision: str
) -> dict[str, Model[Any]]:
    """Each model once, in the order given."""
    if not sources:
        raise VqaError("There is no model to serve. Give one with --model.")
    distinct: dict[str | Path, ModelSource] = {}
    for source in sources:
        distinct.setdefault(_origin(source), source)
    return {
        name: source if isinstance(source, Model) else vqakit.load(source, device, precision)
        for name, source in zip(_names(list(distinct)), distinct.values(), strict=True)
    }


def _origin(source: ModelSource) -> str | Path:
    given = source.name if isinstance(source, Model) else os.fspath(source)
    if given and (folder := user_path(given)).is_dir() and given != "blip":
        return Path(os.path.abspath(folder))  # noqa: PTH100  # a link such as "latest" keeps its name
    return "blip" if given == DEFAULT_ID else given


def _names(origins: list[str | Path]) -> list[str]:
    """A folder goes by its own name, with only as many parents as tell it from the others."""
    names = [origin.name if isinstance(origin, Path) else origin for origin in origins]
    depth = 1
    while shared := Counter(names) - Counter(set(names)):
        depth += 1
        names = [
            Path(*origin.parts[-depth:]).as_posix()
            if isinstance(origin, Path) and name in shared
            else name
            for origin, name in zip(origins, names, strict=True)
        ]
    return names
