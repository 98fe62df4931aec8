"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from senmon.workspace.workspace import Workspace

Source = Annotated[str | None, typer.Option("--from", metavar="LANGUAGE", help="The source language, such as en.")]
Target = Annotated[str | None, typer.Option("--to", metavar="LANGUAGE", help="The target language, such as de.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def workspace_of(context: typer.Context) -> "Workspace":
    from senmon.workspace.workspace import Workspace

    return Workspace.find(context.obj)
