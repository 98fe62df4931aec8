"""From an adapter's float weights to the form that the kernels read: checked against the model, and quantised."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from senmon.engines.neural.adapter import REMEDY, SEGMENTS, Adapter
from senmon.engines.neural.architectures import Affine
from senmon.engines.neural.arrays import Floats, Indices
from senmon.engines.neural.int8.bottlenecks import as_bottleneck
from senmon.engines.neural.int8.conversion import interleaved, padded
from senmon.engines.neural.int8.low_rank import END, as_terms
from senmon.engines.neural.int8.simd import aligned
from senmon.engines.neural.int8.weights import Layer, Stack, Weights
from senmon.errors import ModelError

_KEPT = 64  # adapters; one of rank 16 for t5-small takes 2.5 MB
# The products of a checkpoint that each one of a Layer joins, in the order of its columns.
_JOINED = {
    "query_key_value": ("query", "key", "value"),
    "attended": ("attended",),
    "up": ("feed_up", "feed_gate"),
    "down": ("feed_down",),
    "cross_query": ("cross_query",),
    "cross_key_value": ("cross_key", "cross_value"),
    "cross_attended": ("cross_attended",),
}
LAYER_PARTS = *Layer._fields, "bottleneck"
OUTPUT_BIAS, GATE = range(2)

Fields = Iterable[NDArray[Any]]


class Fitted(NamedTuple):
    """An adapter for one converted model. Its addresses, which are 0 for what it lacks, are valid while it lives."""

    addresses: Indices  # [each encoder layer, each decoder layer and the output; LAYER_PARTS, or OUTPUT_BIAS and GATE]
    block: NDArray[np.uint8]  # what they point into
    tokens: Floats | None
    segments: Floats | None
    context_gate: Floats | None  # the pointer's weights for the encoder's states


def fitter(model: Weights) -> Callable[[Adapter], Fitted]:
    """A function that fits adapters to a model, and keeps the most recent."""
    return lru_cache(_KEPT)(lambda adapter: _Fitting(adapter, model).fitted())


def no_addresses(model: Weights) -> Indices:
    return np.zeros((len(model.encoder.layers) + len(model.decoder.layers) + 1, len(LAYER_PARTS)), np.intp)


class _Fitting:
    def __init__(self, adapter: Adapter, model: Weights) -> None:
        self._adapter, self._model = adapter, model
        self._unused = dict(adapter.weights.items())

    def fitted(self) -> Fitted:
        adapter, model, width, records = self._adapter, self._model, self._model.width, []
        for side, stack in ("encoder", model.encoder), ("decoder", model.decoder):
            for number, layer in enumerate(stack.layers):
                records += [self._update(f"{side}.{number}", stack, layer, field) for field in Layer._fields]
                records.append(self._bottleneck(f"{side}.{number}.bottleneck"))
        gate = self._optional("gate", 2 * width + 1)
        records += [self._output_bias(), () if gate is None else (padded(gate[width:-1], 0), gate[-1:])]
        needs_tokens = adapter.tags or adapter.terms == "leca"
        tokens = (self._take if needs_tokens else self._optional)("tokens", 1 + len(adapter.tags), width)
        segments, addresses = self._optional("segments", SEGMENTS, width), no_addresses(model)
        block = _laid_out(records, addresses.ravel())
        if self._unused:
            raise self._misfit(f"the model has no place for {min(self._unused)}")
        return Fitted(addresses, block, tokens, segments, None if gate is None else gate[:width])

    def _update(self, name: str, stack: Stack, layer: Layer, field: str) -> Fields:
        product, width, fields = getattr(layer, field), self._model.width, list[NDArray[Any]]()
        inputs = stack.hidden if field == "down" else stack.inner if field.endswith("attended") else width
        into_heads = "query" in field or "key" in field
        outputs = stack.hidden if field == "up" else stack.inner if into_heads else width
        for place, part in enumerate(_JOINED[field] if product else ()):
            if f"{name}.{part}.down" not in self._unused:
                continue
            down = self._take(f"{name}.{part}.down", None, inputs)
            up = self._take(f"{name}.{part}.up", outputs, len(down))
            if into_heads:
                up = interleaved(up * stack.query_scale if part.endswith("query") else up, stack.heads)
            elif field.endswith("attended"):
                down = interleaved(down.T, stack.heads).T
            up = padded(up, 0)
            if place and (place + 1) * len(up) > product.scales.size:
                raise self._misfit(f"the model has no place for {name}.{part}")
            fields += as_terms(padded(down, 1), up, place * len(up), product)
        return [*fields, END] if fields else ()

    def _bottleneck(self, name: str) -> Iterator[NDArray[Any]]:
        width = self._model.width
        if (down := self._optional(f"{name}.down", None, width)) is not None:
            yield from as_bottleneck(
                Affine(self._take(f"{name}.gain", width), self._take(f"{name}.bias", width)),
                Affine(down, self._take(f"{name}.down_bias", len(down))),
                Affine(self._take(f"{name}.up", width, len(down)), self._take(f"{name}.up_bias", width)),
            )

    def _output_bias(self) -> Iterator[NDArray[Any]]:
        size, estimated = self._model.output.bias.size, self._model.output.estimate.bias.size
        if (bias := self._optional("output_bias", None)) is not None:
            if not size <= len(bias) <= max(size, len(self._model.decoder.embedding)):  # T5 has rows beyond its text
                raise self._misfit(f"output_bias is for {len(bias)} tokens, and the model writes {size}")
            yield np.pad(bias[:size], (0, estimated - size))

    def _optional(self, name: str, *shape: int | None) -> Floats | None:
        return self._take(name, *shape) if name in self._unused else None

    def _take(self, name: str, *shape: int | None) -> Floats:
        """A weight of the given shape, where None is any size."""
        if name not in self._unused:
            raise self._misfit(f"it lacks {name}")
        weight = np.asarray(self._unused.pop(name), np.float32)
        expected = tuple(size or found or 1 for size, found in zip(shape, (*weight.shape, 0, 0), strict=False))
        if weight.shape != expected:
            raise self._misfit(f"{name} has the shape {weight.shape}, and the model needs {expected}")
        return weight

    def _misfit(self, cause: str) -> ModelError:
        return ModelError(f"{self._adapter.name} does not fit the model: {cause}. {REMEDY}")


def _laid_out(records: Iterable[Fields], addresses: Indices) -> NDArray[np.uint8]:
    """One block with the records end to end. The address of each that has any fields goes into `addresses`."""
    fields = [[field.ravel().view(np.uint8) for field in record] for record in records]
    sizes = np.array([sum(map(len, record)) for record in fields])
    block: NDArray[np.uint8] = aligned(1, sizes.sum(), np.uint8)[0]
    np.concatenate([block[:0], *(field for record in fields for field in record)], out=block)
    addresses[: len(sizes)] = np.where(sizes, block.ctypes.data + sizes.cumsum() - sizes, 0)
    return block
