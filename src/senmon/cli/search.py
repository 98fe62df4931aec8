"""`senmon search`."""

from typing import Annotated

import typer

from senmon.cli import console, options


def search(
    context: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A word, phrase or sentence, in either language.")],
    source: options.Source = None,
    target: options.Target = None,
    domain: Annotated[
        str, typer.Option(metavar="NAME[,NAME...]", help="Search these only. Private domains must be named.")
    ] = "auto",
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Show at most this many pairs.")] = 10,
    as_json: options.Json = False,
) -> None:
    """Find stored pairs that hold a phrase, or resemble a sentence."""
    from senmon.exchange.reading import languages_of
    from senmon.workflows.search import search_memory

    domains = [] if domain == "auto" else [name.strip() for name in domain.split(",")]
    matches = search_memory(options.workspace_of(context), text, languages_of(source, target), domains, limit)
    if not matches:
        console.tell("No pair holds or resembles that.")
    for match in matches:
        pair = match.pair
        if as_json:
            texts = {"source": str(pair.source), "target": str(pair.target), "score": round(match.score, 1)}
            languages = {"from": pair.source_language, "to": pair.target_language}
            console.print_json({**texts, "domain": match.domain, "origin": pair.origin, **languages})
        else:
            print(f"{int(match.score):3}  {match.domain}  {pair.origin}")
            for side in pair.source, pair.target:
                print("    ", *str(side).split())
