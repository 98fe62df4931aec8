"""`senmon train`: engines and other models that are built from the workspace's data."""

import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from senmon import progress
from senmon.cli import console, options

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Build a model from the workspace's data.")


def _size(name: str, meaning: str) -> Any:
    return typer.Option(name, metavar="N", help=f"{meaning} By default it follows the corpus and the time.")


@app.command()
def neural(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="What --engine will call it.")],
    source: options.Source = None,
    target: options.Target = None,
    domain: Annotated[
        str | None, typer.Option("--for", metavar="DOMAIN", help="Favour this domain, which may be private.")
    ] = None,
    dev: Annotated[
        Path | None, typer.Option("--dev", metavar="FILE", help="Pairs to judge it by; else some are held out.")
    ] = None,
    minutes: Annotated[float, typer.Option("--minutes", metavar="N", help="The time that it may take.")] = 30,
    terms: Annotated[
        Literal["leca", "append", "replace"] | None, typer.Option("--terms", help="Teach it to expect terms.")
    ] = None,
    width: Annotated[int | None, _size("--width", "The model's width, a multiple of 64.")] = None,
    encoder_layers: Annotated[int | None, _size("--encoder-layers", "The depth of the encoder.")] = None,
    decoder_layers: Annotated[int | None, _size("--decoder-layers", "The depth of the decoder.")] = None,
    pieces: Annotated[int | None, _size("--pieces", "The vocabulary's size beside single characters.")] = None,
    as_json: options.Json = False,
) -> None:
    """Train a Marian model from scratch on the shared domains' memories.

    If it is interrupted, the same command goes on where it stopped.
    """
    from senmon.engines.neural.training.processes import is_first
    from senmon.workflows.training.neural import train_neural

    with progress.shown_on(console.progress_lines if is_first() else lambda *_: nullcontext(lambda amount: None)):
        engine = train_neural(
            options.workspace_of(context),
            name,
            source=source,
            target=target,
            domain=domain,
            dev=dev,
            minutes=minutes,
            terms=terms,
            width=width,
            encoder_layers=encoder_layers,
            decoder_layers=decoder_layers,
            pieces=pieces,
            warn=lambda message: console.tell(f"warning: {message}"),
        )
    if engine and as_json:
        console.print_json(engine.to_json())
    elif engine:
        report = engine.report
        print(
            f"Trained {engine.name} ({engine.source} → {engine.target}) on {report['pairs']:,} pairs of "
            f"{', '.join(engine.domains)}: {report['passes']:.1f} passes in {report['seconds'] / 60:.1f} minutes"
            f"{', resumed' if report['resumed'] else ''}.\n"
            f"On {report['dev_pairs']:,} dev pairs: BLEU {report['bleu']:.2f}, chrF {report['chrf']:.2f}.\n"
            f"Use it with: senmon translate --engine {engine.name}"
            + (f" --domain {shlex.quote(','.join(engine.private))}" if engine.private else "")
        )
