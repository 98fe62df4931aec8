"""`senmon route`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from senmon.cli import console, options


def route(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Lines of text, or .jsonl records. Default: standard input.")
    ] = None,
    source: options.Source = None,
    _target: Annotated[str | None, typer.Option("--to", hidden=True)] = None,  # so scripts can share their options
    as_json: options.Json = False,
) -> None:
    """Print the predicted domain of each line, and the confidence in it."""
    from senmon.text.languages import normalise
    from senmon.workflows.route import read_turns, route_turns

    workspace = options.workspace_of(context)
    languages = [normalise(source)] if source else workspace.routers.languages() or ["en"]
    if not workspace.routers.current(languages[0]).domains:
        console.tell(
            f"warning: {workspace.path} has no domain to route {f'{source} text ' if source else ''}to. "
            "Add one that is not private with `senmon learn`, or give -w DIR."
        )
    for each in route_turns(workspace, read_turns(file, languages), languages):
        if as_json:
            console.print_json(asdict(each))
        else:
            print(f"{each.domain or 'none'}\t{each.confidence:.2f}")
        sys.stdout.flush()  # a program may be waiting for this answer before it sends the next line
