"""The command line. Commands import their work late, so that `--help` answers at once."""

import gc
import io
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from senmon import progress
from senmon.cli import (
    adapt,
    console,
    distance,
    domains,
    engines,
    evaluate,
    learn,
    models,
    route,
    score,
    search,
    terms,
    train,
    train_router,
    translate,
)
from senmon.errors import SenmonError, UsageError, describe

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def _start(
    context: typer.Context,
    workspace: Annotated[
        Path | None, typer.Option("--workspace", "-w", metavar="DIR", help="The folder that holds your domains.")
    ] = None,
) -> None:
    """Machine translation that learns your domains."""
    context.obj = workspace


app.command()(translate.translate)
app.command()(learn.learn)
app.command()(domains.domains)
app.command()(domains.export)
app.command()(domains.forget)
app.command()(adapt.adapt)
app.command()(route.route)
app.command()(search.search)
app.command()(evaluate.evaluate)
app.command()(score.score)
app.command()(distance.distance)
app.add_typer(terms.app, name="terms")
train.app.command()(train_router.router)
app.add_typer(train.app, name="train")
app.add_typer(engines.app, name="engines")
app.add_typer(models.app, name="models")


def main() -> None:
    gc.set_threshold(100_000)  # by default, a fifth of the time to load a large glossary goes on looking for cycles
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that unfinished files are removed
    try:
        with progress.shown_on(console.progress_bar):
            app(prog_name="senmon")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it flushes at exit
        sys.exit(1)
    except (SenmonError, OSError) as error:
        console.tell(f"error: {describe(error)}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
