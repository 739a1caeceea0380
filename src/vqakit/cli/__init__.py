"""The `vqa` command. A file per command: parse, call, print."""

import io
import logging
import sys
import warnings

import typer

from vqakit.cli import ask, data, evaluate, export, models, predict, score, serve, teach, train
from vqakit.errors import VqaError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(ask.ask)
app.command()(predict.predict)
app.command()(score.score)
app.command("eval")(evaluate.evaluate)
app.command()(teach.teach)
app.command()(train.train)
app.command()(serve.serve)
app.command()(export.export)
app.command()(models.models)
app.add_typer(data.app, name="data")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"vqakit {version('vqakit')}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, help="Print the version and exit."
    ),
) -> None:
    """Ask a question about an image, get an answer."""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text may not fit its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    notes = logging.getLogger("vqakit")
    notes.handlers = [logging.StreamHandler()]
    notes.setLevel(logging.INFO)
    # Pillow warns of large or damaged files, which get a message of our own.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("tifffile").disabled = True
    try:
        app(arguments, prog_name="vqa")
    except (VqaError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
