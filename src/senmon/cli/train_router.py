"""`senmon train router`."""

from typing import Annotated, Literal

import typer

from senmon.cli import console, options
from senmon.cli.route import Picture


def router(
    context: typer.Context,
    classifier: Annotated[
        Literal["auto", "lstm", "linear", "ensemble"],
        typer.Option(help="auto compares the other three on held-out sentences, and keeps the best."),
    ] = "auto",
    source: options.Source = None,
    _target: Annotated[str | None, typer.Option("--to", hidden=True)] = None,  # so scripts can share their options
    picture: Picture = None,
    as_json: options.Json = False,
) -> None:
    """Train an LSTM to tell the shared domains apart, for each source language. Routing works without it."""
    from senmon.errors import TrainingError, UsageError
    from senmon.workflows import pictures, route_report
    from senmon.workflows.training.router import languages_to_train, train_router

    workspace = options.workspace_of(context)
    languages = languages_to_train(workspace, source)
    if picture:
        pictures.check(picture)
        if len(languages) > 1:
            raise UsageError(f"A picture shows one language. Choose one of {', '.join(languages)} with --from.")
    failures = []
    for language in languages:
        try:
            trained = train_router(workspace, language, classifier, lambda text: console.tell(f"warning: {text}"))
        except TrainingError as error:
            failures.append(error)
            continue
        confusion = trained.results[trained.classifier].confusion
        if as_json:
            console.print_json(trained.to_json())
        else:
            compared = ", ".join(f"{name} {each.confusion.macro_f:.3f}" for name, each in trained.results.items())
            print(f"Macro F on {confusion.counts.sum():,} held-out {language} sentences: {compared}.")
            print(f"Kept: {trained.classifier}.\n\n{route_report.table(confusion)}")
        if picture:
            route_report.draw(confusion, picture)
    if len(failures) == len(languages):
        raise failures[0]
    for failure in failures:
        console.tell(f"warning: {failure}")
