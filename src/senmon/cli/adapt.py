"""`senmon adapt`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import senmon
from senmon import progress
from senmon.cli import console, options, translator_options
from senmon.errors import UsageError

if TYPE_CHECKING:
    from senmon.workflows.adaptation.gate import Verdict
    from senmon.workflows.adaptation.report import Report

_ROWS = {"terms": "{}, with terms", "domain": "{}", "general": "General text", "forced": "General text, as {}"}


def _list_methods(is_asked: bool) -> None:
    if is_asked:
        from senmon.workflows.adaptation.methods import METHODS

        for method in METHODS.values():
            print(f"{method.usage}\n    {method.summary}")
        raise typer.Exit


def adapt(
    context: typer.Context,
    domain: Annotated[str, typer.Argument(metavar="DOMAIN", help="A domain, or common for all that are not private.")],
    source: options.Source = None,
    target: options.Target = None,
    method: Annotated[
        str | None, typer.Option(metavar="M,…", help="How to train; see --list-methods.  [default: lora,averaging]")
    ] = None,
    minutes: Annotated[float, typer.Option(metavar="N", help="For the whole command, evaluation included.")] = 10,
    model: translator_options.Model = None,
    engine: translator_options.Engine = None,
    dev: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Pairs to judge by. Without it, some of the domain's.")
    ] = None,
    general: Annotated[Path | None, typer.Option(metavar="FILE", help="General pairs that must not suffer.")] = None,
    rollback: Annotated[bool, typer.Option("--rollback", help="Erase the newest adaptation.")] = False,
    list_methods: Annotated[
        bool, typer.Option("--list-methods", callback=_list_methods, is_eager=True, help="List them, and exit.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train the model for a domain, and keep the result only if it is better."""
    workspace = options.workspace_of(context)
    if rollback:
        if method or dev or general:
            raise UsageError("--rollback trains nothing, so it takes no --method, --dev or --general.")
        erased, newest = senmon.roll_back(workspace, domain, source=source, target=target, model=model, engine=engine)
        if as_json:
            console.print_json({"domain": domain, "erased": erased.summary(), "active": newest and newest.summary()})
        else:
            now = f"That of {newest.date[:10]} by {newest.method} applies again." if newest else "It has none now."
            print(f"Rolled back the adaptation of {erased.label}. {now}")
        return
    from senmon.engines.neural.training.processes import is_first

    with progress.shown_on(console.progress_lines if is_first() else lambda *_: nullcontext(lambda amount: None)):
        report = senmon.adapt(
            workspace,
            domain,
            source=source,
            target=target,
            method=method,
            minutes=minutes,
            model=model,
            engine=engine,
            dev=dev,
            general=general,
        )
    if not report.verdict:  # another process of the launch reports
        return
    for note in report.notes:
        console.tell(f"note: {note}")
    if as_json:
        console.print_json(report.to_json())
    else:
        _print_report(report, report.verdict)


def _print_report(report: "Report", verdict: "Verdict") -> None:
    record, losses = verdict.training, verdict.training.dev_losses
    print(f"{report.domain} ({report.source} → {report.target}): {verdict.method}, on {report.model}")
    verb = "Resumed, and trained" if report.resumed else "Trained"
    print(
        f"{verb} for {record.seconds:.0f} s: {record.steps:,} steps, "
        f"{record.passes:.1f} passes{f' over {report.pairs:,} pairs' * bool(report.pairs)}."
        + (f" The dev loss went from {losses[0]:.2f} to {record.dev_loss:.2f}." if losses else "")
    )
    labels = {suite: _ROWS[suite].format(report.domain) for suite in verdict.suites}
    width = max(map(len, labels.values()))
    print(f"\n{'':{width}}{'Segments':>10}{'':6}{'Before':>8}{'After':>8}{'Change':>8}{'95% interval':>19}")
    for suite, comparison in verdict.suites.items():
        start = f"{labels[suite]:{width}}{comparison.segments:>10}"
        for metric, change in ("BLEU", comparison.bleu), ("chrF", comparison.chrf):
            interval = f"{change.difference.low:+.2f} to {change.difference.high:+.2f}"
            print(
                f"{start}{metric:>6}{change.before:8.2f}{change.after:8.2f}{change.difference.value:+8.2f}{interval:>19}"
            )
            start = " " * len(start)
    print(f"\nThe domain's pairs: {report.dev}.")
    if report.general:
        routed = next((each for suite, each in verdict.suites.items() if suite == "general"), None)
        reach = f"{routed.adapted} of them reach the adaptation" if routed else "a private domain is never routed to"
        print(f"General text: {report.general}; {reach}.")
    for other in report.candidates:
        if other is not verdict:
            score = next(iter(other.suites.values())).bleu.after
            print(f"Also tried: {other.method}, with {score:.2f} BLEU{'; refused' * bool(other.refusal)}.")
    if verdict.refusal:
        print(f"Not activated, and nothing has changed: {verdict.refusal}.")
    else:
        print(f"Activated. `senmon adapt {report.domain} --rollback` undoes it.")
