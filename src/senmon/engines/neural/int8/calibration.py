"""Fitting a converted model to its own activations."""

from collections.abc import Sequence

import numpy as np

from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.architectures import Affine, Architecture
from senmon.engines.neural.arrays import Floats, Indices
from senmon.engines.neural.int8.conversion import convert, evenly, output_layer, two_stages
from senmon.engines.neural.int8.decoder import Int8Decoder
from senmon.engines.neural.int8.fitting import fitter
from senmon.engines.neural.int8.forward import Forward
from senmon.engines.neural.int8.output import CANDIDATES
from senmon.engines.neural.int8.products import Linear, as_linear
from senmon.engines.neural.int8.weights import Weights
from senmon.engines.neural.sampling import centre_and_spread, sample_states
from senmon.engines.neural.vocabulary import Vocabulary

_RANKS = 128, 256  # of the output layer's estimate; the lowest that is good enough is used, or else the full rank
_MOST_MISSES = 0.005  # the share of held-out states whose best token the estimate may leave off the shortlist
_FULL_RANK_SIZE = 2_000_000  # an output layer with fewer weights gains nothing from an estimate
_SENTENCES, _MOST_HELD_OUT = 400, 1000


class _Observer(Forward):
    """A forward pass that keeps the moments of each product's inputs."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.moments: dict[int, Floats] = {}  # by the product's identity: [count, sum and sum of squares, inputs]

    def apply(self, linear: Linear, x: Floats, count: int, updates: Indices | None = None) -> Floats:
        rows = x[:count]
        moments = np.array([np.full(x.shape[1], count), rows.sum(axis=0), np.square(rows).sum(axis=0)])
        self.moments[id(linear)] = self.moments.get(id(linear), 0) + moments
        return super().apply(linear, x, count, updates)


def calibrated(model: Architecture, vocabulary: Vocabulary, prefix: Sequence[int], own: Adapter | None) -> Weights:
    """Convert a model, watch it at work with its `own` adapter, and convert it again with what was seen."""
    layer, drafts = output_layer(model, vocabulary), {}

    def draft(name: str, matrix: Floats, bias: Floats) -> Linear:
        drafts[name] = evenly(name, matrix, bias)
        return drafts[name]

    def balanced(name: str, matrix: Floats, bias: Floats) -> Linear:
        """Centre each input, and share its range with its weights, as SmoothQuant (Xiao et al. 2023) does."""
        count, total, squares = observer.moments[id(drafts[name])]
        centre = total / count
        spread, reach = np.sqrt(np.maximum(squares / count - centre**2, 0)), np.sqrt(np.square(matrix).mean(axis=0))
        spread, reach = (np.maximum(part, 0.1 * part.mean() + 1e-12) for part in (spread, reach))
        return as_linear(matrix, bias, centre.astype(np.float32), np.sqrt(reach / spread).astype(np.float32))

    observer = _Observer(convert(model, vocabulary, draft, two_stages(layer, *_full_rank(layer))))
    states = sample_states(Int8Decoder(observer, fitter(observer.weights)), vocabulary, prefix, _SENTENCES, own)
    # Memory compares standardised states, and expecting them halves the output layer's rounding error.
    centre, spread = centre_and_spread(states)
    layer = Affine(layer.weight * spread, layer.bias + layer.weight @ centre)
    stages = _stages(layer, (states - centre) / spread)
    return convert(model, vocabulary, balanced, two_stages(layer, *stages))._replace(centre=centre, spread=spread)


def _stages(layer: Affine, states: Floats) -> tuple[Affine, Affine]:
    """The cheapest estimate that seldom misses. How low the rank of a model's output is cannot be assumed."""
    fitted, held_out = states[: -len(states) // 8], states[-len(states) // 8 :][:_MOST_HELD_OUT]
    for rank in _RANKS if layer.weight.size >= _FULL_RANK_SIZE else ():
        if rank >= states.shape[1]:
            break
        project, estimate = _low_rank(layer, fitted, rank)
        best = (held_out @ layer.weight.T + layer.bias).argmax(axis=1)
        guesses = held_out @ project.weight.T @ estimate.weight.T + estimate.bias
        places = (guesses > np.take_along_axis(guesses, best[:, None], axis=1)).sum(axis=1)
        if np.mean(places >= CANDIDATES) <= _MOST_MISSES:
            return project, estimate
    return _full_rank(layer)


def _full_rank(layer: Affine) -> tuple[Affine, Affine]:
    width = layer.weight.shape[1]
    return Affine(np.eye(width, dtype=np.float32), np.zeros(width, np.float32)), layer


def _low_rank(layer: Affine, states: Floats, rank: int) -> tuple[Affine, Affine]:
    """Two thin products whose result is close to the logits, up to a constant, for centred states like these."""
    variances, axes = np.linalg.eigh(np.cov(states.T))
    spread = np.sqrt(np.maximum(variances, 0) + np.median(variances) + 1e-12)  # real text varies more than a sample
    whitened = layer.weight @ (axes * spread).astype(np.float32)  # without whitening, the best token is often missed
    basis = np.linalg.eigh(whitened.T @ whitened)[1][:, ::-1]
    kept, lost = np.hsplit(whitened @ basis, [rank])
    share = np.sqrt(kept.std(axis=0))  # of the range, between the two 8-bit factors
    project = (axes / spread @ basis[:, :rank] * share).T.astype(np.float32)
    # The tokens that the estimate knows least about get the benefit of two standard deviations of doubt.
    prior = layer.bias + 2 * np.linalg.norm(lost, axis=1)
    return Affine(project, np.zeros(rank, np.float32)), Affine(
        (kept / share).astype(np.float32), prior.astype(np.float32)
    )
