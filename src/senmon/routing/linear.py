"""A linear classifier over tf-idf features. It tells domains apart, but knows nothing outside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from senmon.routing.features import BUCKETS

Features = NDArray[np.uint32]
Floats = NDArray[np.float32]

_MAX_WEIGHTS = 8_000_000  # 32 MB; with very many domains, the rarest features are left out
_EPOCHS = 3
_RATE = 0.5
_HALF_TRUSTED = 10  # sentences


@dataclass(frozen=True, slots=True)
class LinearModel:
    features: Features  # [features] sorted
    idf: Floats  # [features]
    weights: Floats  # [features, domains]
    sizes: NDArray[np.int64]  # [domains] how many texts each was learnt from

    @classmethod
    def train(cls, domains: Sequence[Sequence[Features]]) -> Self:
        """Softmax regression, given each domain's texts. Every domain weighs the same, however few it has."""
        texts = [text for domain in domains for text in domain]
        sizes = np.array([len(domain) for domain in domains], np.int64)
        every = np.concatenate([np.zeros(0, np.uint32), *texts])
        seen, counts = np.unique(every, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[: _MAX_WEIGHTS // max(1, len(domains))])
        idf = (1 + np.log((1 + len(texts)) / (1 + counts[kept]))).astype(np.float32)
        columns = np.full(BUCKETS, -1, np.int32)
        columns[seen[kept]] = np.arange(len(kept))

        random = np.random.default_rng(0)
        order = np.concatenate([random.permutation(len(texts)) for _ in range(_EPOCHS)])
        starts = np.cumsum([0, *map(len, texts)])
        classes = np.repeat(np.arange(len(domains)), sizes)
        weights = np.zeros((len(kept), len(domains)), np.float32)
        if np.count_nonzero(sizes) > 1:
            _descend(weights, columns[every], starts, idf, classes, np.log(sizes + 1e-9), order, _RATE)
        return cls(seen[kept], idf, weights, sizes)

    def shortfalls(self, text: Features) -> NDArray[np.float64]:
        """How far each domain's logit is below the best, played down for a domain with too few texts to tell."""
        places = self.features.searchsorted(text)
        places = places[places < len(self.features)]
        places = places[self.features[places] == text[: len(places)]]
        values = self.idf[places].astype(np.float64)
        logits = values @ self.weights[places] / max(1.0, float(values @ values) ** 0.5)
        gaps: NDArray[np.float64] = logits.max(initial=0) - logits
        return gaps * self.sizes / (self.sizes + _HALF_TRUSTED)


@njit(cache=True, nogil=True)
def _descend(
    weights: Floats,
    columns: NDArray[np.int32],
    starts: NDArray[np.int64],
    idf: Floats,
    classes: NDArray[np.int64],
    log_sizes: NDArray[np.float64],
    order: NDArray[np.int64],
    rate: float,
) -> None:
    """AdaGrad. The domains' sizes are added to the logits here and not in prediction, which balances the classes."""
    domains = weights.shape[1]
    squares = np.full(len(weights), 1e-3, np.float32)
    errors = np.empty(domains, np.float32)
    for text in order:
        own = columns[starts[text] : starts[text + 1]]
        errors[:] = 0
        norm = 1e-9
        for column in own:
            if column >= 0:
                norm += idf[column] ** 2
                for domain in range(domains):
                    errors[domain] += idf[column] * weights[column, domain]
        norm = norm**0.5
        total = 0.0
        for domain in range(domains):
            errors[domain] = np.exp(min(errors[domain] / norm + log_sizes[domain], 80.0))
            total += errors[domain]
        size = 0.0
        for domain in range(domains):
            errors[domain] = errors[domain] / total - (domain == classes[text])
            size += errors[domain] ** 2
        if size < 1e-4:
            continue
        for column in own:
            if column >= 0:
                value = idf[column] / norm
                squares[column] += value * value * size
                step = np.float32(rate * value / np.sqrt(squares[column]))
                for domain in range(domains):
                    weights[column, domain] -= step * errors[domain]
