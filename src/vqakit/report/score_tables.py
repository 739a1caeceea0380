"""Scores as rows of text, for the terminal and for the report alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vqakit.metrics.summary import Summary, metric_title

BREAKDOWNS = {"by_question_type": "question type", "by_answer_type": "answer type"}
_TYPES_PRINTED = 10


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def metrics_of(summaries: Sequence[Summary]) -> list[str]:
    """The metrics that every summary has. The first is the headline."""
    return [key for key in summaries[0]["intervals"] if all(key in one for one in summaries)]


def score_tables(summaries: Sequence[Summary]) -> Iterator[Table]:
    """The overall scores, then each model's difference from the first."""
    metrics = metrics_of(summaries)
    headline = metrics[0]
    rows = [["Questions", *map(_questions, summaries)]]
    rows += [
        [metric_title(key), *(_with_interval(s[key], s["intervals"][key]) for s in summaries)]
        for key in metrics
    ]
    title = metric_title(headline)
    rows.append(
        [
            f"{title}, class-normalised",
            *(f"{s['class_normalised'][headline]:.2f}" for s in summaries),
        ]
    )
    if any(s["answered"]["count"] < s["count"] for s in summaries):
        rows.append(["Answered", *(f"{s['answered']['count']:,}" for s in summaries)])
        rows.append(
            [f"{title}, where answered", *(f"{s['answered'][headline]:.2f}" for s in summaries)]
        )
    yield Table(["Percent (95% interval)", *(s.get("name", "") for s in summaries)], rows)

    first, *others = summaries
    if others:
        gaps = [s["difference"] for s in others]
        rows = [["Questions in both", *(f"{gap['count']:,}" for gap in gaps)]]
        rows += [[metric_title(key), *(_difference(gap[key]) for gap in gaps)] for key in metrics]
        yield Table([f"Points above {first['name']}", *(s["name"] for s in others)], rows)


def breakdown(summaries: Sequence[Summary], key: str) -> list[tuple[str, int, list[float | None]]]:
    """For each type under `key`, commonest first: its questions, and each model's headline."""
    headline = metrics_of(summaries)[0]
    counts: dict[str, int] = {}
    for summary in summaries:
        for label, scores in summary[key].items():
            counts[label] = max(scores["count"], counts.get(label, 0))
    return [
        (label, count, [s[key].get(label, {}).get(headline) for s in summaries])
        for label, count in sorted(counts.items(), key=lambda item: -item[1])
    ]


def as_plain_text(summaries: Sequence[Summary]) -> str:
    tables = list(score_tables(summaries))
    title = metric_title(metrics_of(summaries)[0])
    for key, kind in reversed(BREAKDOWNS.items()):
        rows = [
            [f"{label} ({count:,})", *("-" if p is None else f"{p:.2f}" for p in percents)]
            for label, count, percents in breakdown(summaries, key)
        ]
        if left_out := len(rows[_TYPES_PRINTED:]):
            rows[_TYPES_PRINTED:] = [[f"and {left_out:,} more in --json"]]
        header = [f"{title} by {kind}", *(s.get("name", "") for s in summaries)]
        tables.append(Table(header, rows))
    return aligned(tables)


def aligned(tables: Sequence[Table]) -> str:
    first_width = max(len(row[0]) for table in tables for row in (table.header, *table.rows))
    return "\n\n".join(_aligned(table, first_width) for table in tables)


def _aligned(table: Table, first_width: int) -> str:
    # A name or a type from a file must not be able to steer the terminal.
    rows = [
        [cell if cell.isprintable() else repr(cell)[1:-1] for cell in row]
        for row in (table.header, *table.rows)
    ]
    widths = [first_width] + [
        max(len(row[column]) for row in rows if row[1:]) for column in range(1, len(table.header))
    ]
    return "\n".join("   ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def _questions(summary: Summary) -> str:
    count, total = summary["count"], summary["total"]
    if count == total:
        return f"{count:,}"
    return f"{count:,} of {total:,} ({min(summary['coverage'], 99.9):.1f}% coverage)"


def _with_interval(value: float, bounds: list[float], form: str = ".2f") -> str:
    return f"{value:{form}} ({bounds[0]:{form}} to {bounds[1]:{form}})"


def _difference(gap: Summary) -> str:
    p_value = "p < 0.001" if gap["p_value"] < 0.001 else f"p = {gap['p_value']:.3f}"
    return f"{_with_interval(gap['points'], gap['interval'], '+.2f')}, {p_value}"
