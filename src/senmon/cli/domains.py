"""`senmon domains`, `export` and `forget`: what a workspace holds, and getting it out again."""

from pathlib import Path
from typing import Annotated

import typer

from senmon.cli import console, options
from senmon.cli.learn import counted

Name = Annotated[str, typer.Argument(metavar="DOMAIN")]

_HOW_TO_EXPORT = {
    "pair": "Export them to .tmx or .tsv.",
    "term": "Export them to .tbx, or add --glossary.",
    "example": "Export them to .jsonl.",
}


def domains(context: typer.Context, as_json: options.Json = False) -> None:
    """List the domains and what they hold."""
    from senmon.workspace.store import COMMON, Domain

    workspace = options.workspace_of(context)
    _ = workspace.config  # a broken senmon.toml shows here first
    found = workspace.domains()
    if not found:
        console.tell(f"There are no domains in {workspace.path}. Add one with `senmon learn`.")
    if found and all(domain.name != COMMON for domain in found) and workspace.adaptations.of(COMMON):
        found.append(Domain(COMMON, False, {}, {}, {}, []))
    for domain in found:
        stack = workspace.adaptations.of(domain.name)
        active = list({(each.source, each.target, each.fingerprint): each for each in reversed(stack)}.values())
        counts = {
            pair: {"pair": domain.pairs.get(pair, 0), "term": domain.terms.get(pair, 0)}
            for pair in sorted({*domain.pairs, *domain.terms})
        }
        if as_json:
            languages = [{"source": pair[0], "target": pair[1], "entries": count} for pair, count in counts.items()]
            fields = {"languages": languages, "examples": domain.examples, "origins": domain.origins}
            adapted = [each.summary() for each in active]
            console.print_json({"name": domain.name, "private": domain.private, **fields, "adapted": adapted})
            continue
        print(f"{domain.name}{' (private)' if domain.private else ''}")
        for pair, entries in counts.items():
            print(f"  {' → '.join(pair)}: {counted(entries)}")
        for language, count in domain.examples.items():
            print(f"  {language}: {counted({'example': count})}")
        for each in active:
            print(f"  {each.source} → {each.target}: adapted on {each.date[:10]} by {each.method}, on {each.base}")
        if domain.origins or not active:
            print(f"  from {', '.join(domain.origins)}" if domain.origins else "  empty")


def export(
    context: typer.Context,
    domain: Name,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .tmx, .tbx, .tsv, .csv, .xlsx or .jsonl file.")
    ],
    glossary: Annotated[bool, typer.Option("--glossary", help="Write the terms, and not the pairs.")] = False,
    source: options.Source = None,
    target: options.Target = None,
) -> None:
    """Write a domain to a file."""
    result = options.workspace_of(context).export(domain, output, glossary=glossary, source=source, target=target)
    print(f"Wrote {counted(result.written)} to {output}")
    for kind, count in result.left_out.items():
        console.tell(f"Not in this file: {counted({kind: count})}. {_HOW_TO_EXPORT[kind]}")
    if result.superseded_terms:
        console.tell(f"Not in this file: {counted({'term': result.superseded_terms})} that a later glossary replaced.")


def forget(
    context: typer.Context,
    domain: Name,
    origin: Annotated[
        Path | None, typer.Option("--origin", metavar="FILE", help="Remove only what this file gave the domain.")
    ] = None,
) -> None:
    """Erase a domain, and everything derived from it."""
    erased: list[str] = []
    removed = options.workspace_of(context).forget(domain, origin, erased=erased)
    print(f"Forgot {origin or 'all'} of {domain}: {removed:,} {'entry' if removed == 1 else 'entries'}.")
    for model in erased:
        print(f"Erased {model}, which was trained on them.")
