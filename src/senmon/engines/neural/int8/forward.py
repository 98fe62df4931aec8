"""The Transformer's forward pass over rows of tokens, each of which may have its own adapter."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from senmon.engines.neural.arrays import Floats, Indices, Ints
from senmon.engines.neural.int8.attention import Cache, Reach, attend, remember
from senmon.engines.neural.int8.bottlenecks import pass_bottlenecks
from senmon.engines.neural.int8.elementwise import ACTIVATIONS, activate, add_and_normalise
from senmon.engines.neural.int8.low_rank import multiply_adapted, multiply_sparse_adapted
from senmon.engines.neural.int8.products import Linear, Sparse, multiply, multiply_sparse
from senmon.engines.neural.int8.simd import aligned
from senmon.engines.neural.int8.weights import Layer, Stack, Weights

NO_SHARES = np.empty((2, 0, 0), np.float32)
_NO_BIAS, _UNWANTED = np.empty((0, 0, 0), np.float32), NO_SHARES[0]


class Added(NamedTuple):
    """What adapters add to a layer, in the order of LAYER_PARTS: each row's address, or None if no row has one."""

    query_key_value: Indices | None = None
    attended: Indices | None = None
    up: Indices | None = None
    down: Indices | None = None
    cross_query: Indices | None = None
    cross_key_value: Indices | None = None
    cross_attended: Indices | None = None
    bottleneck: Indices | None = None


NOTHING = Added()


def by_layer(addresses: Indices) -> list[Added]:
    """From [layers, LAYER_PARTS, rows]."""
    return [
        Added(*[layer[part] if used else None for part, used in enumerate(parts)])
        for layer, parts in zip(addresses, np.count_nonzero(addresses, axis=2).tolist(), strict=True)
    ]


class Forward:
    """One thread's buffers, and the layers that fill them. A result is valid until the next call."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._buffers: dict[tuple[str, int], Floats] = {}

    def run(
        self,
        stack: Stack,
        embedded: Floats,
        additions: Sequence[Added],
        entries: Ints,
        caches: Sequence[Cache],
        own: Reach,
        source: Reach | None = None,
        shares: Floats = NO_SHARES,
    ) -> Floats:
        """Run the encoder or the decoder, and return its last states. The rows' keys and values go to `entries`.

        `shares` gains the cross-attention of all heads: [the other layers and the last one, rows, source positions].
        """
        weights, count, norms = self.weights, len(embedded), iter(stack.norms)
        residual, x = (self.buffer(name, count, embedded.shape[1]) for name in ("residual", "normalised"))
        attended = self.buffer("attended", count, stack.layers[0].attended.centre.size)

        def add(update: Floats, norm: Floats) -> None:
            add_and_normalise(count, update, residual, norm, weights.width, weights.epsilon, weights.norm_after, x)

        if weights.norm_after:
            residual[:count] = x[:count] = embedded
        else:
            residual[:count] = 0
            add(embedded, next(norms))
        for layer, cache, added in zip(stack.layers, caches, additions or repeat(NOTHING), strict=False):
            projected = self.apply(layer.query_key_value, x, count, added.query_key_value)
            remember(projected, entries, cache)
            attend(projected, cache, own, stack.position_bias, attended, _UNWANTED, stack.heads)
            add(self.apply(layer.attended, attended, count, added.attended), next(norms))
            if source and layer.cross_query and layer.cross_attended:
                queries = self.apply(layer.cross_query, x, count, added.cross_query)
                attend(queries, cache, source, _NO_BIAS, attended, shares[int(layer is stack.layers[-1])], stack.heads)
                add(self.apply(layer.cross_attended, attended, count, added.cross_attended), next(norms))
            add(self._feed_forward(layer, x, count, added), norm := next(norms))
            if added.bottleneck is not None:
                update = self.buffer("down", count, x.shape[1])
                pass_bottlenecks(added.bottleneck, residual, weights.width, update)
                if weights.norm_after:
                    residual[:count] = x[:count] = x[:count] + update[:count]
                else:
                    add(update, norm)
        return x

    def apply(self, linear: Linear, x: Floats, count: int, updates: Indices | None = None) -> Floats:
        """The product, in a buffer that the next product of the same width will overwrite."""
        out = self.buffer("product", count, linear.scales.size)
        if updates is None:
            multiply(count, x, linear, out)
        else:
            multiply_adapted(count, x, linear, updates, out)
        return out

    def buffer(self, name: str, rows: int, width: int) -> Floats:
        buffer = self._buffers.get((name, width))
        if buffer is None or len(buffer) <= rows:  # products round the number of rows up
            buffer = self._buffers[name, width] = aligned(2 * rows, width, np.float32)
        return buffer

    def _feed_forward(self, layer: Layer, x: Floats, count: int, added: Added) -> Floats:
        hidden = self.apply(layer.up, x, count, added.up)
        if isinstance(layer.down, Sparse):
            out = self.buffer("down", count, x.shape[1])
            if added.down is None:
                multiply_sparse(count, hidden, layer.down, out)
            else:
                multiply_sparse_adapted(count, hidden, layer.down, added.down, out)
            return out
        activated = self.buffer("activated", count, layer.down.centre.size)
        activate(count, hidden, *ACTIVATIONS[self.weights.activation], activated)
        return self.apply(layer.down, activated, count, added.down)
