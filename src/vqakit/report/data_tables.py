"""A data set's statistics as text for the terminal."""

from collections.abc import Iterator

from vqakit.metrics.summary import metric_title
from vqakit.report.data_stats import Stats
from vqakit.report.score_tables import Table, aligned

_ROWS_PRINTED = 10


def as_plain_text(stats: Stats) -> str:
    return aligned(list(_tables(stats)))


def _tables(stats: Stats) -> Iterator[Table]:
    words = "{min} to {max}, median {median:g}, mean {mean:.1f}".format(**stats["question_words"])
    rows = [
        ["Questions", f"{stats['count']:,} ({stats['distinct_questions']:,} distinct)"],
        ["Images", f"{stats['images']:,}"],
        ["Words in a question", words],
        ["Questions with an answer", f"{stats['answered']:,}"],
    ]
    if stats["answered"]:
        rows.append(["Distinct answers", f"{stats['distinct_answers']:,}"])
    yield Table(["Data", ", ".join(filter(None, (stats["name"], stats["split"])))], rows)
    yield _types("Question type", stats["question_types"])
    if not stats["answered"]:
        return
    yield _types("Answer type", stats["answer_types"])
    answers = stats["commonest_answers"][:_ROWS_PRINTED]
    yield Table(["Answer", "Questions"], [[entry["answer"], _share(entry)] for entry in answers])
    coverage = stats["top_k_coverage"].items()
    yield Table(["Top K answers", "Cover"], [[f"{int(k):,}", f"{p:.1f}%"] for k, p in coverage])
    scores = dict(stats["baseline"])
    header = [f'Always answering "{scores.pop("answer")}"', "Percent"]
    yield Table(header, [[metric_title(key), f"{percent:.2f}"] for key, percent in scores.items()])


def _types(title: str, types: Stats) -> Table:
    rows = [[name, _share(entry), entry["commonest_answer"] or ""] for name, entry in types.items()]
    if left_out := len(rows[_ROWS_PRINTED:]):
        rows[_ROWS_PRINTED:] = [[f"and {left_out:,} more in --json"]]
    return Table([title, "Questions", "Commonest answer"], rows)


def _share(entry: Stats) -> str:
    return f"{entry['count']:,} ({entry['percent']:.1f}%)"
