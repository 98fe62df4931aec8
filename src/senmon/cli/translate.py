"""`senmon translate`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from senmon.cli import translator_options as options
from senmon.cli.options import Json, Source, Target, workspace_of
from senmon.errors import UsageError


def translate(
    context: typer.Context,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE", help="Documents, folders, or .jsonl records.")
    ] = None,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Translate this text.")] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="PATH", help="The file or folder to write.")
    ] = None,
    source: Source = None,
    target: Target = None,
    domain: options.Domain = "auto",
    glossary: options.Glossary = None,
    model: options.Model = None,
    engine: options.Engine = None,
    beam: options.Beam = None,
    n_best: Annotated[int, typer.Option(metavar="N", min=1, help="Give up to N translations, the best first.")] = 1,
    threads: options.Threads = None,
    runtime: options.Runtime = "auto",
    allocation: options.Allocation = "vdba",
    term_method: options.TermMethod = "auto",
    adapt_seconds: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="First train up to N seconds on pairs like each document.")
    ] = None,
    consistent: Annotated[
        bool, typer.Option("--consistent", help="Translate recurring terms one way throughout each document.")
    ] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Translate only what is new or changed, and keep edits to the output.")
    ] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a review report: .html or .json.")] = None,
    as_json: Json = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with status 3 if there was a warning.")] = False,
) -> None:
    """Translate files, a text, or each line of standard input."""
    if files and text is not None:
        raise UsageError("Give either files or --text, not both.")

    from senmon.cli.translation_run import RECORDS, Run
    from senmon.pipeline.translator import Translator

    kind: Callable[..., Translator] = Translator
    if adapt_seconds:
        if not files or files == [Path("-")] or any(path.name.lower().endswith(RECORDS) for path in files):
            raise UsageError("--adapt-seconds adapts to a document, but lines and records stand alone. Name a file.")
        from senmon.workflows.adaptation.documents import AdaptingTranslator

        kind = partial(AdaptingTranslator, budget=adapt_seconds)
    translator_for = partial(
        kind,
        workspace_of(context),
        model=model,
        engine=engine,
        domain=domain,
        glossary=glossary or (),
        beam=beam or max(options.DEFAULT_BEAM, n_best),
        n_best=n_best,
        threads=threads,
        runtime=runtime,
        consistent=consistent,
        allocation=allocation,
        term_method=term_method,
    )
    run = Run(translator_for, source, target, None if output == "-" else output, report, glossary, as_json, update)
    run.translate([path for path in files or () if files != [Path("-")]], text)
    raise typer.Exit(1 if run.failures else 3 if strict and run.warnings else 0)
