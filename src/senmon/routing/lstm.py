"""The LSTM classifier of Murakami et al. (2019), run without PyTorch. lstm_training.py makes one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from senmon.routing.calibration import Numbers, log_softmax
from senmon.routing.lexicon import unpacked
from senmon.routing.linear import Floats
from senmon.text.analysis import analyse
from senmon.text.words import Kind

UNKNOWN, END = 0, 1  # token numbers; the words follow
MOST_TOKENS = 100


def tokens(text: str, language: str) -> list[str]:
    """The words of a normalised text, for training and routing alike. A number is known only by its length."""
    words = analyse(text, language, lemmatise=False)[:MOST_TOKENS]
    return [
        "0" * min(len(word.text), 6) if word.kind == Kind.NUMBER else "".join(word.normal.split()) for word in words
    ]


@dataclass(frozen=True, slots=True)
class LstmModel:
    """The gates are in PyTorch's order: input, forget, cell, output. The width is a multiple of four."""

    words: NDArray[np.uint8]  # packed
    embeddings: Floats  # [2 + words, width]
    input_weights: Floats  # [width, 4 * width]
    state_weights: Floats  # [width, 4 * width]
    gate_bias: Floats  # [4 * width]
    output_weights: Floats  # [width, domains]
    output_bias: Floats  # [domains]


class Lstm:
    def __init__(self, model: LstmModel, language: str) -> None:
        self._model, self._language = model, language
        self._numbers = {word: number for number, word in enumerate(unpacked(model.words), END + 1)}
        # A word's part of the gates is the same wherever it stands.
        self._gates = lru_cache(4096)(lambda number: model.embeddings[number] @ model.input_weights + model.gate_bias)

    def logits(self, text: str) -> Numbers:
        """For a normalised text."""
        model = self._model
        numbers = [*(self._numbers.get(token, UNKNOWN) for token in tokens(text, self._language)), END]
        state = _last_state(np.array(list(map(self._gates, numbers))), model.state_weights)
        return (state @ model.output_weights + model.output_bias).astype(np.float64)


@dataclass(frozen=True, slots=True)
class Opinion:
    """An LSTM's part in a router. It shares out what its own domains get, and leaves those learnt later alone."""

    lstm: Lstm
    places: Sequence[int]  # of its domains among the router's
    weight: float  # 1 where it stands in for the linear model, 0.5 in an ensemble

    def revise(self, text: str, log_shares: Numbers) -> Numbers:
        own = log_shares[self.places]
        revised = log_shares.copy()
        revised[self.places] = np.logaddexp.reduce(own) + blend(own, self.lstm.logits(text), self.weight)
        return revised


def blend(linear: Numbers, lstm: Numbers, weight: float) -> Numbers:
    return log_softmax((1 - weight) * linear + weight * lstm)


_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_kernel
def _last_state(inputs: Floats, weights: Floats) -> Floats:
    """`inputs` has each token's part of the gates, [tokens, 4 * width], and is overwritten."""
    width = len(weights)
    state, cell = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for token in range(len(inputs)):
        gates = inputs[token]
        # Four rows at once, back and forth, so that the cache still has the last token's.
        for step in range(0, width if token else 0, 4):
            unit = step if token % 2 else width - 4 - step
            rows, (a, b, c, d) = weights[unit : unit + 4], state[unit : unit + 4]
            for gate in range(len(gates)):
                gates[gate] += a * rows[0, gate] + b * rows[1, gate] + c * rows[2, gate] + d * rows[3, gate]
        admit, keep, offer, show = gates[:width], gates[width:], gates[2 * width :], gates[3 * width :]
        for unit in range(width):
            cell[unit] = _sigmoid(keep[unit]) * cell[unit] + _sigmoid(admit[unit]) * _tanh(offer[unit])
            state[unit] = _sigmoid(show[unit]) * _tanh(cell[unit])
    return state


@_kernel
def _sigmoid(value: np.float32) -> np.float32:
    half = np.float32(0.5)
    return half + half * _tanh(half * value)


@_kernel
def _tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction, which vectorises where the library's does not. It errs by under 1e-5."""
    limit = np.float32(6.3)
    x = min(max(value, -limit), limit)
    square = x * x
    above, below = np.float32(19), np.float32(1)
    for odd in range(17, 0, -2):
        above, below = np.float32(odd) * above + square * below, above
    return x * below / above
