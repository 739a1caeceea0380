"""`vqa train`: train a classic model."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import vqakit
from vqakit.cli import options


def train(
    preset: Annotated[str, Argument(metavar="PRESET", help="`vqa models` lists them.")],
    data: options.Data,
    out: options.ModelFolder,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="`vqa models PRESET` lists them. Repeatable."),
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Settings from a file; --set wins.")
    ] = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
    split: options.Split = None,
    images: options.Images = None,
    columns: options.Columns = None,
    limit: options.Limit = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    ray: options.RayFeatures = False,
    as_json: options.AsJson = False,
) -> None:
    """Train a classic model."""
    from vqakit.training.classic.card import score_title
    from vqakit.training.options import parse_assignments
    from vqakit.training.processes import is_first

    model = vqakit.train(
        preset,
        data,
        out,
        settings=parse_assignments(assignments or []),
        config=config,
        resume=resume,
        overwrite=overwrite,
        device=device,
        precision=precision,
        ray=ray,
        limit=limit,
        split=split,
        images=images,
        columns=columns,
    )
    if not is_first():
        return
    if as_json:
        summary = {"folder": str(out), "preset": model.manifest.preset, "validation": model.scores}
        print(json.dumps(summary))
        return
    print(f"Saved {out}." + " On validation data, in percent:" * bool(model.scores))
    for key, score in model.scores.items():
        print(f"{score:6.2f}  {score_title(key)}")
