"""The output layer in two stages: a cheap estimate of every token's logit, then exact logits for the likeliest.

This follows SVD-softmax (Shim et al. 2017), but the estimate is fitted to the decoder's own states (see
`calibration`), and candidates are found without sorting: token t falls in bucket t % BUCKETS, each bucket keeps its
best two, and a bisection finds the threshold that about CANDIDATES of those pass. The estimate is weakest on the
rare pieces of names, so the source's own tokens are always candidates too.

`biases` holds, for each row, the address of its adapter's output bias, or 0. Both stages add it.
"""

from typing import NamedTuple

import numpy as np

from senmon.engines.neural.arrays import Floats, Indices, Ints
from senmon.engines.neural.int8.attention import Reach
from senmon.engines.neural.int8.compiler import inline, kernel
from senmon.engines.neural.int8.products import Linear, Table, multiply_quads, quantise
from senmon.engines.neural.int8.simd import (
    WIDE,
    convert,
    count_bits,
    exp,
    fold_max,
    fold_sum,
    lanes_above,
    load,
    lowest_bit,
    pointer_to,
    prefetch,
    reinterpret,
    repeat,
    store,
)
from senmon.engines.neural.runtime import LONGEST

BUCKETS = 1024
CANDIDATES = 448
IMPOSSIBLE = -1e9  # the logit of a token that must never be written
_KEYS = 2 * BUCKETS
_TURN_BITS = 0xFF  # an estimate's lowest bits are replaced by t // BUCKETS, which makes it a key
LARGEST_VOCABULARY = BUCKETS * (_TURN_BITS + 1)
_AHEAD = 12  # candidates between fetching one and scoring it
_NEGLIGIBLE = 10  # a logit this far below the best leaves the denominator as it is
_BLOCK = 48  # rows whose estimates stay in the fastest cache


class Output(NamedTuple):
    project: Linear  # from a state to a few dimensions
    estimate: Linear  # from those to every token, in `estimate_order`
    exact: Table
    bias: Floats


def estimate_order(size: int) -> Indices:
    """The token of each column of the estimate, such that WIDE buckets are finished at a time. Some exceed `size`."""
    turns = -(-size // BUCKETS)
    return np.arange(turns * BUCKETS).reshape(turns, -1, WIDE).transpose(1, 0, 2).ravel()


@inline
def _estimate(
    biases: Indices, quads: Ints, scales: Floats, estimate: Linear, tile: Floats, best: Floats, keys: Floats
) -> None:
    """Fill `keys` with each row's best two of every bucket: WIDE bests, then their WIDE runners-up, and so on."""
    count, turns = len(biases), estimate.scales.size // BUCKETS
    for part in range(BUCKETS // WIDE):
        for i in range(0, count * 2 * WIDE, WIDE):
            store(best, i, repeat(np.float32(2 * IMPOSSIBLE), WIDE))
        for turn in range(turns):
            multiply_quads(count, quads, scales, estimate, (part * turns + turn) * WIDE, tile)
            for row in range(count):
                i, logits = row * WIDE, load(tile, row * WIDE, WIDE)
                if biases[row]:
                    logits += load(pointer_to(biases[row], np.float32), turn * BUCKETS + part * WIDE, WIDE)
                key = reinterpret(reinterpret(logits, np.int32) & ~_TURN_BITS | turn, np.float32)
                first = load(best, 2 * i, WIDE)
                store(best, 2 * i, max(first, key))
                store(best, 2 * i + WIDE, max(load(best, 2 * i + WIDE, WIDE), min(first, key)))
        for row in range(count):
            for i in range(0, 2 * WIDE, WIDE):
                store(keys, row * _KEYS + part * 2 * WIDE + i, load(best, row * 2 * WIDE + i, WIDE))


@inline
def _threshold(keys: Floats, wanted: int) -> float:
    """A value that at least `wanted` keys exceed, and few more, unless fewer tokens than that are possible."""
    highest = load(keys, 0, WIDE)
    for i in range(WIDE, _KEYS, WIDE):
        highest = max(highest, load(keys, i, WIDE))
    high = np.float64(fold_max(highest, 1))
    low = high - 256
    for _ in range(12):
        middle, above = (low + high) / 2, 0
        for i in range(0, _KEYS, WIDE):
            above += count_bits(lanes_above(load(keys, i, WIDE), middle))
        low, high = (middle, high) if above >= wanted else (low, middle)
    return float(low)


@inline
def exact_logit(states: Floats, biases: Indices, row: int, output: Output, token: int, coming: int) -> float:
    """One token's exact logit. The weights of a `coming` one are fetched meanwhile."""
    width, dots = states.shape[1], repeat(np.float32(0), WIDE)
    for i in range(0, width, WIDE):
        prefetch(output.exact.rows, coming * width + i)
        weights = convert(load(output.exact.rows, token * width + i, WIDE), np.float32)
        dots += weights * load(states, row * width + i, WIDE)
    logit: float = fold_sum(dots, 1) * output.exact.scales[token] + output.bias[token]
    if biases[row]:
        logit += pointer_to(biases[row], np.float32)[token]
    return logit


@inline
def insert(score: float, token: int, scores: Floats, tokens: Ints) -> None:
    """Keep the best few in descending order."""
    place = scores.size - 1
    if score > scores[place]:
        while place > 0 and scores[place - 1] < score:
            scores[place], tokens[place] = scores[place - 1], tokens[place - 1]
            place -= 1
        scores[place], tokens[place] = score, token


@inline
def _shortlist(keys: Floats, threshold: float, places: Ints, tokens: Ints) -> int:
    """List the keys above the threshold with their tokens."""
    found = 0
    for start in range(0, _KEYS, WIDE):
        above = lanes_above(load(keys, start, WIDE), threshold)
        while above:
            lane = lowest_bit(above)
            turn = np.float32(keys[start + lane]).view(np.int32) & _TURN_BITS
            places[found], tokens[found] = start + lane, turn * BUCKETS + start // (2 * WIDE) * WIDE + lane
            found += 1
            above &= above - 1
    return found


@inline
def _log_total(keys: Floats, highest: float) -> float:
    total = repeat(np.float32(0), WIDE)
    for i in range(0, _KEYS, WIDE):
        total += exp(load(keys, i, WIDE) - highest)
    logarithm: float = highest + np.log(fold_sum(total, 1))
    return logarithm


@kernel
def predict(
    states: Floats,
    biases: Indices,
    projected: Floats,
    output: Output,
    source: Reach,
    entry_tokens: Ints,
    tokens: Ints,
    scores: Floats,
    totals: Floats,
) -> None:
    """Fill in each row's best tokens, their log-probabilities, and the logarithm of the softmax's denominator.

    `entry_tokens` holds the token of each entry that `source` reaches.
    """
    scored = np.zeros(output.bias.size, np.bool_)
    quads, scales = np.empty((_BLOCK, projected.shape[1] // 4), np.int32), np.zeros(_BLOCK, np.float32)
    tile, best = np.empty((_BLOCK, WIDE), np.float32), np.empty((_BLOCK, 2 * WIDE), np.float32)
    block, logits = np.empty((_BLOCK, _KEYS), np.float32), np.empty(_KEYS, np.float32)
    places, listed = np.empty(_KEYS, np.int32), np.empty(_KEYS + LONGEST, np.int32)
    for row in range(len(tokens)):
        if row % _BLOCK == 0:
            count = min(_BLOCK, len(tokens) - row)
            quantise(projected, row, count, output.estimate, quads, scales)
            _estimate(biases[row : row + count], quads, scales, output.estimate, tile, best, block)
        keys = block[row % _BLOCK]
        found = _shortlist(keys, _threshold(keys, CANDIDATES), places, listed)
        error = square = 0.0
        for i in range(found):
            logits[i] = exact_logit(states, biases, row, output, listed[i], listed[min(i + _AHEAD, found - 1)])
            error += logits[i] - keys[places[i]]
            square += (logits[i] - keys[places[i]]) ** 2
        # The other tokens count by their estimates, with the candidates' errors taken as log-normal.
        shift = error / found + (square / found - (error / found) ** 2) / 2
        best_scores, best_tokens = scores[row], tokens[row]
        for i in range(best_scores.size):
            best_scores[i], best_tokens[i] = -np.inf, 0
        for i in range(found):
            insert(logits[i], listed[i], best_scores, best_tokens)
            keys[places[i]], scored[listed[i]] = logits[i] - shift, True
        totals[row] = _log_total(keys, best_scores[0] - shift) + shift
        for position in range(source.lengths[row]):
            token = entry_tokens[source.table[source.owners[row], position]]
            if 0 <= token < scored.size and not scored[token]:
                listed[found], scored[token] = token, True
                found += 1
                logit = exact_logit(states, biases, row, output, token, token)
                insert(logit, token, best_scores, best_tokens)
                if logit > best_scores[0] - _NEGLIGIBLE:  # the last score would depend on the batch
                    totals[row] = np.logaddexp(totals[row], logit)
        for i in range(found):
            scored[listed[i]] = False
        for i in range(best_scores.size):
            best_scores[i] -= totals[row]


@kernel
def exact_logits(states: Floats, biases: Indices, output: Output, rows: Indices, tokens: Indices, out: Floats) -> None:
    for i in range(out.size):
        out[i] = exact_logit(states, biases, rows[i], output, tokens[i], tokens[i])
