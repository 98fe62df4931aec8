"""A linear classifier over hashed features. It tells domains apart, but knows nothing outside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from senmon.routing.features import BUCKETS, Features

Floats = NDArray[np.float32]

_MAX_WEIGHTS = 8_000_000  # 32 MB; with very many domains, the rarest features are left out
_STEPS, _PASSES = 200_000, (2, 10)  # about this many texts are read, in at least and at most so many passes
_RATE = 0.25
_KEPT = 0.4  # of a text's features at each step, so that no domain comes to rest on a few of them


@dataclass(frozen=True, slots=True)
class LinearModel:
    features: Features  # [features] sorted
    values: Floats  # [features] higher for those that are spread unevenly over the domains
    weights: Floats  # [features, domains]

    @classmethod
    def train(cls, domains: Sequence[Sequence[Features]]) -> Self:
        """Softmax regression, given each domain's texts. Every domain weighs the same, however few it has."""
        sizes = np.array([len(domain) for domain in domains], np.int64)
        if np.count_nonzero(sizes) < 2:
            return cls(np.zeros(0, np.uint32), np.zeros(0, np.float32), np.zeros((0, len(domains)), np.float32))
        texts = [text for domain in domains for text in domain]
        every, starts = np.concatenate(texts), np.cumsum([0, *map(len, texts)])
        seen, counts = np.unique(every, return_counts=True)
        kept = seen[np.sort(np.argsort(-counts, kind="stable")[: _MAX_WEIGHTS // len(domains)])]
        numbers = np.full(BUCKETS, len(kept), np.int32)  # those left out share a last column, whose value is 0
        numbers[kept] = np.arange(len(kept))
        columns = numbers[every]
        values = _unevenness(np.split(columns, starts[sizes.cumsum()[:-1]]), sizes, len(kept) + 1)
        values[-1] = 0

        random = np.random.default_rng(0)
        order = np.concatenate([random.permutation(len(texts)) for _ in range(np.clip(_STEPS // len(texts), *_PASSES))])
        classes = np.repeat(np.arange(len(domains)), sizes)
        weights = np.zeros((len(values), len(domains)), np.float32)
        _descend(weights, columns, starts, values, classes, np.log(sizes + 1e-9), order)
        return cls(kept, values[:-1], weights[:-1])

    def logits(self, text: Features) -> NDArray[np.float64]:
        places = self.features.searchsorted(text)
        places = places[places < len(self.features)]
        places = places[self.features[places] == text[: len(places)]]
        values = self.values[places].astype(np.float64)
        logits: NDArray[np.float64] = values @ self.weights[places] / max(1.0, float(values @ values) ** 0.5)
        return logits


def _unevenness(columns: list[NDArray[np.int32]], sizes: NDArray[np.int64], width: int) -> Floats:
    """The root of how far each feature's spread over the domains is from an even one, had they all the same size."""
    present = np.flatnonzero(sizes)
    scales = (np.median(sizes[present]) / sizes[present]).astype(np.float32)
    shares = np.stack([np.bincount(columns[domain], minlength=width) for domain in present], dtype=np.float32)
    shares = shares * scales[:, None] + 0.5
    shares /= shares.sum(0)
    values: Floats = np.sqrt(0.05 + (shares * np.log(shares * len(present))).sum(0))
    return values


@njit(cache=True, nogil=True)
def _descend(
    weights: Floats,
    columns: NDArray[np.int32],
    starts: NDArray[np.int64],
    values: Floats,
    classes: NDArray[np.int64],
    log_sizes: NDArray[np.float64],
    order: NDArray[np.int64],
) -> None:
    """AdaGrad. The domains' sizes are added to the logits here and not in prediction, which balances the classes."""
    domains = weights.shape[1]
    squares = np.full(len(weights), 1e-3, np.float32)
    errors = np.empty(domains, np.float32)
    drawn = np.empty(BUCKETS, np.int32)
    random = 0
    for text in order:
        count, norm = 0, 0.0
        for column in columns[starts[text] : starts[text + 1]]:
            norm += values[column] ** 2
            random = (random * 1664525 + 1013904223) & 0xFFFFFFFF
            drawn[count] = column
            count += random < _KEPT * 2**32
        scale = 1 / (_KEPT * max(1.0, norm**0.5))
        for domain in range(domains):
            errors[domain] = 0
        for column in drawn[:count]:
            for domain in range(domains):
                errors[domain] += values[column] * weights[column, domain]
        total = 0.0
        for domain in range(domains):
            errors[domain] = np.exp(min(errors[domain] * scale + log_sizes[domain], 80.0))
            total += errors[domain]
        size = 0.0
        for domain in range(domains):
            errors[domain] = errors[domain] / total - (domain == classes[text])
            size += errors[domain] ** 2
        if size < 1e-4:
            continue
        for column in drawn[:count]:
            value = values[column] * scale
            squares[column] += value * value * size
            step = np.float32(_RATE * value / np.sqrt(squares[column]))
            for domain in range(domains):
                weights[column, domain] -= step * errors[domain]
