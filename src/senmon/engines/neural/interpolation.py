"""Mixing an adapted model's probabilities with those of the model as it is, over any runtime.

A sentence whose input has a `general` form is decoded twice in the same batch: each of its rows has a shadow, which
reads the same tokens without the adapter. States and attention are those of the adapted rows.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from senmon.engines.neural.arrays import Floats, Indices
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.runtime import START, Decoder, Forced, Prediction, Runtime

# A mixture's best tokens are sought among this many of each side. Were it the batch's k, neighbours would matter.
_DEPTH = 32
_NO_SHADOW = -1


class InterpolatingRuntime:
    def __init__(self, runtime: Runtime, filler: int) -> None:
        """`filler` is a token that is never written."""
        self._runtime, self._filler, self.longest = runtime, filler, runtime.longest

    def decoder(self) -> "InterpolatingDecoder":
        return InterpolatingDecoder(self._runtime.decoder(), self._filler)


class InterpolatingDecoder:
    """Slot n is the wrapped decoder's slot 2n, and its shadow has 2n + 1. Shadows follow all other rows of a step."""

    def __init__(self, decoder: Decoder, filler: int) -> None:
        self._decoder, self._filler = decoder, filler
        self._shares: dict[int, float] = {}  # by slot
        self._shadows, self._row_shares = np.empty(0, np.intp), np.empty(0)  # of the latest step's rows

    def has_room(self) -> bool:
        return self._decoder.has_room()

    def encode(self, slot: int, source: Input) -> None:
        self._decoder.encode(2 * slot, source)
        if source.adapter and source.general:
            self._decoder.encode(2 * slot + 1, source.general)
            self._shares[slot] = source.adapter.share

    def release(self, slot: int) -> None:
        self._decoder.release(2 * slot)
        if self._shares.pop(slot, None) is not None:
            self._decoder.release(2 * slot + 1)

    def step(self, slots: Indices, parents: Indices, tokens: Indices, k: int, attention: bool) -> Prediction:
        if not self._shares:
            return self._decoder.step(2 * slots, parents, tokens, k, attention)
        count, rows = len(slots), np.flatnonzero(np.isin(slots, list(self._shares)))
        shadow_parents, begun = parents[rows], parents[rows] != START
        shadow_parents[begun] = self._shadows[shadow_parents[begun]]
        self._shadows, self._row_shares = np.full(count, _NO_SHADOW), np.ones(count)
        self._shadows[rows] = count + np.arange(len(rows))
        self._row_shares[rows] = [self._shares[slot] for slot in slots[rows].tolist()]
        both = self._decoder.step(
            np.concatenate([2 * slots, 2 * slots[rows] + 1]),
            np.concatenate([parents, shadow_parents]),
            np.concatenate([tokens, tokens[rows]]),
            max(k, _DEPTH),
            attention,
        )
        best, scores = both.tokens[:count, :k].copy(), both.log_probabilities[:count, :k].copy()
        candidates = np.sort(np.hstack([both.tokens[rows, :_DEPTH], both.tokens[count:, :_DEPTH]]), axis=1)
        mixed = self.log_probabilities(rows.repeat(candidates.shape[1]), candidates.ravel().astype(np.intp))
        mixed, repeated = mixed.reshape(candidates.shape), np.diff(candidates, prepend=-1) == 0
        candidates[repeated], mixed[repeated] = self._filler, -np.inf
        order = np.argsort(-mixed, axis=1, kind="stable")[:, : best.shape[1]]
        best[rows], scores[rows] = self._filler, -np.inf
        best[rows, : order.shape[1]] = np.take_along_axis(candidates, order, axis=1)
        scores[rows, : order.shape[1]] = np.take_along_axis(mixed, order, axis=1)
        return Prediction(best, scores, both.states[:count], None if both.attention is None else both.attention[:count])

    def log_probabilities(self, rows: Indices, tokens: Indices) -> Floats:
        scores = self._decoder.log_probabilities(rows, tokens)
        if self._shares and (mixed := self._shadows[rows] != _NO_SHADOW).any():
            general = self._decoder.log_probabilities(self._shadows[rows[mixed]], tokens[mixed])
            scores[mixed] = _mixture(scores[mixed], general, self._row_shares[rows[mixed]])
        return scores

    def force(self, pairs: Sequence[tuple[Input, Sequence[int]]]) -> list[Forced]:
        shadows = [(source.general, target) for source, target in pairs if source.adapter and source.general]
        forced = self._decoder.force([*pairs, *shadows])
        general = iter(forced[len(pairs) :])
        for index, (source, _) in enumerate(pairs):
            if source.adapter and source.general:
                scores = _mixture(
                    forced[index].log_probabilities, next(general).log_probabilities, source.adapter.share
                )
                forced[index] = forced[index]._replace(log_probabilities=scores)
        return forced[: len(pairs)]


def _mixture(adapted: Floats, general: Floats, share: float | NDArray[np.float64]) -> Floats:
    with np.errstate(divide="ignore"):  # a share may be 0
        mixed: Floats = np.logaddexp(adapted + np.log(share), general + np.log1p(-share)).astype(np.float32)
    return mixed
