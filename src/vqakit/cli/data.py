"""`vqa data`."""

import typer

app = typer.Typer()
