"""`senmon distance`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from senmon.cli import console, options, translator_options

if TYPE_CHECKING:
    from senmon.workflows.distance.report import Report


def distance(
    context: typer.Context,
    domain: Annotated[str, typer.Argument(metavar="DOMAIN")],
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="DOMAIN|FILE", help="What to compare with.  [default: the other public domains]"),
    ] = None,
    source: options.Source = None,
    target: options.Target = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the distances, as PNG, SVG or PDF.")] = None,
    trial_pairs: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Pairs to try the engine on; 0 skips it.  [default: 300]")
    ] = None,
    model: translator_options.Model = None,
    threads: translator_options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Measure how special a domain is, and say whether adapting to it is worth it."""
    from senmon.workflows import pictures
    from senmon.workflows.distance.picture import draw
    from senmon.workflows.distance.report import TRIAL_PAIRS, measure_distance

    if plot:
        pictures.check(plot)
    report = measure_distance(
        options.workspace_of(context),
        domain,
        against=against or (),
        source=source,
        target=target,
        trial_pairs=TRIAL_PAIRS if trial_pairs is None else trial_pairs,
        model=model,
        threads=threads,
    )
    if report.facts.no_engine:
        console.tell(f"warning: the general engine could not be tried. {report.facts.no_engine}")
    if as_json:
        console.print_json(report.to_json())
    else:
        _print_distances(report)
        _print_findings(report)
    if plot:
        draw(report, plot)


def _print_distances(report: "Report") -> None:
    from rich.cells import cell_len, set_cell_size

    from senmon.workflows.distance.report import MEASURES

    if not (rows := report.rows()):
        return
    width = max(cell_len(name) for name, _ in rows)

    def row(name: str, words: str, cells: list[str]) -> None:
        print(f"{set_cell_size(name, width)}{words:>8}{''.join(f'{cell:>19}' for cell in cells)}".rstrip())

    print(f"Distance from {report.facts.domain}. In brackets is the noise floor: its distance from itself.\n")
    row("", "Words", [measure.title for measure in MEASURES])
    for name, comparison in rows:
        found = ((measure.of(comparison), measure.format) for measure in MEASURES)
        cells = [f"{both[0]:{shape}} ({both[1]:{shape}})" if both else "" for both, shape in found]
        row(name, f"{comparison.words:,}", cells)
    print()


def _print_findings(report: "Report") -> None:
    from senmon.workflows.distance.verdict import SPECIALISED

    facts, verdict = report.facts, report.verdict
    findings = {
        "Pairs": f"{facts.pairs:,} from {facts.source} to {facts.target}" if facts.pairs else "none",
        "Repetition": f"{report.repetition:.0%} of three-word phrases recur",
    }
    if facts.general:
        findings["Special wording"] = f"{facts.general.excess:.2f} of 1; general text stays below {SPECIALISED}"
    if trial := facts.trial:
        gain = trial.memory_gain
        findings |= {
            "General engine": f"{trial.bleu:.1f} BLEU on {trial.pairs} held-out pairs",
            "With the memory": f"{gain.value:+.1f} BLEU (95% interval {gain.low:+.1f} to {gain.high:+.1f})",
            "Close matches": f"for {trial.covered:.0%} of those pairs",
        }
    for label, finding in findings.items():
        print(f"{label:<18}{finding}")
    print(f"\n{textwrap.fill(f'{verdict.summary} {verdict.reason}', 100)}\nNext: {verdict.command}")
