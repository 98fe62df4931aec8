"""`senmon evaluate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from senmon.cli import console
from senmon.cli import translator_options as options
from senmon.cli.options import Json, Source, Target, workspace_of

if TYPE_CHECKING:
    from senmon.workflows.evaluate import Evaluation


def evaluate(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="Test pairs or records. Without it, pairs are held out of the memory."),
    ] = None,
    source: Source = None,
    target: Target = None,
    domain: options.Domain = "auto",
    glossary: options.Glossary = None,
    model: options.Model = None,
    engine: options.Engine = None,
    beam: options.Beam = None,
    threads: options.Threads = None,
    runtime: options.Runtime = "auto",
    as_json: Json = False,
) -> None:
    """Measure quality, term use and speed against the general engine."""
    from senmon.pipeline.translator import Translator
    from senmon.workflows import evaluate as workflow

    workspace = workspace_of(context)
    beam = beam or options.DEFAULT_BEAM
    translator = partial(Translator, workspace, model=model, beam=beam, threads=threads, runtime=runtime)
    evaluation = workflow.evaluate(workspace, file, translator, source, target, domain, glossary or (), engine)
    for notice in evaluation.notices:
        console.tell(f"warning: {file or 'the memory'}: [{notice.code}] {notice.message}")
    if as_json:
        console.print_json(evaluation.to_json())
    else:
        _print_table(evaluation)


def _print_table(evaluation: "Evaluation") -> None:
    from senmon.metrics import scoring, wat

    names = scoring.NAMES | wat.NAMES

    def row(label: str, general: object, ours: object, rest: str = "") -> None:
        print(f"{label:<24}{general:>10}{ours:>11}{rest}")

    general, ours = evaluation.general, evaluation.system
    origin = ", held out of the memory" if evaluation.held_out else ""
    print(f"{evaluation.segments} segments from {evaluation.source} to {evaluation.target}{origin}\n")
    row("", "General", "Workspace", f"{'Change':>9}{'95% interval':>20}{'p':>8}")
    for name, change in evaluation.differences.items():
        label = names[name] + " (lower is better)" * (name == "ter")
        interval = f"{change.low:+.2f} to {change.high:+.2f}"
        significance = f"{change.value:+9.2f}{interval:>20}{change.p_value:8.3f}"
        row(label, f"{general.scores[name].value:.2f}", f"{ours.scores[name].value:.2f}", significance)
    if evaluation.terms:
        row(f"Terms met, of {evaluation.terms}", general.terms_met, ours.terms_met)
    row("Segments with warnings", general.segments_with_warnings, ours.segments_with_warnings)
    for code in sorted(general.warnings | ours.warnings):
        row(f"  {code}", general.warnings.get(code, 0), ours.warnings.get(code, 0))
    row("Segments a second", f"{general.segments_per_second:.1f}", f"{ours.segments_per_second:.1f}")
    if evaluation.routing_accuracy is not None:
        row("Routed rightly", "", f"{evaluation.routing_accuracy:.1f}%")
    print()
    for label, results in ("General", general), ("Workspace", ours):
        print(f"{label:<11}{', '.join(results.engines) or 'needed no engine'}")
    for name, label in scoring.NAMES.items():
        print(f"{label:<11}{ours.scores[name].signature}")
