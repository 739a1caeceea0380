import json

import pytest
from PIL import Image

from tests.data.samples import write, write_table, write_vqa
from vqakit import VqaError, data_stats

ROWS = [
    ["a.jpg", "Is it day?", "Yes"],
    ["b.jpg", "Is it day?", "yes"],
    ["b.jpg", "How many cups are there ?", "2"],
    ["c.jpg", "What is the price?", "$5 or $_10\x1b[2J"],
    ["c.jpg", "Who?", ""],
]


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "t.csv", ROWS)


def test_the_figures_of_a_small_table(table):
    stats = data_stats(table, top_k=[2])
    counts = ("count", "images", "distinct_questions", "answered", "distinct_answers")
    assert [stats[key] for key in counts] == [5, 3, 4, 4, 3]
    assert stats["question_words"]["counts"] == {"1": 1, "3": 2, "4": 1, "5": 1}
    assert stats["question_types"]["yes/no"] == {
        "count": 2,
        "percent": 40,
        "commonest_answer": "Yes",
    }
    assert stats["commonest_answers"][0] == {"answer": "Yes", "count": 2, "percent": 50}
    assert stats["top_k_coverage"] == {"1": 50, "2": 75, "3": 100}
    assert (stats["baseline"]["answer"], stats["baseline"]["accuracy"]) == ("Yes", 50)


def test_vqa_is_guessed_at_with_its_own_metric(tmp_path):
    write_vqa(tmp_path)
    assert data_stats(tmp_path)["baseline"]["vqa_accuracy"] == 100


def test_the_baseline_is_what_score_gives(daquar, tmp_path, vqa):
    baseline = data_stats(daquar)["baseline"]
    always = write(tmp_path / "always.txt", f"{baseline.pop('answer')}\n" * 5673)
    scores = json.loads(vqa("score", daquar, always, "--json")[1])
    assert baseline["accuracy"] == pytest.approx(100 * 282 / 5673)
    assert baseline == pytest.approx({metric: scores[metric] for metric in baseline})


def test_the_command_prints_text_or_json(table, vqa):
    status, output, _ = vqa("data", "stats", table)
    assert status == 0
    assert 'Always answering "Yes"' in output
    assert "\x1b" not in output
    output = vqa("data", "stats", table, "--limit", 2, "--json")[1]
    assert json.loads(output) == data_stats(table, limit=2)


def test_a_plot_shows_answers_as_text(table, tmp_path):
    data_stats(table, plot=tmp_path / "new/plot.svg")
    assert "$5 or $_10" in (tmp_path / "new/plot.svg").read_text(encoding="utf-8")


def test_a_split_without_answers_is_described_and_drawn(tmp_path, vqa):
    write_vqa(tmp_path, "test2015")
    status, output, _ = vqa("data", "stats", tmp_path, "--plot", tmp_path / "plot.png")
    assert (status, "Always" in output) == (0, False)
    with Image.open(tmp_path / "plot.png") as plot:
        assert plot.width > 2 * plot.height


@pytest.mark.parametrize(
    "options, message",
    [
        ({"plot": "t.csv"}, "part of the input"),
        ({"plot": "a.gif"}, "must end in"),
        ({"top_k": [0]}, "1 or more"),
    ],
)
def test_bad_options(table, monkeypatch, options, message):
    monkeypatch.chdir(table.parent)
    with pytest.raises(VqaError, match=message):
        data_stats(table, **options)
