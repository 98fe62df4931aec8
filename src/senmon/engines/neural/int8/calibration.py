"""Fitting a converted model to its own activations. It translates random sentences for that, so it needs no data."""

from collections.abc import Sequence

import numpy as np

from senmon.engines.neural.architectures import Affine, Architecture
from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.int8.conversion import convert, evenly, output_layer, two_stages
from senmon.engines.neural.int8.decoder import Int8Decoder
from senmon.engines.neural.int8.output import Output
from senmon.engines.neural.int8.products import Linear, as_linear
from senmon.engines.neural.int8.weights import Weights
from senmon.engines.neural.search import BeamSearch, Problem
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.progress import task

RANK = 128  # of the output layer's estimate
ALPHA = 0.5
_FULL_RANK_SIZE = 2_000_000  # an output layer with fewer weights gains nothing from an estimate
_SENTENCES, _SENTENCE_TOKENS = 200, 12


class _Observer(Int8Decoder):
    """A decoder that keeps the mean and spread of each product's inputs, and all of its last states."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.moments: dict[int, Floats] = {}  # by the product's identity: [count, sum and sum of squares, inputs]
        self.states: list[Floats] = []

    def _apply(self, linear: Linear, x: Floats, count: int) -> Floats:
        rows = x[:count]
        moments = np.array([np.full(x.shape[1], count), rows.sum(axis=0), np.square(rows).sum(axis=0)])
        self.moments[id(linear)] = self.moments.get(id(linear), 0) + moments
        if linear is self._weights.output.project:
            self.states.append(rows.copy())
        return super()._apply(linear, x, count)


def calibrated(model: Architecture, vocabulary: Vocabulary, prefixes: Sequence[Sequence[int]]) -> Weights:
    """Convert a model, watch it at work, and convert it again with what was seen."""
    layer, drafts = output_layer(model, vocabulary), {}
    width = layer.weight.shape[1]

    def draft(name: str, matrix: Floats, bias: Floats) -> Linear:
        drafts[name] = evenly(name, matrix, bias)
        return drafts[name]

    def balanced(name: str, matrix: Floats, bias: Floats) -> Linear:
        """Centre each input, and share its range with its weights, as SmoothQuant (Xiao et al. 2023) does."""
        count, total, squares = observer.moments[id(drafts[name])]
        centre = total / count
        spread, reach = np.sqrt(np.maximum(squares / count - centre**2, 0)), np.sqrt(np.square(matrix).mean(axis=0))
        spread, reach = (np.maximum(part, 0.1 * part.mean() + 1e-12) for part in (spread, reach))
        return as_linear(matrix, bias, centre.astype(np.float32), (reach**(1-ALPHA) / spread**ALPHA).astype(np.float32))

    identity = np.eye(width, dtype=np.float32), np.zeros(width, np.float32)
    observer = _Observer(convert(model, vocabulary, draft, two_stages(layer, draft("project", *identity), layer)))
    problems = [Problem(source, 4 * _SENTENCE_TOKENS, 4, 1.5) for source in _random_sources(vocabulary, prefixes)]
    with task("Calibrating the model", len(problems)) as advance:
        for _ in BeamSearch(observer, vocabulary.start, vocabulary.eos).solve(iter(problems)):
            advance(1)
    if layer.weight.size < _FULL_RANK_SIZE or width <= RANK:
        return convert(model, vocabulary, balanced, observer._weights.output)
    project, estimate = _low_rank(layer, np.vstack(observer.states))
    return convert(model, vocabulary, balanced, two_stages(layer, balanced("project", *project), estimate))


def _random_sources(vocabulary: Vocabulary, prefixes: Sequence[Sequence[int]]) -> list[list[int]]:
    frequencies = vocabulary.source_frequencies
    sentences = np.random.default_rng(0).choice(len(frequencies), (_SENTENCES, _SENTENCE_TOKENS), p=frequencies)
    return [[*prefixes[i % len(prefixes)], *ids, vocabulary.eos] for i, ids in enumerate(sentences.tolist())]


def _low_rank(layer: Affine, states: Floats) -> tuple[Affine, Affine]:
    """Two thin products whose result is close to the logits, up to a constant, for states like these."""
    weight, mean = layer.weight - layer.weight.mean(axis=0), states.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(states.T))
    spread = np.sqrt(np.maximum(variances, 0) + 0.02 * np.median(variances) + 1e-12)
    whitened = weight @ (axes * spread).astype(np.float32)  # without whitening, the best token is often missed
    basis = np.linalg.eigh(whitened.T @ whitened)[1][:, ::-1]
    kept, lost = np.hsplit(whitened @ basis, [RANK])
    share = np.sqrt(kept.std(axis=0))  # of the range, between the two 8-bit factors
    project = (axes / spread @ basis[:, :RANK] * share).T.astype(np.float32)
    # The tokens that the estimate knows least about get the benefit of two standard deviations of doubt.
    prior = layer.bias + weight @ mean + 2 * np.linalg.norm(lost, axis=1)
    return Affine(project, -project @ mean), Affine(kept / share, prior)
