"""Decoding rows of tokens, with no padding and no reordering of caches.

Every token that has been read, of a source or of a hypothesis, owns one entry in a pool. A row finds its past
through the list of its ancestors' entries, so hypotheses share what they have in common, and a sentence's
cross-attention keys are stored once for its whole beam.
"""

from collections.abc import Callable, Sequence
from itertools import chain, repeat

import numpy as np

from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.arrays import Floats, Indices, Ints
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.int8.attention import GROUP, Cache, Reach, remember
from senmon.engines.neural.int8.elementwise import standardise
from senmon.engines.neural.int8.fitting import GATE, OUTPUT_BIAS, Fitted, no_addresses
from senmon.engines.neural.int8.forward import NO_SHARES, NOTHING, Forward, by_layer
from senmon.engines.neural.int8.output import exact_logits, predict
from senmon.engines.neural.int8.pointer import Copies, add_copies, offer_copies, point
from senmon.engines.neural.int8.simd import aligned
from senmon.engines.neural.int8.weights import Stack
from senmon.engines.neural.runtime import LONGEST, START, Forced, Prediction

# Enough rows to use each weight many times while it is in the processor's cache, and few enough to stay there too.
_STEP_ROWS = 180
_ENCODER_ROWS = 192
_SOURCE_TOKENS = 4096  # in all sentences under way; this bounds the pool
_FREE, _FORCED = -1, -2  # owners of entries, beside slots


def _cache(entries: int, stack: Stack) -> Cache:
    width, heads = stack.layers[0].attended.centre.size, stack.heads + -stack.heads % GROUP
    return Cache(aligned(entries, 2 * width, np.int8), aligned(entries, 2 * heads, np.float32))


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


def _embedded(stack: Stack, tokens: Indices, positions: Ints | Indices) -> Floats:
    return stack.embedding[tokens] + stack.positions[positions] if stack.positions.size else stack.embedding[tokens]


def _embedded_source(stack: Stack, source: Input, fitted: Fitted | None) -> Floats:
    tokens = np.array(source.tokens)
    embedded: Floats = stack.embedding[tokens]
    if fitted and fitted.tokens is not None:
        embedded[tokens < 0, : fitted.tokens.shape[1]] = fitted.tokens[~tokens[tokens < 0]]
    if fitted and fitted.segments is not None:
        embedded[:, : fitted.segments.shape[1]] += fitted.segments[list(source.segments) or 0]
    if stack.positions.size:
        embedded += stack.positions[list(source.positions) or slice(len(tokens))]
    return embedded


def _averaged(shares: Floats) -> Floats:
    """Rows that sum to 1. They are added up in order, since `sum` rounds differently as the batch pads them."""
    total: Floats = shares[0] + shares[1]
    total /= total.cumsum(axis=1)[:, -1:]
    return total


class Int8Decoder:
    def __init__(self, forward: Forward, fit: Callable[[Adapter], Fitted]) -> None:
        self._forward, self._weights, self._fit = forward, forward.weights, fit
        # The encoder needs a layer's keys only during that layer.
        self._scratch = [_cache(LONGEST, self._weights.encoder)] * len(self._weights.encoder.layers)
        self._caches = [_cache(0, self._weights.decoder) for _ in self._weights.decoder.layers]
        self._owners = np.empty(0, np.int32)  # the slot that holds each entry of the pool
        self._entry_tokens, self._entry_gates = np.empty(0, np.int32), np.empty(0, np.float32)  # for those of sources
        self._waiting: dict[int, Input] = {}  # sources are encoded together, at the next step
        self._source_entries, self._source_lengths = np.zeros((0, LONGEST), np.int32), np.zeros(0, np.int32)
        self._fitted: dict[int, Fitted] = {}  # by slot; holding them keeps their addresses valid
        self._no_addresses = no_addresses(self._weights)
        self._slot_addresses = self._no_addresses[..., None][..., :0]  # a last axis for the slots
        self._ancestry, self._positions = np.zeros((1, 0), np.int32), np.zeros(1, np.int32)
        self._rows = 0
        # What `log_probabilities` needs of the latest rows.
        self._states, self._totals, self._biases = NO_SHARES[0], np.empty(0, np.float32), np.empty(0, np.intp)
        self._copies: Copies | None = None
        self._in_use: Sequence[Fitted | None] = ()  # `_biases` points into them

    def has_room(self) -> bool:
        tokens = self._source_lengths.sum()
        return bool(not tokens or (self._rows + 2 * len(self._waiting) < _STEP_ROWS and tokens < _SOURCE_TOKENS))

    def encode(self, slot: int, source: Input) -> None:
        if slot >= len(self._source_lengths):
            self._source_entries = np.pad(self._source_entries, ((0, slot + 1), (0, 0)))
            self._source_lengths = np.pad(self._source_lengths, (0, slot + 1))
            self._slot_addresses = np.pad(self._slot_addresses, ((0, 0), (0, 0), (0, slot + 1)))
        if source.adapter:
            self._fitted[slot] = self._fit(source.adapter)
        self._slot_addresses[..., slot] = self._fitted[slot].addresses if source.adapter else 0
        self._waiting[slot], self._source_lengths[slot] = source, len(source.tokens)

    def release(self, slot: int) -> None:
        self._owners[self._owners == slot] = _FREE
        self._source_lengths[slot] = 0
        self._fitted.pop(slot, None)
        if not self._source_lengths.any():
            self._rows = 0

    def step(self, slots: Indices, parents: Indices, tokens: Indices, k: int, attention: bool) -> Prediction:
        if self._waiting:
            joining = list(self._waiting)
            table = self._encode(list(self._waiting.values()), [self._fitted.get(slot) for slot in joining], joining)
            self._source_entries[joining, : table.shape[1]] = table
            self._waiting.clear()
        self._rows, owners = len(tokens), slots.astype(np.int32)
        rows, entries = np.arange(self._rows, dtype=np.int32), self._take(owners)
        positions = self._positions = np.where(parents == START, 0, self._positions[parents] + 1)
        inherited = self._ancestry[parents, : positions.max()]
        self._ancestry = np.empty((self._rows, inherited.shape[1] + 1), np.int32)
        self._ancestry[:, :-1], self._ancestry[rows, positions] = inherited, entries
        past = Reach(self._ancestry, rows, positions + 1, positions)
        source = Reach(self._source_entries, owners, self._source_lengths[slots], positions)
        self._in_use = list(self._fitted.values())
        addresses = self._slot_addresses[len(self._scratch) :].take(slots, axis=2) if self._fitted else None
        return self._decode(tokens, addresses, entries, past, source, k, attention)

    def log_probabilities(self, rows: Indices, tokens: Indices) -> Floats:
        scores = np.empty(len(rows), np.float32)
        exact_logits(self._states, self._biases, self._weights.output, rows, tokens, scores)
        scores -= self._totals[rows]
        if self._copies:
            add_copies(self._copies, rows, tokens, scores)
        return scores.clip(max=0)  # the denominator is partly estimated

    def force(self, pairs: Sequence[tuple[Input, Sequence[int]]]) -> list[Forced]:
        sources, targets = [source for source, _ in pairs], [target for _, target in pairs]
        fitted = self._in_use = [self._fit(source.adapter) if source.adapter else None for source in sources]
        source_table = self._encode(sources, fitted, [_FORCED] * len(pairs))
        source_lengths = np.array([len(source.tokens) for source in sources], np.int32)
        tokens, owners, positions, lengths = _packed(targets)
        entries = self._take(np.full(len(tokens), _FORCED, np.int32))
        past = Reach(_table(entries, owners, positions), owners, positions + 1, positions)
        source = Reach(source_table, owners, source_lengths[owners], positions)
        previous = np.where(positions == 0, self._weights.start, np.roll(tokens, 1))
        addresses = self._addresses(fitted, owners)[len(self._scratch) :] if any(fitted) else None
        *_, states, shares = self._decode(previous, addresses, entries, past, source, 1, attention=True)
        assert shares is not None
        self._owners[self._owners == _FORCED] = _FREE
        scores, ends = self.log_probabilities(np.arange(len(tokens)), tokens), lengths.cumsum()
        return [
            Forced(states[a:b].copy(), scores[a:b], shares[a:b, :length])
            for a, b, length in zip(ends - lengths, ends, source_lengths, strict=True)
        ]

    def _take(self, owners: Ints) -> Ints:
        """A free entry of the pool for each of `owners`."""
        free = np.flatnonzero(self._owners == _FREE)[: len(owners)]
        if len(free) < len(owners):
            used, size = len(self._owners), (len(self._owners) + len(owners)) * 3 // 2
            self._owners = np.pad(self._owners, (0, size - used), constant_values=_FREE)
            self._entry_tokens = np.pad(self._entry_tokens, (0, size - used))
            self._entry_gates = np.pad(self._entry_gates, (0, size - used))
            for layer, old in enumerate(self._caches):
                new = self._caches[layer] = _cache(size, self._weights.decoder)
                new.entries[:used], new.scales[:used] = old
            return self._take(owners)
        self._owners[free] = owners
        return free.astype(np.int32)

    def _addresses(self, fitted: Sequence[Fitted | None], owners: Ints) -> Indices:
        """Those of each row's adapter, along a last axis."""
        return np.stack([each.addresses if each else self._no_addresses for each in fitted], axis=2).take(owners, 2)

    def _encode(self, sources: Sequence[Input], fitted: Sequence[Fitted | None], slots: Sequence[int]) -> Ints:
        """Store the sources' cross-attention keys and values. Return the entries of each source."""
        tokens, owners, positions, lengths = _packed([source.tokens for source in sources])
        entries, first, start = self._take(np.array(slots, np.int32)[owners]), 0, 0
        self._entry_tokens[entries] = tokens
        for last, end in enumerate(lengths.cumsum(), 1):
            if last == len(sources) or end + lengths[last] - start > _ENCODER_ROWS:
                self._encode_together(sources[first:last], fitted[first:last], entries[start:end])
                first, start = last, end
        return _table(entries, owners, positions)

    def _encode_together(self, sources: Sequence[Input], fitted: Sequence[Fitted | None], entries: Ints) -> None:
        encoder, (_, owners, positions, lengths) = self._weights.encoder, _packed([each.tokens for each in sources])
        rows = np.arange(len(owners), dtype=np.int32)
        reach = Reach(_table(rows, owners, positions), owners, lengths[owners], positions)
        embedded = np.vstack([_embedded_source(encoder, *each) for each in zip(sources, fitted, strict=True)])
        additions = by_layer(self._addresses(fitted, owners)[:-1]) if any(fitted) else []
        states = self._forward.run(encoder, embedded, additions, rows, self._scratch, reach)
        crossing = additions[len(encoder.layers) :] or repeat(NOTHING)
        for layer, cache, added in zip(self._weights.decoder.layers, self._caches, crossing, strict=False):
            assert layer.cross_key_value
            remember(
                self._forward.apply(layer.cross_key_value, states, len(rows), added.cross_key_value), entries, cache
            )
        for owner, each in enumerate(fitted):
            if each and each.context_gate is not None:
                own = rows[owners == owner]
                self._entry_gates[entries[own]] = (states[own, : self._weights.width] * each.context_gate).sum(axis=1)

    def _decode(
        self,
        tokens: Indices,
        addresses: Indices | None,
        entries: Ints,
        past: Reach,
        source: Reach,
        k: int,
        attention: bool,
    ) -> Prediction:
        """`addresses` are those of the decoder's layers and the output, if any row has an adapter."""
        weights, count, output = self._weights, len(tokens), self._weights.output
        gates = addresses[-1, GATE] if addresses is not None and addresses[-1, GATE].any() else None
        wanted = attention or gates is not None
        shares = np.zeros((2, count, source.lengths.max()), np.float32) if wanted else NO_SHARES
        embedded = _embedded(weights.decoder, tokens, past.positions)
        additions = [] if addresses is None else by_layer(addresses[:-1])
        raw = self._forward.run(weights.decoder, embedded, additions, entries, self._caches, past, source, shares)
        states = self._states = self._forward.buffer("states", count, raw.shape[1])
        standardise(count, raw, weights.centre, weights.spread, states)
        biases = self._biases = np.zeros(count, np.intp) if addresses is None else addresses[-1, OUTPUT_BIAS]
        best, scores = np.empty((count, k), np.int32), np.empty((count, k), np.float32)
        self._totals, self._copies = np.empty(count, np.float32), None
        projected = self._forward.apply(output.project, states, count)
        predict(states, biases, projected, output, source, self._entry_tokens, best, scores, self._totals)
        if gates is not None:
            self._copies = Copies(
                *point(gates, raw, shares[1], source, self._entry_tokens, self._entry_gates, output.bias)
            )
            offer_copies(self._copies, states, biases, output, self._totals, best, scores)
        return Prediction(best, scores, states[:count], _averaged(shares) if attention else None)
