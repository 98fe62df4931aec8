"""Making a classifier's probabilities mean what they say, on texts that it was not trained on."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Numbers = NDArray[np.float64]

_PARTS, _BLOCKS = 8, 5  # one part of each block is held out
_SCALES = np.geomspace(0.25, 4, 57)
_USUAL_SCALE, _SPREAD = 1.2, 0.2  # the prior, which decides when few texts are held out


def held_out(items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """Seven eighths, and the rest. Neighbours often share a dialogue or a page, so whole stretches are set aside."""
    parts = min(_PARTS * _BLOCKS, len(items) - len(items) % _PARTS)
    kept: list[Item] = []
    aside: list[Item] = []
    for place, item in enumerate(items):
        (aside if place * parts // len(items) % _PARTS == _PARTS - 1 else kept).append(item)
    return kept, aside


def log_softmax(logits: Numbers) -> Numbers:
    shifted = logits - logits.max(-1, keepdims=True, initial=-np.inf)
    logs: Numbers = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return logs


def balanced_loss(logits: Numbers, gold: NDArray[np.int64]) -> float:
    """Cross-entropy, with every domain weighing the same."""
    losses = -log_softmax(logits)[np.arange(len(gold)), gold]
    return float(np.average(losses, weights=1 / np.bincount(gold)[gold]))


def best_scale(logits: Numbers, gold: NDArray[np.int64]) -> float:
    """The inverse of the temperature that fits held-out texts best (Guo et al. 2017)."""
    if not len(gold):
        return _USUAL_SCALE
    losses = np.array([len(gold) * balanced_loss(scale * logits, gold) for scale in _SCALES])
    return float(_SCALES[np.argmin(losses + np.log(_SCALES / _USUAL_SCALE) ** 2 / (2 * _SPREAD**2))])
