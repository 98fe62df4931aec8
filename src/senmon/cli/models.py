"""`senmon models`: the catalogue, and copies for machines with no network."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from senmon.cli import console
from senmon.cli.options import Json, Source, Target
from senmon.errors import LanguageError, UsageError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="List pretrained models, or copy one to a folder.")


@app.command("list")
def list_models(source: Source = None, target: Target = None, as_json: Json = False) -> None:
    """Show the listed models for each language pair, the default first."""
    from senmon.engines.neural import catalogue, hub
    from senmon.text.languages import normalise

    offers = catalogue.offers(source and normalise(source), target and normalise(target))
    if not offers:
        raise LanguageError(
            f"No listed model translates {f'from {source}' if source else f'into {target}'}. "
            "`senmon models list` shows them all, and `senmon translate --model NAME_OR_DIR` takes one of your own."
        )
    cached = {model: hub.cached(model) is not None for model in {offer.model for offer in offers}}
    if as_json:
        for offer in offers:
            console.print_json(asdict(offer) | {"cached": cached[offer.model]})
        return
    rows = [("From", "To", "Model", "Licence", "Default", "Cached")]
    for offer in offers:
        flags = ["yes" if flag else "no" for flag in (offer.default, cached[offer.model])]
        rows.append((offer.source, offer.target, offer.model, offer.licence, flags[0], flags[1]))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


@app.command()
def fetch(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A hub name; else the pair's default.")] = None,
    source: Source = None,
    target: Target = None,
) -> None:
    """Copy a model into a folder that --model accepts on any machine.

    A pair that goes through English needs two models, and each gets a subfolder.
    """
    from senmon.engines.neural import catalogue, hub
    from senmon.text.languages import normalise

    if source and target:
        pair = normalise(source), normalise(target)
        names = [leg.model for leg in ([catalogue.leg_for(name, *pair)] if name else catalogue.plan(*pair))]
    elif name:
        names = [name]
    else:
        raise UsageError("Name a model, or give both --from and --to. `senmon models list` shows the choices.")
    for model in names:
        folder = output if len(names) == 1 else output / model.rpartition("/")[2]
        hub.fetch(model, folder)
        print(f"{model} is in {folder}")
