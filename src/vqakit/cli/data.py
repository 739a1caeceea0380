"""`vqa data`: fetch a data set, or describe one."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from vqakit.cli import options

app = Typer(help="Fetch or describe a data set.", no_args_is_help=True)


@app.command()
def download(
    name: Annotated[
        str, Argument(help="daquar, vqa1, vqa2, glove, daquar-features or vqa-features.")
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to put it. By default, ./NAME.")
    ] = None,
    splits: Annotated[
        list[str] | None, Option("--split", help="Fetch only this split. Repeatable.")
    ] = None,
    no_images: Annotated[bool, Option("--no-images", help="Leave the pictures out.")] = False,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="Fetch the same files from this address.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Download, check and unpack a data set. Run it again to resume."""
    from vqakit.data.downloads import download

    folder = download(name, out, splits=splits or (), images=not no_images, mirror=mirror)
    print(json.dumps({"folder": str(folder)}) if as_json else folder)


@app.command()
def stats(
    data: options.Data,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw them in a .png, .svg or .pdf file.")
    ] = None,
    top_k: Annotated[
        list[int] | None,
        Option(metavar="K", help="Also show what the K commonest answers cover. Repeatable."),
    ] = None,
    split: options.Split = None,
    images: options.Images = None,
    columns: options.Columns = None,
    limit: options.Limit = None,
    as_json: options.AsJson = False,
) -> None:
    """Count a data set's questions and answers, and score always guessing the commonest."""
    from vqakit.report.data_stats import data_stats
    from vqakit.report.data_tables import as_plain_text

    found = data_stats(
        data, plot=plot, top_k=top_k or (), limit=limit, split=split, images=images, columns=columns
    )
    print(json.dumps(found) if as_json else as_plain_text(found))
