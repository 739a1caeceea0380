"""The report: one HTML page that needs no other file and no network."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from vqakit.data import Dataset
from vqakit.metrics.summary import Graded, Summary, metric_title
from vqakit.report.confidence_charts import confidence_charts
from vqakit.report.confusions import commonest_confusions
from vqakit.report.gallery import gallery
from vqakit.report.score_tables import BREAKDOWNS, breakdown, metrics_of, score_tables
from vqakit.storage import replacing


def write_report(
    path: Path, dataset: Dataset, models: Sequence[Graded], summaries: Sequence[Summary]
) -> None:
    templates = Environment(
        loader=PackageLoader("vqakit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["thousands"] = "{:,}".format
    names = [graded.name for graded in models]
    named = [summary | {"name": name} for summary, name in zip(summaries, names, strict=True)]
    page = templates.get_template("report.html").generate(
        # The page gets passed around, so it does not tell where the data is kept.
        title=Path(dataset.name).resolve().name,
        split=dataset.split,
        names=names,
        headline=metric_title(metrics_of(summaries)[0]),
        tables=list(score_tables(named)),
        breakdowns={title: breakdown(summaries, key) for key, title in BREAKDOWNS.items()},
        confusions=[commonest_confusions(graded, dataset.convention) for graded in models],
        charts=list(map(confidence_charts, models)),
        gallery=gallery(dataset, models),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(page)
