"""Results go to standard output; progress, warnings and errors go to standard error."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from senmon.progress import Advance

_LOG_SECONDS = 10


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False))


@contextmanager
def progress_bar(description: str, total: int | None) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    # Results that share the terminal are printed above the bar; results in a pipe must stay in the pipe.
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda amount: bar.advance(task, amount)


@contextmanager
def progress_lines(description: str, total: int | None) -> Iterator[Advance]:
    """For commands that take minutes, whose log should show that they are alive."""
    done, told = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, told
        done += amount
        if total and time.monotonic() - told >= _LOG_SECONDS:
            tell(f"{description}: {done / total:.0%}")
            told = time.monotonic()

    with progress_bar(description, total) if sys.stderr.isatty() else nullcontext(advance) as shown:
        yield shown
