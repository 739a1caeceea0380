"""The padding and the reuse of memory, on the CPU. `tests/test_gpu.py` records real graphs."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import vqakit
from tests.training.samples import write_flags, write_rows
from vqakit.models.blip.checkpoint import Checkpoint
from vqakit.models.blip.gpu_model import GpuBlipModel
from vqakit.models.blip.graph_engine import GraphEngine
from vqakit.models.blip.model import BlipModel
from vqakit.models.blip.reading import Reader
from vqakit.models.blip.torch_engine import TorchEngine
from vqakit.models.blip.weights import load_network
from vqakit.models.blip.words import Words
from vqakit.models.cuda_graphs import Replayed

PICTURES = np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), np.uint8)
WORDS = st.sampled_from(["what", "is", "this", "red", "cat", "?"])
QUESTIONS = st.lists(
    st.sampled_from([1, 3, 20, 60]).flatmap(
        lambda length: st.lists(WORDS, min_size=length, max_size=length).map(" ".join)
    ),
    min_size=1,
    max_size=18,
)


@pytest.fixture(scope="module")
def recordings():
    made = []

    def record(self, call, device):
        made.append(results := call())
        return lambda: [place.copy_(new) for place, new in zip(results, call(), strict=True)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Replayed, "_record", record)
        patch.setattr(GraphEngine, "to_numpy", TorchEngine.to_numpy)
        yield made


def model_on(engine, folder):
    checkpoint = Checkpoint(str(folder))
    words = Words(checkpoint.tokenizer, checkpoint.sizes.positions)
    reader = Reader(engine(load_network(checkpoint), "cpu", half=False), words, checkpoint.sizes)
    return (GpuBlipModel if engine is GraphEngine else BlipModel)("tiny", reader)


@pytest.fixture(scope="module")
def models(tiny_folder, recordings):
    return [model_on(engine, tiny_folder) for engine in (TorchEngine, GraphEngine)]


@settings(max_examples=8)
@given(
    QUESTIONS, st.sampled_from([None, ["red"], [f"{a} {b}" for a in "abcdef" for b in "uvwxyz"]])
)
def test_padding_changes_no_answer(models, questions, choices):
    plain, padded = (
        [
            each
            for answer in model.ask(PICTURES[0], questions, top_k=2, choices=choices)
            for each in answer.ranked
        ]
        for model in models
    )
    assert [each.confidence for each in padded] == pytest.approx(
        [each.confidence for each in plain], rel=1e-3
    )


def test_a_seen_image_outlives_the_next(models):
    def heat_maps(model):
        seen = [model.see(picture) for picture in PICTURES]
        return np.array([model.explain(image, "what is this ?").heat_maps for image in seen])

    np.testing.assert_allclose(*map(heat_maps, models), atol=1e-3)


def test_everyday_calls_share_one_graph_for_each_stage(tiny_folder, recordings):
    model = model_on(GraphEngine, tiny_folder)
    recordings.clear()
    for picture, count in zip(PICTURES, (1, 5, 16), strict=True):
        model.ask(picture, ["what " * (n + 1) for n in range(count)], choices=["red", "cat"])
    assert len(recordings) == 4


def test_in_bulk_pictures_share_batches_and_a_bad_row_fails_alone(models, tmp_path, monkeypatch):
    folder = write_flags(tmp_path).parent
    names = sorted(path.name for path in folder.glob("*.bmp"))
    rows = [(name, "what " * (1 + n % 7), "red") for n, name in enumerate(names + names[::3])]
    rows += [(names[-1], "a " * 70, "red"), ("broken.bmp", "what", "red")]
    (folder / "broken.bmp").write_text("BM")
    table = write_rows(folder / "mixed.csv", rows)

    def predicted(model):
        out = tmp_path / "out.jsonl"
        assert vqakit.predict(table, out, model=model).failed == 2
        out.with_suffix(".jsonl.resume").unlink()
        return [json.loads(line) for line in out.read_text().splitlines()]

    alone = []
    see = models[1].see
    monkeypatch.setattr(models[1], "see", lambda image: alone.append(image) or see(image))
    for plain, mixed in zip(*map(predicted, models), strict=True):
        assert mixed == plain | {"confidence": pytest.approx(plain["confidence"], abs=1e-6)}
    # Only the last group, which holds the bad question, went one by one.
    assert sum(isinstance(image, Image.Image) for image in alone) == len(names) % 32
