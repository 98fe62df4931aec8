"""`senmon engines`: those that were trained in the workspace."""

from typing import Annotated

import typer

from senmon.cli import console, options

app = typer.Typer(rich_markup_mode=None, help="List the engines that you trained, or remove one.")


@app.callback(invoke_without_command=True)
def _by_default(context: typer.Context) -> None:
    if not context.invoked_subcommand:
        list_engines(context)


@app.command("list")
def list_engines(context: typer.Context, as_json: options.Json = False) -> None:
    """Show each engine's languages, what it was trained on, and its dev score."""
    workspace = options.workspace_of(context)
    engines = workspace.engines.all()
    for engine in engines:
        if as_json:
            console.print_json(engine.to_json())
            continue
        domains = (f"{name} (private)" if name in engine.private else name for name in engine.domains)
        print(f"{engine.name}: {engine.kind}, {engine.source} → {engine.target}, dev BLEU {engine.report['bleu']:.2f}")
        print(f"  from {', '.join(domains)}\n  in {engine.folder}")
    for name in workspace.engines.unfinished():
        console.tell(f"The training of {name} is not finished. If it was stopped, the same command resumes it.")
    if not engines:
        console.tell(f"There are no engines in {workspace.path}. Make one with `senmon train neural NAME`.")


@app.command()
def remove(context: typer.Context, name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Erase an engine, and any unfinished run of that name."""
    workspace = options.workspace_of(context)
    workspace.adaptations.check_unused(name, lambda each: each.base == name)
    workspace.engines.remove(name)
    print(f"Removed {name}.")
