"""The Transformer's forward pass over rows of tokens, with no padding and no reordering of caches.

Every token that has been read, of a source or of a hypothesis, owns one entry in a pool. A row finds its past
through the list of its ancestors' entries, so hypotheses share what they have in common, and a sentence's
cross-attention keys are stored once for its whole beam.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from senmon.engines.neural.arrays import Floats, Indices, Ints
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.int8.attention import Cache, Reach, attend, remember
from senmon.engines.neural.int8.elementwise import ACTIVATIONS, activate, add_and_normalise
from senmon.engines.neural.int8.output import exact_logits, predict
from senmon.engines.neural.int8.products import Linear, Sparse, multiply, multiply_sparse
from senmon.engines.neural.int8.simd import LINE
from senmon.engines.neural.int8.weights import Layer, Stack, Weights
from senmon.engines.neural.runtime import LONGEST, START, Forced, Prediction

# Enough rows to use each weight many times while it is in the processor's cache, and few enough to stay there too.
_STEP_ROWS = 180
_ENCODER_ROWS = 192
_SOURCE_TOKENS = 4096  # in all sentences under way; this bounds the pool
_FREE, _FORCED = -1, -2  # owners of entries, beside slots
_NO_BIAS, _NO_SHARES = np.empty((0, 0, 0), np.float32), np.empty((0, 0), np.float32)


def aligned(rows: int, width: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = rows * width * np.dtype(dtype).itemsize
    block = np.zeros(size + LINE, np.uint8)
    return np.ndarray((rows, width), dtype, block, -block.ctypes.data % LINE)


def _cache(entries: int, stack: Stack) -> Cache:
    width = 2 * stack.layers[0].attended.centre.size
    return Cache(aligned(entries, width, np.int8), aligned(entries, 2 * stack.heads, np.float32))


def _packed(sequences: Sequence[Sequence[int]]) -> tuple[Indices, Ints, Ints, Ints]:
    """Sequences end to end as rows: each row's token, sequence and position, and each sequence's length."""
    lengths = np.array([len(sequence) for sequence in sequences], np.int32)
    owners = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    positions = np.arange(len(owners), dtype=np.int32) - (lengths.cumsum(dtype=np.int32) - lengths)[owners]
    return np.fromiter(chain.from_iterable(sequences), np.intp), owners, positions, lengths


def _table(entries: Ints, owners: Ints, positions: Ints) -> Ints:
    table = np.zeros((owners[-1] + 1, positions.max() + 1), np.int32)
    table[owners, positions] = entries
    return table


def _normalised(shares: Floats) -> Floats:
    """Rows that sum to 1. They are added up in order, since `sum` rounds differently as the batch pads them."""
    shares /= shares.cumsum(axis=1)[:, -1:]
    return shares


class Int8Decoder:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._buffers: dict[tuple[str, int], Floats] = {}
        self._scratch = _cache(LONGEST, weights.encoder)  # the encoder needs a layer's keys only during that layer
        self._caches = [_cache(0, weights.decoder) for _ in weights.decoder.layers]
        self._owners = np.empty(0, np.int32)  # the slot that holds each entry of the pool
        self._entry_tokens = np.empty(0, np.int32)  # for the entries of sources
        self._waiting: dict[int, Sequence[int]] = {}  # sources are encoded together, at the next step
        self._source_entries, self._source_lengths = np.zeros((0, LONGEST), np.int32), np.zeros(0, np.int32)
        self._ancestry, self._positions = np.zeros((1, 0), np.int32), np.zeros(1, np.int32)
        self._rows = 0
        self._states, self._totals = _NO_SHARES, np.empty(0, np.float32)

    def has_room(self) -> bool:
        tokens = self._source_lengths.sum()
        return bool(not tokens or (self._rows + 2 * len(self._waiting) < _STEP_ROWS and tokens < _SOURCE_TOKENS))

    def encode(self, slot: int, source: Input) -> None:
        if slot >= len(self._source_lengths):
            self._source_entries = np.pad(self._source_entries, ((0, slot + 1), (0, 0)))
            self._source_lengths = np.pad(self._source_lengths, (0, slot + 1))
        self._waiting[slot], self._source_lengths[slot] = source.tokens, len(source.tokens)

    def release(self, slot: int) -> None:
        self._owners[self._owners == slot] = _FREE
        self._source_lengths[slot] = 0
        if not self._source_lengths.any():
            self._rows = 0

    def step(self, slots: Indices, parents: Indices, tokens: Indices, k: int, attention: bool) -> Prediction:
        if self._waiting:
            table = self._encode(list(self._waiting.values()), list(self._waiting))
            self._source_entries[list(self._waiting), : table.shape[1]] = table
            self._waiting.clear()
        self._rows, owners = len(tokens), slots.astype(np.int32)
        rows, entries = np.arange(self._rows, dtype=np.int32), self._take(owners)
        positions = self._positions = np.where(parents == START, 0, self._positions[parents] + 1)
        inherited = self._ancestry[parents, : positions.max()]
        self._ancestry = np.empty((self._rows, inherited.shape[1] + 1), np.int32)
        self._ancestry[:, :-1], self._ancestry[rows, positions] = inherited, entries
        past = Reach(self._ancestry, rows, positions + 1, positions)
        source = Reach(self._source_entries, owners, self._source_lengths[slots], positions)
        shares = np.zeros((self._rows, source.lengths.max()), np.float32) if attention else _NO_SHARES
        states = self._forward(self._weights.decoder, tokens, entries, self._caches, past, source, shares)
        best, scores = self._predict(states, source, k)
        return Prediction(best, scores, states[: self._rows], _normalised(shares) if attention else None)

    def log_probabilities(self, rows: Indices, tokens: Indices) -> Floats:
        logits = np.empty(len(rows), np.float32)
        exact_logits(self._states, self._weights.output, rows, tokens, logits)
        logits -= self._totals[rows]
        return logits.clip(max=0)  # the denominator is partly estimated

    def force(self, pairs: Sequence[tuple[Input, Sequence[int]]]) -> list[Forced]:
        sources, targets = [source.tokens for source, _ in pairs], [target for _, target in pairs]
        source_table = self._encode(sources, [_FORCED] * len(pairs))
        tokens, owners, positions, lengths = _packed(targets)
        entries = self._take(np.full(len(tokens), _FORCED, np.int32))
        past = Reach(_table(entries, owners, positions), owners, positions + 1, positions)
        source = Reach(source_table, owners, np.array([len(ids) for ids in sources], np.int32)[owners], positions)
        previous = np.where(positions == 0, self._weights.start, np.roll(tokens, 1))
        shares = np.zeros((len(tokens), source.lengths.max()), np.float32)
        states = self._forward(self._weights.decoder, previous, entries, self._caches, past, source, shares)
        self._owners[self._owners == _FORCED] = _FREE
        self._predict(states, source, 1)
        scores, ends = self.log_probabilities(np.arange(len(tokens)), tokens), lengths.cumsum()
        shares = _normalised(shares)
        return [
            Forced(states[a:b].copy(), scores[a:b], shares[a:b, : len(ids)])
            for a, b, ids in zip(ends - lengths, ends, sources, strict=True)
        ]

    def _take(self, owners: Ints) -> Ints:
        """A free entry of the pool for each of `owners`."""
        free = np.flatnonzero(self._owners == _FREE)[: len(owners)]
        if len(free) < len(owners):
            used, size = len(self._owners), (len(self._owners) + len(owners)) * 3 // 2
            self._owners = np.pad(self._owners, (0, size - used), constant_values=_FREE)
            self._entry_tokens = np.pad(self._entry_tokens, (0, size - used))
            for layer, old in enumerate(self._caches):
                new = self._caches[layer] = _cache(size, self._weights.decoder)
                new.entries[:used], new.scales[:used] = old
            return self._take(owners)
        self._owners[free] = owners
        return free.astype(np.int32)

    def _encode(self, sources: Sequence[Sequence[int]], slots: Sequence[int]) -> Ints:
        """Store the sources' cross-attention keys and values. Return the entries of each source."""
        tokens, owners, positions, lengths = _packed(sources)
        entries = self._take(np.array(slots, np.int32)[owners])
        self._entry_tokens[entries] = tokens
        encoder, start = self._weights.encoder, 0
        for end in lengths.cumsum():
            if end < len(tokens) and end + lengths[owners[end]] - start <= _ENCODER_ROWS:
                continue
            rows, group, group_positions = (
                np.arange(end - start, dtype=np.int32),
                owners[start:end],
                positions[start:end],
            )
            reach = Reach(_table(rows, group, group_positions), group, lengths[group], group_positions)
            states = self._forward(encoder, tokens[start:end], rows, [self._scratch] * len(encoder.layers), reach)
            for layer, cache in zip(self._weights.decoder.layers, self._caches, strict=True):
                assert layer.cross_key_value
                remember(self._apply(layer.cross_key_value, states, len(rows)), entries[start:end], cache)
            start = end
        return _table(entries, owners, positions)

    def _forward(
        self,
        stack: Stack,
        tokens: Indices,
        entries: Ints,
        caches: Sequence[Cache],
        own: Reach,
        source: Reach | None = None,
        shares: Floats = _NO_SHARES,
    ) -> Floats:
        """Run the encoder or the decoder, and return its last states. The rows' keys and values go to `entries`."""
        weights, count, norms = self._weights, len(tokens), iter(stack.norms)
        residual, x = (self._buffer(name, count, stack.embedding.shape[1]) for name in ("residual", "normalised"))
        attended = self._buffer("attended", count, stack.layers[0].attended.centre.size)

        def add(update: Floats) -> None:
            add_and_normalise(
                count, update, residual, next(norms), weights.width, weights.epsilon, weights.norm_after, x
            )

        embedded = stack.embedding[tokens]
        if stack.positions.size:
            embedded += stack.positions[own.positions]
        if weights.norm_after:
            residual[:count] = x[:count] = embedded
        else:
            residual[:count] = 0
            add(embedded)
        for layer, cache in zip(stack.layers, caches, strict=True):
            projected = self._apply(layer.query_key_value, x, count)
            remember(projected, entries, cache)
            attend(projected, cache, own, stack.position_bias, attended, _NO_SHARES)
            add(self._apply(layer.attended, attended, count))
            if source and layer.cross_query and layer.cross_attended:
                attend(self._apply(layer.cross_query, x, count), cache, source, _NO_BIAS, attended, shares)
                add(self._apply(layer.cross_attended, attended, count))
            add(self._feed_forward(layer, x, count))
        return x

    def _feed_forward(self, layer: Layer, x: Floats, count: int) -> Floats:
        hidden = self._apply(layer.up, x, count)
        if isinstance(layer.down, Sparse):
            out = self._buffer("down", count, x.shape[1])
            multiply_sparse(count, hidden, layer.down, out)
            return out
        activated = self._buffer("activated", count, layer.down.centre.size)
        activate(count, hidden, *ACTIVATIONS[self._weights.activation], activated)
        return self._apply(layer.down, activated, count)

    def _predict(self, states: Floats, source: Reach, k: int) -> tuple[Ints, Floats]:
        output, count = self._weights.output, len(source.owners)
        tokens, scores = np.empty((count, k), np.int32), np.empty((count, k), np.float32)
        self._states, self._totals = states, np.empty(count, np.float32)
        projected = self._apply(output.project, states, count)
        predict(states, projected, output, source, self._entry_tokens, tokens, scores, self._totals)
        return tokens, scores

    def _apply(self, linear: Linear, x: Floats, count: int) -> Floats:
        """The product, in a buffer that the next product of the same width will overwrite."""
        out = self._buffer("product", count, linear.scales.size)
        multiply(count, x, linear, out)
        return out

    def _buffer(self, name: str, rows: int, width: int) -> Floats:
        buffer = self._buffers.get((name, width))
        if buffer is None or len(buffer) <= rows:  # products round the number of rows up
            buffer = self._buffers[name, width] = aligned(2 * rows, width, np.float32)
        return buffer
