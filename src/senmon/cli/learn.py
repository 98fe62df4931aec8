"""`senmon learn`"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from senmon.cli import console, options
from senmon.cli.conflicts import tell_conflicts

if TYPE_CHECKING:
    from senmon.workspace.learning import Summary

_SHOWN_SKIPS = 20


def learn(
    context: typer.Context,
    domain: Annotated[str, typer.Argument(metavar="DOMAIN", help="A new or existing domain, such as pumps.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...", help="TMX, XLIFF, PO, XLSX, CSV, TSV or JSONL, or sentences in a .txt file."
        ),
    ] = None,
    glossary: Annotated[
        list[Path] | None,
        typer.Option("--glossary", metavar="FILE", help="Terms in TBX, MultiTerm XML, XLSX, CSV, TSV or OmegaT text."),
    ] = None,
    aligned: Annotated[
        tuple[Path, Path] | None,
        typer.Option("--aligned", metavar="SOURCE TARGET", help="Two files that translate each other line by line."),
    ] = None,
    source: options.Source = None,
    target: options.Target = None,
    private: Annotated[bool, typer.Option("--private", help="From now on, use it only when it is named.")] = False,
    as_json: options.Json = False,
) -> None:
    """Add pairs, terms or example sentences to a domain."""
    summary = options.workspace_of(context).learn(
        domain, files or (), glossary=glossary, aligned=aligned, source=source, target=target, private=private
    )
    if summary.created:
        console.tell(f"Created a workspace in {summary.created}")
    for name in summary.misaligned:
        console.tell(
            f"warning: {name} looks misaligned: its targets' lengths do not follow its sources'. "
            f"Check it, and remove it with `senmon forget {summary.domain} --origin {name}` if so."
        )
    for label in summary.withdrawn:
        console.tell(f"Erased the adaptation of {label}, which was trained on {summary.domain} too. Adapt again.")
    tell_conflicts(summary.conflicts, "--json")
    if as_json:
        console.print_json(summary.to_json())
    elif not files and not glossary and not aligned:
        print(f"{summary.domain} is private.")
    else:
        _describe(summary)


def counted(counts: Mapping[str, int]) -> str:
    """Such as "2,000 pairs, 1 term"."""
    return ", ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in counts.items() if count) or "nothing"


def _describe(summary: "Summary") -> None:
    for skip in summary.skipped[:_SHOWN_SKIPS]:
        console.tell(f"skipped {skip.place}: {skip.reason}")
    skipped = summary.skip_reasons.total()
    if skipped > _SHOWN_SKIPS:
        reasons = "; ".join(f"{count:,}: {reason}" for reason, count in summary.skip_reasons.most_common(5))
        console.tell(f"skipped {skipped - _SHOWN_SKIPS:,} more, which --json lists. In all, {reasons}")
    languages = ", ".join(" → ".join(filter(None, pair)) for pair in summary.languages)
    print(
        f"{summary.domain}{f' ({languages})' if languages else ''}: added {counted(summary.added)}; "
        f"{summary.already_there.total():,} already there; {skipped:,} skipped."
    )
    if summary.restored:
        print(f"{summary.restored:,} that a correction had replaced now apply again.")
    if summary.superseded:
        print(f"{summary.superseded:,} stay replaced by a correction; `senmon forget --origin` can remove that.")
