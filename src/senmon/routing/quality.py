"""Precision, recall and F for each domain, from a confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

NONE = "none"  # no domain can have this name


class Quality(NamedTuple):
    precision: float
    recall: float
    f: float
    texts: int


@dataclass(frozen=True, slots=True)
class Confusion:
    labels: tuple[str, ...]
    counts: NDArray[np.int64]  # [gold, predicted]

    @classmethod
    def of(cls, gold: Sequence[str | None], predicted: Sequence[str | None]) -> Self:
        names = {*gold, *predicted}
        labels = (*sorted(filter(None, names)), *([NONE] if None in names else []))
        rows = {label: row for row, label in enumerate(labels)}
        counts = np.zeros((len(labels), len(labels)), np.int64)
        for right, guess in zip(gold, predicted, strict=True):
            counts[rows[right or NONE], rows[guess or NONE]] += 1
        return cls(labels, counts)

    @property
    def qualities(self) -> dict[str, Quality]:
        """Of each label that some text really has."""
        hits, real, guessed = self.counts.diagonal().tolist(), self.counts.sum(1).tolist(), self.counts.sum(0).tolist()
        return {
            label: Quality(hit / max(1, guesses), hit / texts, 2 * hit / (texts + guesses), texts)
            for label, hit, texts, guesses in zip(self.labels, hits, real, guessed, strict=True)
            if texts
        }

    @property
    def macro_f(self) -> float:
        return float(np.mean([quality.f for quality in self.qualities.values()]))

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    def to_json(self) -> dict[str, Any]:
        return {
            "domains": {label: quality._asdict() for label, quality in self.qualities.items()},
            "macro_f": self.macro_f,
            "accuracy": self.accuracy,
            "labels": self.labels,
            "confusion": self.counts.tolist(),
        }
