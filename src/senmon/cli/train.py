"""`senmon train`: engines and other models that are built from the workspace's data."""

import typer

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Build a model from the workspace's data.")
