"""How well texts with known domains were routed: a table and a picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from senmon.errors import InputError
from senmon.routing.quality import NONE, Confusion
from senmon.workflows import pictures
from senmon.workflows.route import Answer

_MOST_NUMBERED = 25  # domains; beyond this, the cells are too small for their counts


@dataclass(frozen=True, slots=True)
class Report:
    confusion: Confusion  # an abstention is the answer none
    likeliest_macro_f: float | None  # of the likeliest domain, on the texts that belong to one
    unknown: list[str]  # labels that name no routable domain; for their texts, none is right

    @classmethod
    def of(cls, answers: Iterable[Answer], name: str) -> Self:
        routes = [(answer.label, answer.route) for answer in answers if answer.label]
        if not routes:
            raise InputError(
                f'{name} has no labels. A report needs .jsonl records, such as {{"source": "…", "domain": "pumps"}}.'
            )
        known = {domain.casefold(): domain for _, route in routes for domain in route.scores}
        gold = [label if label in route.scores else known.get(label.casefold()) for label, route in routes]
        likeliest = [next(iter(route.scores), None) for _, route in routes]
        return cls(
            Confusion.of(gold, [route.domain for _, route in routes]),
            Confusion.of(list(filter(None, gold)), list(compress(likeliest, gold))).macro_f if any(gold) else None,
            sorted({label for label, _ in routes if label.casefold() not in (*known, NONE)}),
        )

    def to_json(self) -> dict[str, Any]:
        return self.confusion.to_json() | {"likeliest_macro_f": self.likeliest_macro_f}

    def __str__(self) -> str:
        if self.likeliest_macro_f is None:
            return table(self.confusion)
        return (
            f"{table(self.confusion)}\nHad it always named the likeliest domain: macro F {self.likeliest_macro_f:.3f}"
        )


def table(confusion: Confusion) -> str:
    width = max(map(len, (*confusion.labels, "Accuracy")))
    return "\n".join(
        [
            f"{'Domain':{width}}  Precision  Recall      F   Texts",
            *(
                f"{label:{width}}  {each.precision:9.3f}  {each.recall:6.3f}  {each.f:5.3f}  {each.texts:6,}"
                for label, each in confusion.qualities.items()
            ),
            f"{'Macro F':{width}}  {confusion.macro_f:24.3f}",
            f"{'Accuracy':{width}}  {confusion.accuracy:24.3f}",
        ]
    )


def draw(confusion: Confusion, path: Path) -> None:
    """Each row is shaded by its shares, so that a small domain's mistakes show as well as a large one's."""
    labels, real = confusion.labels, confusion.counts.any(1)
    counts = confusion.counts[real]
    shares = counts / counts.sum(1, keepdims=True)
    side = min(3.0 + 0.55 * len(labels), 24)
    with pictures.figure(path, (side + 1.5, side), names=labels) as figure:
        axes = figure.subplots()
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(counts)), list(confusion.qualities))
        axes.set(xlabel="Routed to", ylabel="Right domain", title=f"Macro F {confusion.macro_f:.3f}")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        for row, column in np.argwhere(counts) if len(labels) <= _MOST_NUMBERED else ():
            colour = "white" if shares[row, column] > 0.55 else pictures.INK
            axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=colour)
        figure.colorbar(image, shrink=0.7, format="{x:.0%}", label="Share of the row")
