"""The pointer network of LeCA (Chen et al. 2020), by which a row may copy a token of its input.

p(y) = g * p_vocabulary(y) + (1 - g) * the last layer's attention on the tokens that are y. The gate g reads the
attended encoder states only through a dot product, so each source token keeps that one number and not its state.
"""

from typing import NamedTuple

import numpy as np

from senmon.engines.neural.arrays import Floats, Indices, Ints
from senmon.engines.neural.int8.attention import Reach
from senmon.engines.neural.int8.compiler import inline, kernel
from senmon.engines.neural.int8.output import IMPOSSIBLE, Output, exact_logit, insert
from senmon.engines.neural.int8.simd import WIDE, fold_sum, load, pointer_to, repeat


class Copies(NamedTuple):
    """What each row copies. A row with no pointer has no probabilities, and its gate is open."""

    tokens: Ints  # [rows, source positions]
    probabilities: Floats  # [rows, source positions]: (1 - g) times the attention
    log_gates: Floats  # [rows]


@kernel
def point(
    gates: Indices,
    states: Floats,
    attention: Floats,
    source: Reach,
    entry_tokens: Ints,
    entry_gates: Floats,
    bias: Floats,
) -> tuple[Ints, Floats, Floats]:
    """The fields of Copies. `gates` holds the address of each row's weights for its state and then its bias, or 0."""
    tokens, probabilities = np.zeros(attention.shape, np.int32), np.zeros(attention.shape, np.float32)
    log_gates, width = np.zeros(len(gates), np.float32), states.shape[1]
    for row, address in enumerate(gates):
        if not address:
            continue
        entries = source.table[source.owners[row], : source.lengths[row] - 1]  # without the end of sentence
        weights, dots = pointer_to(address, np.float32), repeat(np.float32(0), WIDE)
        for i in range(0, width, WIDE):
            dots += load(weights, i, WIDE) * load(states, row * width + i, WIDE)
        total, context = 1e-9, 0.0
        for position, entry in enumerate(entries):
            if entry_tokens[entry] >= 0:
                total += attention[row, position]
                context += attention[row, position] * entry_gates[entry]
        logit = context / total + fold_sum(dots, 1) + weights[width]
        log_gates[row], copying = -np.logaddexp(0.0, -logit), 1 / (1 + np.exp(logit)) / total
        for position, entry in enumerate(entries):
            token = entry_tokens[entry]
            if 0 <= token < bias.size and bias[token] > IMPOSSIBLE / 2:  # a language's token is never written
                tokens[row, position], probabilities[row, position] = token, attention[row, position] * copying
    return tokens, probabilities, log_gates


@inline
def _mixed(score: float, log_gate: float, copied: np.float32) -> float:
    gated = np.float32(score) + log_gate
    return float(np.logaddexp(gated, np.log(copied)) if copied else gated)


@kernel
def offer_copies(
    copies: Copies, states: Floats, biases: Indices, output: Output, totals: Floats, tokens: Ints, scores: Floats
) -> None:
    """Rewrite the rows' best tokens. A token that the input lacks can only sink, so no other need be scored."""
    copied = np.zeros(output.bias.size, np.float32)
    for row, log_gate in enumerate(copies.log_gates):
        for token, probability in zip(copies.tokens[row], copies.probabilities[row]):  # noqa: B905 (Numba's has no strict)
            copied[token] += probability
        kept = 0
        for token, score in zip(tokens[row], scores[row]):  # noqa: B905
            if not copied[token]:
                tokens[row, kept], scores[row, kept] = token, score + log_gate
                kept += 1
        for place in range(kept, scores.shape[1]):
            scores[row, place] = -np.inf
        for token in copies.tokens[row]:
            if copied[token]:
                score = exact_logit(states, biases, row, output, token, token) - totals[row]
                insert(_mixed(score, log_gate, copied[token]), token, scores[row], tokens[row])
                copied[token] = 0


@kernel
def add_copies(copies: Copies, rows: Indices, tokens: Indices, scores: Floats) -> None:
    """Turn the vocabulary's log-probabilities of some tokens into the mixture's."""
    for i, row in enumerate(rows):
        copied = np.float32(0)
        for position in range(copies.tokens.shape[1]):
            if copies.tokens[row, position] == tokens[i]:
                copied += copies.probabilities[row, position]
        scores[i] = _mixed(scores[i], copies.log_gates[row], copied)
