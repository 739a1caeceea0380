"""The long commands, small. Each works in `folder`, and gives a result that can be compared."""

import io
from dataclasses import dataclass
from pathlib import Path

import torch._dynamo  # noqa: F401  # an optimizer imports it, which takes seconds
from huggingface_hub import constants

import vqakit
import vqakit.training.classic.run
import vqakit.training.teaching.run
from tests.evaluation.swatches import SwatchModel
from tests.models.hub_server import REPOSITORY, client_settings
from tests.training.samples import SAN, checksum
from vqakit.data.downloads.catalogue import CATALOGUE, Item
from vqakit.models.blip import build, engine_cache
from vqakit.models.blip.runtime import openvino
from vqakit.training import run_folder
from vqakit.training.teaching import course, deep, quick


@dataclass(frozen=True)
class FirstRun:
    url: str
    photo: Path
    #: The folder of an earlier run. Its engine is taken in place of building one, which is slow.
    built: Path | None = None

    def __call__(self, folder):
        vars(constants).update(client_settings(self.url, folder / "hub"))
        if self.built:
            build.build_stages = self._built_stages
        answer = vqakit.load(REPOSITORY, "cpu").ask(self.photo, "What?", choices=["cat", "red"])
        return answer.text, answer.confidence

    def _built_stages(self, *_):
        (engine,) = self.built.glob("cache/engines/*/")
        return [_BuiltStage(engine / f"{stage}.blob") for stage in engine_cache.STAGES]


@dataclass(frozen=True)
class _BuiltStage:
    blob: Path

    def export_model(self):
        return io.BytesIO(self.blob.read_bytes())

    def get_property(self, _):
        return openvino.Type.f32


@dataclass(frozen=True)
class Download:
    items: list[Item]

    def __call__(self, folder):
        CATALOGUE["sample"] = self.items
        vqakit.download("sample", folder / "data")
        return contents(folder / "data")


@dataclass(frozen=True)
class Predict:
    name: str
    limit = 60

    def __call__(self, folder):
        outcome = vqakit.predict(
            "shapes", folder / self.name, model=SwatchModel(), limit=self.limit
        )
        return (folder / self.name).read_bytes(), outcome.resumed


def train(folder):
    run_folder.draw_curves = lambda *_: _BlankFigure  # drawing takes longer than the training
    settings = SAN | {"epochs": 3}
    vqakit.train("san", "shapes", folder / "model", settings=settings, limit=80, resume=True)
    return checksum(folder / "model")


@dataclass(frozen=True)
class Teach:
    """Deep, which has the stages of quick too, and each stage as short as it can be."""

    table: Path
    base: Path

    def __call__(self, folder):
        course._ENOUGH_HELD_OUT = quick._PASSES = quick._FEWEST_STEPS = 1
        course.lengths_to_try = lambda _: [1]
        course.merit_of = lambda *_: -1e9  # keeps the fine-tuning
        deep._MOST_EPOCHS = 2
        options = {"model": self.base, "device": "cpu", "precision": "full", "resume": True}
        vqakit.teach(self.table, folder / "model", effort="deep", **options)
        return checksum(folder / "model")


class _BlankFigure:
    savefig = Path.touch


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
