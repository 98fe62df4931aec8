"""`senmon route`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from senmon.cli import console, options, translator_options

if TYPE_CHECKING:
    from senmon.workflows.route import Answer

Picture = Annotated[
    Path | None, typer.Option("--picture", metavar="FILE", help="Draw the confusion matrix, as .png, .svg or .pdf.")
]


def route(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Lines of text, or .jsonl records. Default: standard input.")
    ] = None,
    source: options.Source = None,
    target: options.Target = None,
    model: translator_options.Model = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the words and other things that decided.")] = False,
    report: Annotated[
        bool, typer.Option("--report", help="Compare with the records' domains: precision, recall and F.")
    ] = False,
    picture: Picture = None,
    as_json: options.Json = False,
) -> None:
    """Print the predicted domain of each line, and the confidence in it.

    --to and --model matter only where a draft translation is needed, for domains taught in another language.
    """
    from senmon.errors import UsageError
    from senmon.text.languages import normalise
    from senmon.workflows import pictures, route_report
    from senmon.workflows.route import Desk, read_questions

    if (report or picture) and (explain or not file):
        raise UsageError("A report takes a .jsonl file of records with their domains, and no --explain.")
    if picture:
        pictures.check(picture)
    source, target = (code and normalise(code) for code in (source, target))
    desk = Desk(options.workspace_of(context), source, target, model, lambda text: console.tell(f"warning: {text}"))
    answers = (answer for batch in read_questions(file, desk.languages) for answer in desk.answer(batch, explain))
    if not report and not picture:
        for answer in answers:
            console.print_json(answer.to_json()) if as_json else print(_line(answer))
            sys.stdout.flush()  # a program may be waiting for this answer before it sends the next line
        return
    scored = route_report.Report.of(answers, str(file))
    if scored.unknown:
        console.tell(f"warning: Nothing is routed to {', '.join(scored.unknown)}, so none is right for those records.")
    console.print_json(scored.to_json()) if as_json else print(scored)
    if picture:
        route_report.draw(scored.confusion, picture)


def _line(answer: "Answer") -> str:
    route, reasons = answer.route, answer.explanation
    fields = [route.domain or "none", f"{route.confidence:.2f}"]
    if reasons and route.scores:
        others = {"context": reasons.context} | reasons.signals
        effects = [*reasons.words.items(), *((f"[{name}]", effect) for name, effect in others.items() if effect)]
        listed = ", ".join(f"{name} {effect:+.1f}" for name, effect in effects) or "no telling word"
        fields += [f"{next(iter(route.scores))}: {listed}", *([f"draft: {answer.draft}"] if answer.draft else [])]
    return "\t".join(" ".join(field.split()) for field in fields)
