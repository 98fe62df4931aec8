"""`senmon score`."""

from pathlib import Path
from typing import Annotated

import typer

from senmon.cli import console
from senmon.cli.options import Json


def score(
    hypotheses: Annotated[Path, typer.Argument(help="The translations, one a line.")],
    reference: Annotated[
        list[Path], typer.Option(metavar="FILE", help="The right translations, one a line. Repeat it for several.")
    ],
    target: Annotated[str, typer.Option("--to", metavar="LANGUAGE", help="Their language, such as de.")],
    as_json: Json = False,
) -> None:
    """Score translations with BLEU, chrF, TER and RIBES."""
    from senmon.metrics.scoring import NAMES
    from senmon.workflows.score import score_files

    scores = score_files(hypotheses, reference, target)
    if as_json:
        signatures = {name: each.signature for name, each in scores.items()}
        console.print_json({name: each.value for name, each in scores.items()} | {"signatures": signatures})
        return
    for name, each in scores.items():
        print(f"{NAMES[name]:<6}{each.value:6.2f}  {each.signature}")
