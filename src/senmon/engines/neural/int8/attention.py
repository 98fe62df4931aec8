"""Attention over keys and values that are cached in 8 bits.

Heads come in groups of four whose columns are interleaved: in a group, column i belongs to head i % 4. Any vector
of columns then holds four dot products in the making, and a softmax is the same work on every lane. Conversion
orders the projections' weights to suit, so this costs nothing at run time.
"""

from typing import NamedTuple

import numpy as np

from senmon.engines.neural.arrays import Bytes, Floats, Ints
from senmon.engines.neural.int8.compiler import inline, kernel
from senmon.engines.neural.int8.simd import (
    WIDE,
    convert,
    exp,
    fold_max,
    fold_sum,
    load,
    magnitude,
    prefetch,
    repeat,
    store,
)
from senmon.engines.neural.runtime import LONGEST

GROUP = 4  # heads
_EXP_LANES = 16
_COUNTED = np.repeat(np.array([1, 0], np.float32), GROUP)  # a window on it has any number of ones, and then zeros


class Cache(NamedTuple):
    """One layer's entries. An entry is the keys and then the values of one token."""

    entries: Bytes  # [entries, 2 * heads * head width]
    scales: Floats  # [entries, 2 * heads]


class Reach(NamedTuple):
    """What each row may look at: row r attends to the entries table[owners[r], :lengths[r]], in order of position."""

    table: Ints
    owners: Ints
    lengths: Ints
    positions: Ints  # each row's own


@kernel
def remember(projected: Floats, places: Ints, cache: Cache) -> None:
    """Quantise the last columns of each row, which are its keys and values, into the entry at its place."""
    size, stride, groups = cache.entries.shape[1], projected.shape[1], cache.scales.shape[1] // GROUP
    span = size // groups
    for row, place in enumerate(places):
        for group in range(groups):
            start, largest = (row + 1) * stride - size + group * span, repeat(np.float32(1e-20), WIDE)
            for i in range(start, start + span, WIDE):
                largest = max(largest, magnitude(load(projected, i, WIDE)))
            scales = fold_max(largest, GROUP) / 127.0
            store(cache.scales, (place * groups + group) * GROUP, scales)
            inverse = repeat(repeat(np.float32(1), GROUP) / scales, WIDE)
            for i in range(0, span, WIDE):
                rounded = convert(load(projected, start + i, WIDE) * inverse, np.int8)
                store(cache.entries, place * size + group * span + i, rounded)


@inline
def _softmax(scores: Floats, length: int) -> None:
    """Turn [length, GROUP] scores into probabilities."""
    end = length * GROUP
    store(scores, end, repeat(np.float32(-1e30), _EXP_LANES))
    highest, total = repeat(np.float32(-1e30), _EXP_LANES), repeat(np.float32(0), _EXP_LANES)
    for i in range(0, end, _EXP_LANES):
        highest = max(highest, load(scores, i, _EXP_LANES))
    highest = repeat(fold_max(highest, GROUP), _EXP_LANES)
    for i in range(0, end, _EXP_LANES):
        powers = exp(max(load(scores, i, _EXP_LANES) - highest, -40.0))  # the floor keeps products normal
        store(scores, i, powers)
        total += powers
    inverse = repeat(repeat(np.float32(1), GROUP) / fold_sum(total, GROUP), _EXP_LANES)
    for i in range(0, end, _EXP_LANES):
        store(scores, i, load(scores, i, _EXP_LANES) * inverse)


@kernel
def attend(queries: Floats, cache: Cache, reach: Reach, bias: Floats, out: Floats, shares: Floats, real: int) -> None:
    """Attention for the first columns of each row of `queries`. It serves the encoder and both kinds in the decoder.

    `bias` is [groups, 2 * LONGEST, GROUP], or empty. Unless `shares` is empty, the probabilities of the first `real`
    heads are added to it; the others are padding.
    """
    width, heads = out.shape[1], cache.scales.shape[1] // 2
    span = width // heads * GROUP
    scores = np.empty(LONGEST * GROUP + _EXP_LANES, np.float32)
    for row, length in enumerate(reach.lengths):
        entries = reach.table[reach.owners[row]]
        # Entries are scattered over the pool, so the next row's are fetched while this row's are in use.
        following = min(row + 1, len(reach.lengths) - 1)
        coming = reach.table[reach.owners[following], : reach.lengths[following]]
        for group in range(heads // GROUP):
            query, column = row * queries.shape[1] + group * span, group * span
            counted = load(_COUNTED, GROUP - min(real - group * GROUP, GROUP), GROUP)
            for t in range(length):
                key, later = entries[t] * 2 * width + column, coming[min(t, len(coming) - 1)]
                prefetch(cache.scales, later * 2 * heads + group * GROUP)
                dots = repeat(np.float32(0), WIDE)
                for i in range(0, span, WIDE):
                    prefetch(cache.entries, later * 2 * width + column + i)
                    dots += convert(load(cache.entries, key + i, WIDE), np.float32) * load(queries, query + i, WIDE)
                score = fold_sum(dots, GROUP) * load(cache.scales, entries[t] * 2 * heads + group * GROUP, GROUP)
                if bias.size:
                    score += load(bias, ((2 * group + 1) * LONGEST + t - reach.positions[row]) * GROUP, GROUP)
                store(scores, t * GROUP, score)
            _softmax(scores, length)
            for t in range(length):
                probabilities = load(scores, t * GROUP, GROUP)
                if shares.size:
                    shares[row, t] += fold_sum(probabilities * counted, 1)
                value_scales = load(cache.scales, (entries[t] * 2 + 1) * heads + group * GROUP, GROUP)
                store(scores, t * GROUP, probabilities * value_scales)
            for i in range(column, column + span, WIDE):
                mixed = repeat(np.float32(0), WIDE)
                for t in range(length):
                    prefetch(cache.entries, (coming[min(t, len(coming) - 1)] * 2 + 1) * width + i)
                    values = convert(load(cache.entries, (entries[t] * 2 + 1) * width + i, WIDE), np.float32)
                    mixed += values * repeat(load(scores, t * GROUP, GROUP), WIDE)
                store(out, row * width + i, mixed)
