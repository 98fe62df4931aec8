"""Matrix products with 8-bit weights, a scale for each weight column and a scale for each activation row.

Sums are exact integers and no scale is shared between rows, so a row's result does not depend on its batch.
"""

from typing import NamedTuple

import numpy as np

from senmon.engines.neural.arrays import Bytes, Floats, Indices, Ints
from senmon.engines.neural.int8.compiler import inline, kernel
from senmon.engines.neural.int8.simd import (
    LARGEST_WEIGHT,
    LINE,
    REGISTER_LANES,
    WIDE,
    ZERO_POINT,
    Vector,
    convert,
    dot4,
    fold_max,
    lanes_above,
    load,
    lowest_bit,
    magnitude,
    prefetch,
    reinterpret,
    repeat,
    store,
)

# A tile of sums stays in registers: 6 x 64 fills 24 of AVX-512's 32, and 4 x 16 half of AVX2's 16.
PANEL, TILE_ROWS = (64, 6) if REGISTER_LANES == 16 else (16, 4)
QUADS_IN_LINE = LINE // 4


class Linear(NamedTuple):
    """Weights in the order in which `multiply` reads them. A quad is four consecutive bytes, held as one int32."""

    centre: Floats  # [inputs]: subtracted from an input before it is quantised
    balance: Floats  # [inputs]: multiplies it next, to even out the channels; the weights undo both
    quads: Ints  # [panels, inputs / 4, PANEL]
    offsets: Ints  # [outputs]: what the activations' zero point adds to each sum, negated
    scales: Floats  # [outputs]
    bias: Floats  # [outputs]


class Table(NamedTuple):
    """Weights that are read a row at a time."""

    rows: Bytes
    scales: Floats  # one for each row


class Sparse(NamedTuple):
    """Weights whose inputs are mostly zero, in strips that stay in the processor's cache while all rows use them."""

    strips: Bytes  # [outputs / WIDE, inputs, WIDE]
    scales: Floats  # [inputs]


def as_table(matrix: Floats, largest: int = 127) -> Table:
    scales = (np.maximum(np.abs(matrix).max(axis=1), 1e-20) / largest).astype(np.float32)
    return Table(np.ascontiguousarray(np.rint(matrix / scales[:, None]), np.int8), scales)


def as_sparse(matrix: Floats) -> Sparse:
    """Quantise and pack a matrix of [outputs, inputs]."""
    rows, scales = as_table(matrix.T)
    return Sparse(rows.reshape(len(rows), -1, WIDE).transpose(1, 0, 2).copy(), scales)


def as_linear(matrix: Floats, bias: Floats, centre: Floats, balance: Floats) -> Linear:
    """Quantise and pack a matrix of [outputs, inputs]."""
    rows, scales = as_table(matrix / balance, LARGEST_WEIGHT)
    quads = rows.view(np.int32).reshape(len(rows) // PANEL, PANEL, -1).transpose(0, 2, 1)
    offsets = -ZERO_POINT * rows.sum(axis=1, dtype=np.int32)
    return Linear(centre, balance, np.ascontiguousarray(quads), offsets, scales, bias + matrix @ centre)


@inline
def quantise(x: Floats, first: int, count: int, linear: Linear, quads: Ints, scales: Floats) -> None:
    """Round `count` rows of `x`, from row `first` on, to the bytes that `linear` multiplies."""
    width = linear.centre.size
    for row in range(count):
        start, largest = (first + row) * width, repeat(np.float32(1e-20), WIDE)
        for i in range(0, width, WIDE):
            values = (load(x, start + i, WIDE) - load(linear.centre, i, WIDE)) * load(linear.balance, i, WIDE)
            largest = max(largest, magnitude(values))
        scales[row] = fold_max(largest, 1) / np.float32(127)
        inverse = np.float32(1) / scales[row]
        for i in range(0, width, WIDE):
            values = (load(x, start + i, WIDE) - load(linear.centre, i, WIDE)) * load(linear.balance, i, WIDE)
            store(quads, (row * width + i) // 4, reinterpret(convert(values * inverse + ZERO_POINT, np.int8), np.int32))


@inline
def _finish(sums: Vector, linear: Linear, column: int, scale: float, out: Floats, index: int) -> None:
    scales = load(linear.scales, column, PANEL) * scale
    store(out, index, convert(sums, np.float32) * scales + load(linear.bias, column, PANEL))


@inline
def _tile(height: int, quads: Ints, scales: Floats, row: int, linear: Linear, panel: int, out: Floats, at: int) -> None:
    depth, width, column = linear.quads.shape[1], out.shape[1], panel * PANEL
    first, weights_at = row * depth, panel * depth * PANEL
    # Successive tiles fetch successive parts of the next panel, so that it arrives while this one is in use.
    ahead = weights_at + depth * PANEL + row // TILE_ROWS % (PANEL // QUADS_IN_LINE) * depth * QUADS_IN_LINE
    s0 = s1 = s2 = s3 = s4 = s5 = load(linear.offsets, column, PANEL)
    for k in range(depth):
        prefetch(linear.quads, ahead + k * QUADS_IN_LINE)
        weights = load(linear.quads, weights_at + k * PANEL, PANEL)
        s0 = dot4(s0, repeat(load(quads, first + k, 1), PANEL), weights)
        s1 = dot4(s1, repeat(load(quads, first + depth + k, 1), PANEL), weights)
        if height > 2:
            s2 = dot4(s2, repeat(load(quads, first + 2 * depth + k, 1), PANEL), weights)
            s3 = dot4(s3, repeat(load(quads, first + 3 * depth + k, 1), PANEL), weights)
        if height > 4:
            s4 = dot4(s4, repeat(load(quads, first + 4 * depth + k, 1), PANEL), weights)
            s5 = dot4(s5, repeat(load(quads, first + 5 * depth + k, 1), PANEL), weights)
    at += row * width
    _finish(s0, linear, column, scales[row], out, at)
    _finish(s1, linear, column, scales[row + 1], out, at + width)
    if height > 2:
        _finish(s2, linear, column, scales[row + 2], out, at + 2 * width)
        _finish(s3, linear, column, scales[row + 3], out, at + 3 * width)
    if height > 4:
        _finish(s4, linear, column, scales[row + 4], out, at + 4 * width)
        _finish(s5, linear, column, scales[row + 5], out, at + 5 * width)


@inline
def multiply_quads(count: int, quads: Ints, scales: Floats, linear: Linear, start: int, out: Floats) -> None:
    """Fill `count` rows of `out` with the product's columns from `start` on. Buffers hold an even number of rows."""
    for column in range(0, out.shape[1], PANEL):
        panel = (start + column) // PANEL
        for row in range(0, count, TILE_ROWS):
            if TILE_ROWS > 4 and count - row > 4:
                _tile(6, quads, scales, row, linear, panel, out, column)
            elif count - row > 2:
                _tile(4, quads, scales, row, linear, panel, out, column)
            else:
                _tile(2, quads, scales, row, linear, panel, out, column)


@kernel
def multiply(count: int, x: Floats, linear: Linear, out: Floats) -> None:
    """Apply `linear` to the first `count` rows of `x`."""
    quads, scales = np.empty((count + 1) * linear.quads.shape[1], np.int32), np.zeros(count + 1, np.float32)
    quantise(x, 0, count, linear, quads, scales)
    multiply_quads(count, quads, scales, linear, 0, out)


@inline
def list_active(count: int, hidden: Floats, sparse: Sparse, lines: Ints, factors: Floats, ends: Indices) -> None:
    """List each row's positive inputs: where their weights lie in a strip, and what multiplies those."""
    inputs, found = sparse.scales.size, np.uint64(0)
    for row in range(count):
        for start in range(0, inputs, WIDE):
            positive = lanes_above(load(hidden, row * inputs + start, WIDE), 0)
            while positive:
                unit = np.uint64(start + lowest_bit(positive))
                lines[found], factors[found] = unit * WIDE, hidden[row, unit] * sparse.scales[unit]
                prefetch(sparse.strips, unit * WIDE)
                found += np.uint64(1)
                positive &= positive - 1
        ends[row] = found


@inline
def multiply_listed(count: int, sparse: Sparse, lines: Ints, factors: Floats, ends: Indices, out: Floats) -> None:
    strips, inputs, _ = sparse.strips.shape
    for strip in range(strips):
        start, first = strip * inputs * WIDE, 0
        for row in range(count):
            sums = repeat(np.float32(0), WIDE)
            for i in range(np.uint64(first), np.uint64(ends[row])):
                prefetch(sparse.strips, start + inputs * WIDE + lines[i])
                sums += convert(load(sparse.strips, start + lines[i], WIDE), np.float32) * factors[i]
            store(out, (row * strips + strip) * WIDE, sums)
            first = ends[row]


@kernel
def multiply_sparse(count: int, hidden: Floats, sparse: Sparse, out: Floats) -> None:
    """Apply `sparse` to the ReLU of `hidden`, reading only the weights of the inputs that are positive."""
    most = count * sparse.scales.size
    lines, factors, ends = np.empty(most, np.int32), np.empty(most, np.float32), np.empty(count, np.intp)
    list_active(count, hidden, sparse, lines, factors, ends)
    multiply_listed(count, sparse, lines, factors, ends, out)
