"""`vqa export`: write a model as ONNX files."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

import vqakit
from vqakit.cli import options


def export(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    model: Annotated[
        str, Option(metavar="NAME|DIR", help="blip, or a taught or classic model's folder.")
    ] = "blip",
    as_json: options.AsJson = False,
) -> None:
    """Write a model as ONNX files that run without vqakit."""
    names = [path.name for path in vqakit.export(out, model=model)]
    if as_json:
        print(json.dumps({"folder": str(out), "files": names}))
    else:
        print(f"Wrote {out}: {', '.join(names)}")
