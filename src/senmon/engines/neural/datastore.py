"""Memory without training: nearest-neighbour decoding over a tiny datastore for each sentence.

This is kNN-MT (Khandelwal et al. 2021) with the store built from a sentence's fuzzy matches (Dai et al. 2023). The
model reads each match with its approved translation, and we keep each decoder state with the token that followed.
While translating, the tokens of nearby states are mixed into the model's distribution. We add two guards, both of
which compare with the probability that the model gave a token in its own pair.
"""

import math
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senmon.engines.neural.arrays import Floats, Indices
from senmon.engines.neural.runtime import Decoder, Prediction

NEIGHBOURS = 4
TEMPERATURE = 0.05  # of the neighbours' softmax over cosine distance
REACH = 0.3  # the distance at which the memory's share falls to nothing
LARGEST_SHARE = 0.95
# A rare term was unlikely in its own pair too, so it stays. A stale word has become less likely, so it goes.
STALE_DROP = 1.0
MISALIGNED = -2.5  # the mean log-probability below which a pair is no translation
_CACHED_NUMBERS = 16_000_000  # in the states of the pairs that are kept for reuse

Pair = tuple[tuple[int, ...], tuple[int, ...]]


class Datastore(NamedTuple):
    keys: Floats  # [entries, width], of unit length
    tokens: Indices
    log_probabilities: Floats  # in the token's own pair

    def steer(self, decoder: Decoder, prediction: Prediction, rows: slice) -> None:
        # einsum, since BLAS would start threads of its own
        distances = 1 - np.einsum("rw,ew->re", _unit(prediction.states[rows]), self.keys)
        near, entries = np.nonzero(distances < REACH)
        if not len(entries):
            return
        now = decoder.log_probabilities(near + rows.start, self.tokens[entries])
        fresh = now >= self.log_probabilities[entries] - STALE_DROP
        neighbours: dict[int, list[tuple[float, int, float]]] = {}
        columns = near + rows.start, distances[near, entries], self.tokens[entries], now
        for row, distance, token, score in zip(*(column[fresh].tolist() for column in columns), strict=True):
            neighbours.setdefault(row, []).append((distance, token, score))
        for row, found in neighbours.items():
            _mix(sorted(found)[:NEIGHBOURS], prediction.tokens[row], prediction.log_probabilities[row])


def _mix(neighbours: list[tuple[float, int, float]], tokens: Indices, scores: Floats) -> None:
    """Rewrite a row's best tokens, given each neighbour's distance, token and log-probability under the model."""
    nearest = neighbours[0][0]
    share = min(1 - nearest / REACH, LARGEST_SHARE)
    weights = [math.exp((nearest - distance) / TEMPERATURE) for distance, _, _ in neighbours]
    model = dict(zip(tokens.tolist(), scores.tolist(), strict=True)) | {token: score for _, token, score in neighbours}
    mixed = {token: (1 - share) * math.exp(score) + 1e-30 for token, score in model.items()}
    for (_, token, _), weight in zip(neighbours, weights, strict=True):
        mixed[token] += share * weight / sum(weights)
    best = sorted(mixed, key=mixed.__getitem__, reverse=True)[: len(tokens)]
    tokens[: len(best)], scores[: len(best)] = best, [math.log(mixed[token]) for token in best]


def _unit(states: Floats) -> Floats:
    return states / np.sqrt(np.einsum("rw,rw->r", states, states) + 1e-12)[:, None]


class Datastores:
    """Builds datastores for one model. Reading a pair costs about as much as translating it, so recent ones are kept."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: OrderedDict[Pair, Datastore] = OrderedDict()
        self._size = 0

    def of(self, matches: Sequence[tuple[Sequence[int], Sequence[int]]], decoder: Decoder) -> Datastore | None:
        pairs = [(tuple(source), tuple(target)) for source, target in matches]
        with self._lock:
            stores = {pair: self._recent[pair] for pair in pairs if pair in self._recent}
        if unread := [pair for pair in pairs if pair not in stores]:
            for pair, forced in zip(unread, decoder.force(unread), strict=True):
                stores[pair] = Datastore(_unit(forced.states), np.array(pair[1]), forced.log_probabilities)
        self._keep(stores)
        sound = [stores[pair] for pair in pairs if stores[pair].log_probabilities.mean() > MISALIGNED]
        return Datastore(*map(np.concatenate, zip(*sound, strict=True))) if sound else None

    def _keep(self, stores: dict[Pair, Datastore]) -> None:
        with self._lock:
            for pair, store in stores.items():
                self._size += 0 if pair in self._recent else store.keys.size
                self._recent[pair] = store
                self._recent.move_to_end(pair)
            while self._size > _CACHED_NUMBERS:
                self._size -= self._recent.popitem(last=False)[1].keys.size
