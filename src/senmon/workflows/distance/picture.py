"""The report as a picture: a panel for each distance, and a bar for each corpus."""

import textwrap
from pathlib import Path

from senmon.workflows import pictures
from senmon.workflows.distance.report import MEASURES, Report

_MOST_ROWS = 25  # the nearest; more would not be legible
_LONGEST_NAME = 32


def draw(report: Report, path: Path) -> None:
    """Write a PNG, SVG or PDF file, by the suffix."""
    rows, facts = report.rows()[:_MOST_ROWS], report.facts
    names = [name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}" for name, _ in rows]
    with pictures.figure(path, (11, 2.5 + 0.36 * len(rows)), [facts.domain, *names, report.verdict.reason]) as figure:
        panels = figure.subplots(1, len(MEASURES), sharey=True)
        for panel, measure in zip(panels, MEASURES, strict=True):
            known = [(place, *both) for place, (_, each) in enumerate(rows) if (both := measure.of(each))]
            places, values, floors = ([row[column] for row in known] for column in range(3))
            bars = panel.barh(places, values, 0.66, color=pictures.ACCENT)
            noise = panel.barh(places, [max(0, floor) for floor in floors], 0.3, color=pictures.MUTED)
            for place, value, floor in known:
                end = max(0, value, floor), place
                panel.annotate(format(value, measure.format), end, (4, 0), textcoords="offset points", va="center")
            panel.set_title(f"{measure.title}\n{measure.scale}", loc="left", fontsize=10)
            panel.set_xlim(0, 1.3 * max([*values, *floors, 0.01]))
            panel.set_xticks([])
            panel.spines["bottom"].set_visible(False)
            panel.tick_params(length=0, pad=6)
        panels[0].set_yticks(range(len(rows)), names)
        panels[0].set_ylim(len(rows) - 0.4, -0.6)
        figure.suptitle(f"How far {facts.domain} is from other {facts.source} text", weight="bold", fontsize=13)
        labels = ["Distance", f"Noise floor: two halves of {facts.domain}"]
        verdict = textwrap.fill(f"{report.verdict.summary} {report.verdict.reason}", 130)
        figure.legend([bars, noise], labels, loc="outside lower center", ncols=2, frameon=False, title=verdict)
