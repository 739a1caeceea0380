"""`vqa teach`: teach the pretrained model a domain."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import vqakit
from vqakit.cli import options

if TYPE_CHECKING:
    from vqakit.models.taught.model import TaughtModel

_SUSPECTS_SHOWN = 10


def teach(
    data: options.Data,
    out: options.ModelFolder,
    effort: Annotated[
        str, Option(metavar="quick|deep", help="deep also fine-tunes: slower, and often better.")
    ] = "quick",
    model: Annotated[str, Option(metavar="NAME|DIR", help="The BLIP to start from.")] = "blip",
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
    """Teach the pretrained model your own images, questions and answers."""
    from vqakit.training.processes import is_first

    taught = vqakit.teach(
        data,
        out,
        effort=effort,
        model=model,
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
    if is_first():
        (_print_json if as_json else _print_text)(taught, out)


def _print_json(model: TaughtModel, out: Path) -> None:
    import msgspec

    suspects = [
        {
            "place": row.place,
            "image": row.image_name,
            "question": row.question,
            "answers": row.answers,
            "likelier": likelier,
        }
        for row, likelier in model.suspects
    ]
    manifest = model.manifest
    summary = {"folder": str(out), "effort": manifest.effort, "adapted": manifest.adapted}
    print(
        json.dumps(
            summary | {"held_out": msgspec.to_builtins(manifest.held_out), "suspects": suspects}
        )
    )


def _print_text(model: TaughtModel, out: Path) -> None:
    from vqakit.metrics.questions import commonest
    from vqakit.training.teaching.card import findings, held_out_title, score_rows

    print(f"Saved {out}.")
    if held := model.manifest.held_out:
        print(f"{held_out_title(held)}:\nbefore   after")
        for name, before, after in score_rows(held):
            print(f"{before:6.1f}  {after:6.1f}  {name}")
    print(*findings(held), sep="\n")
    if not model.suspects:
        print("No row looks mislabelled.")
        return
    print("\nThe rows most suspected of being mislabelled:")
    for row, likelier in model.suspects[:_SUSPECTS_SHOWN]:
        asked = f"{row.place}: {row.image_name!r}, {row.question!r}"
        print(f"  {asked} has {commonest(row.answers)!r}; {likelier!r} is likelier")
    if (more := len(model.suspects) - _SUSPECTS_SHOWN) > 0:
        print(f"  Add --resume --json to list {more} more.")
