"""Building and keeping the fast engine, on a tiny network."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import vqakit
from vqakit.models.blip import build, quantize
from vqakit.models.blip.checkpoint import find_checkpoint
from vqakit.models.blip.weights import load_network
from vqakit.models.blip.words import Words

CHOICES = ["red", "cat", "red shirt"]


@pytest.fixture(scope="module")
def network_and_words(tiny_folder):
    checkpoint = find_checkpoint(str(tiny_folder))
    return load_network(checkpoint), Words(checkpoint.tokenizer, 64)


@pytest.fixture(scope="module")
def stages(network_and_words):
    return build.build_stages(*network_and_words)


@pytest.fixture
def builds(stages, monkeypatch, tmp_path):
    """An empty cache, and a list that grows with each build."""
    count = []
    monkeypatch.setenv("VQAKIT_CACHE", str(tmp_path))
    monkeypatch.setattr(build, "build_stages", lambda *_: count.append(1) or stages)
    return count


@pytest.fixture
def shares(tiny_folder, photo):
    def ask(precision="auto"):
        model = vqakit.load(tiny_folder, "cpu", precision)
        answer = model.ask(photo, "What is this?", choices=CHOICES, top_k=3)
        return {each.text: each.confidence for each in answer.ranked}

    return ask


def test_the_engine_is_built_once_and_agrees_with_float32(builds, shares):
    assert shares() == shares() == pytest.approx(shares("full"), abs=0.05)
    assert len(builds) == 1


def test_first_runs_at_once_share_one_build(builds, shares):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: shares(), range(3))
    assert others == [first, first]
    assert len(builds) == 1


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.unlink()
    path.write_bytes(content)


def test_any_damage_to_the_cache_is_mended(builds, shares, tmp_path):
    right = shares()
    files = list(tmp_path.glob("engines/*/*"))
    for path in files:
        flip_a_bit(path)
        assert shares() == right
        path.unlink()
        assert shares() == right
    shutil.rmtree(tmp_path / "engines")
    assert shares() == right
    assert len(builds) == 2 * len(files) + 2 > 6


def test_an_interrupted_build_is_done_again(builds, shares, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", interrupt)
        with pytest.raises(KeyboardInterrupt):
            shares()
    assert shares() == pytest.approx(shares("full"), abs=0.05)
    assert len(builds) == 2


def test_an_engine_that_gets_it_wrong_gives_way_to_an_exact_one(
    network_and_words, monkeypatch, caplog
):
    def spoil(graph):
        for node, weights in quantize._with_constant(graph, "MatMul", 1):
            node.input(1).replace_source_output(quantize.ops.constant(-weights).output(0))

    monkeypatch.setattr(build, "compress_weights", spoil)
    assert len(build.build_stages(*network_and_words)) == 4
    assert "slower, exact engine" in caplog.text
