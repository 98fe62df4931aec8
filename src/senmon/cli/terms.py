"""`senmon terms`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from senmon.cli import console, options

app = typer.Typer(no_args_is_help=True, help="Build a domain's glossary.", rich_markup_mode=None)


@app.command()
def suggest(
    context: typer.Context,
    domain: Annotated[str, typer.Argument(metavar="DOMAIN", help="A domain that has a memory.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A table to review: .tsv, .csv or .xlsx.")
    ] = None,
    source: options.Source = None,
    target: options.Target = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="Propose at most N entries.")] = 200,
    min_count: Annotated[int, typer.Option(metavar="N", min=1, help="Only terms that N pairs or more have.")] = 3,
    as_json: options.Json = False,
) -> None:
    """Propose glossary entries from a domain's memory."""
    from senmon.workflows.suggest import checked_suffix, suggest_terms

    if output:
        checked_suffix(output)
    workspace = options.workspace_of(context)
    found = suggest_terms(workspace, domain, source=source, target=target, limit=limit, min_count=min_count)
    if output:
        found.write(output)
    if not found.entries:
        console.tell(f"No new terms stand out in the {found.pairs:,} pairs of {domain}. Try a lower --min-count.")
        return
    if output:
        console.tell(
            f"{output}: entries {len(found.entries):,}. Delete or correct what is wrong, then run: "
            f'senmon learn "{domain}" --glossary "{output}"'
        )
    if as_json:
        for entry in found.entries:
            console.print_json(asdict(entry))
    elif not output:
        print(f"{'Count':>6}  {'Consistency':>11}  Entry")
        for entry in found.entries:
            print(f"{entry.count:>6}  {entry.consistency:>11.0%}  {entry.source} → {entry.target}")
