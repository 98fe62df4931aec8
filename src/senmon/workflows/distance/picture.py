"""The report as a picture: a panel for each distance, and a bar for each corpus."""

import textwrap
from pathlib import Path

from senmon.errors import UsageError
from senmon.workflows import pictures
from senmon.workflows.distance.report import MEASURES, Report

_MOST_ROWS = 25  # the nearest; more would not be legible
_LONGEST_NAME = 32


def draw(report: Report, path: Path) -> None:
    """Write a PNG, SVG or PDF file, by the suffix."""
    rows, domain = report.rows()[:_MOST_ROWS], report.facts.domain
    if not rows:
        raise UsageError(f"There is nothing to draw: no text to compare {domain} with. Give --against FILE.")
    names = [name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}" for name, _ in rows]
    measures = [measure for measure in MEASURES if any(measure.of(comparison) for _, comparison in rows)]
    verdict = textwrap.fill(f"{report.verdict.summary} {report.verdict.reason}", 120)
    with pictures.figure(path, (11, 2.3 + 0.36 * len(rows)), [domain, *names, verdict]) as figure:
        figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.12)
        panels = figure.subplots(1, len(measures), sharey=True)
        for panel, measure in zip(panels, measures, strict=True):
            known = [(place, *both) for place, (_, each) in enumerate(rows) if (both := measure.of(each))]
            places, values, floors = zip(*known, strict=True)
            bars = panel.barh(places, values, 0.66, color=pictures.ACCENT)
            noise = panel.barh(places, floors, 0.3, color=pictures.MUTED)
            for place, value, floor in known:
                end = max(0, value, floor), place
                panel.annotate(format(value, measure.format), end, (4, 0), textcoords="offset points", va="center")
            panel.set_title(f"{measure.title}\n{measure.scale}", loc="left", fontsize=10)
            panel.set_xlim(0, 1.35 * max(*values, *floors, 0.01))
            panel.set_xticks([])
            panel.spines["bottom"].set_visible(False)
            panel.tick_params(length=0, pad=6)
        panels[0].set_yticks(range(len(rows)), names)
        panels[0].set_ylim(len(rows) - 0.4, -0.6)
        figure.suptitle(f"How far {domain} is from other text", weight="bold", fontsize=13)
        labels = ["Distance", "Noise floor: the domain's distance from itself"]
        figure.legend([bars, noise], labels, loc="outside lower center", ncols=2, frameon=False, title=verdict)
