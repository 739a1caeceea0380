"""`vqa models`: list the models, or one preset's settings."""

import json
from typing import Annotated

from typer import Argument

import vqakit
from vqakit.cli import options


def models(
    preset: Annotated[
        str | None, Argument(metavar="[PRESET]", help="Print its settings, as TOML for --config.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """List the models, or one preset's settings."""
    if preset is not None:
        _print_settings(preset, as_json)
        return
    listed = vqakit.list_models()
    if as_json:
        print(json.dumps(listed))
        return
    from vqakit.models.published import CHAT_EXAMPLE

    width = max(len(model["name"]) for model in listed)
    titles = {
        "pretrained": "Ready to answer (--model NAME)",
        "preset": "\nTo train (vqa train NAME)",
    }
    for kind, title in titles.items():
        print(title)
        for model in listed:
            if model["kind"] == kind:
                print(f"  {model['name']:{width}}  {model['summary']}")
        if kind == "pretrained":
            print("To read text or get sentences, any chat model's hub id (extra chat), such as")
            print(f"  {CHAT_EXAMPLE}")


def _print_settings(preset: str, as_json: bool) -> None:
    from vqakit.models.classic.presets import preset_name
    from vqakit.training.classic.settings import TYPES, idle_keys, preset_settings
    from vqakit.training.options import describe

    settings = preset_settings(preset_name(preset), {})
    if as_json:
        print(json.dumps(settings.values))
        return
    idle = idle_keys(settings)
    print("# Lines that are commented out do nothing until another setting calls for them.")
    for key, value in settings.values.items():
        line = f"{'# ' * (key in idle)}{key} = {json.dumps(value)}"
        print(f"{line:36}  # {describe(TYPES[key])}")
