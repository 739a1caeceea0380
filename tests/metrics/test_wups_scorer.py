import json
import runpy
from compression import zstd
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.scoring_peers import DEBIAN_WORDNET, nltk_wordnet, nltk_wups
from vqakit import VqaError
from vqakit.metrics import accuracy, wups
from vqakit.metrics.wordnet import _graph

needs_wordnet = pytest.mark.skipif(
    not Path(DEBIAN_WORDNET, "data.noun").exists(), reason="Debian's wordnet-base is absent"
)

everyday = st.sampled_from(["person", "woman", "dog", "table", "shelves", "glass", "2", "red", ""])
lemmas = st.integers(0, 117_797).map(lambda number: _graph().lemmas[number].split()[0])
irregular = st.deferred(lambda: st.sampled_from(sorted(_graph().irregular)))
items = st.tuples(
    everyday | lemmas | irregular,
    st.sampled_from(["", "", "", "s", "es", " 1"]),
    st.sampled_from([str, str.title]),
).map(lambda parts: parts[2](parts[0] + parts[1]))
answers = st.lists(items, min_size=1, max_size=3).map(", ".join)


@pytest.fixture(scope="module")
def wordnet():
    return nltk_wordnet()


def test_golden_cases(golden):
    cases = [json.loads(line) for line in (golden / "wups.jsonl").read_bytes().splitlines()]
    assert len(cases) == 400
    for case in cases:
        pair = case["truth"], case["prediction"]
        found = accuracy(*pair), wups(*pair, threshold=0.9), wups(*pair, threshold=0.0)
        expected = case["accuracy"], case["wups_0_9"], case["wups_0_0"]
        assert found == pytest.approx(expected, abs=1e-9), case


@needs_wordnet
@settings(max_examples=300)
@given(truth=answers, prediction=answers, threshold=st.floats(0, 1))
def test_equals_nltk(wordnet, truth, prediction, threshold):
    expected = nltk_wups(wordnet, truth, prediction, threshold)
    assert wups(truth, prediction, threshold) == pytest.approx(expected, abs=1e-12)


@needs_wordnet
def test_the_script_builds_the_shipped_graph():
    script = runpy.run_path(Path(__file__).parents[2] / "scripts" / "build_wordnet.py")
    shipped = zstd.decompress((script["TABLES"] / "wordnet_nouns.zst").read_bytes()).decode()
    identical = script["noun_graph"](Path(DEBIAN_WORDNET)) == shipped
    assert identical


def test_similar_words_earn_partial_credit():
    assert wups("cat", "dog", 0.0) == pytest.approx(6 / 7)
    assert wups("cat", "dog", 0.9) == pytest.approx(0.6 / 7)
    assert wups("sofa", "couches") == 1
    assert accuracy("sofa", "couch") == 0
    assert accuracy("book, lamp", "lamp ,book") == 1


def test_consensus():
    people = ["sofa", "sofa", "bed", "couch"]
    assert accuracy(people, "sofa") == 0.5
    assert accuracy(people, "bed", consensus="min") == 1
    assert wups(people, "sofa") == pytest.approx((3 + wups("bed", "sofa")) / 4)


@pytest.mark.parametrize(
    "arguments", [("a", "b", 90), ("a", "b", float("nan")), ([], "b"), ("2", 2), (None, "b")]
)
def test_bad_arguments(arguments):
    with pytest.raises(VqaError):
        wups(*arguments)
