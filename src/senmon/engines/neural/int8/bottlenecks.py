"""Bottleneck adapters (Bapna and Firat 2019), a different one for each row, with 8-bit weights.

Activations stay floats: T5's residual stream has a few channels so large that rounding would erase the others. In
memory, a bottleneck is its number of units, the way down and the way up. A way is, for each WIDE outputs, their
scales, their biases and a line of weights for each input.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from senmon.engines.neural.architectures import Affine
from senmon.engines.neural.arrays import Floats, Indices
from senmon.engines.neural.int8.compiler import inline, kernel
from senmon.engines.neural.int8.conversion import padded
from senmon.engines.neural.int8.products import as_table
from senmon.engines.neural.int8.simd import LINE, WIDE, Vector, convert, fold_sum, load, pointer_to, repeat, store

_EPSILON = 1e-5
_LINES = 8 * WIDE  # where a strip's lines begin, in bytes


def as_bottleneck(norm: Affine, down: Affine, up: Affine) -> Iterator[NDArray[Any]]:
    yield np.full(LINE // 4, len(padded(down.bias, 0)), np.int32)
    for weight, bias in (down.weight * norm.weight, down.bias + down.weight @ norm.bias), up:
        (rows, scales), bias = as_table(padded(weight, 0, 1)), padded(bias, 0)
        for i in range(0, len(rows), WIDE):
            yield from (scales[i : i + WIDE], bias[i : i + WIDE], rows[i : i + WIDE].T)


@inline
def _strip(address: int, x: Floats) -> Vector:
    floats, lines, sums = (
        pointer_to(address, np.float32),
        pointer_to(address + _LINES, np.int8),
        repeat(np.float32(0), WIDE),
    )
    for i in range(x.size):
        sums += convert(load(lines, i * WIDE, WIDE), np.float32) * x[i]
    return sums * load(floats, 0, WIDE) + load(floats, WIDE, WIDE)


@kernel
def pass_bottlenecks(addresses: Indices, states: Floats, width: int, out: Floats) -> None:
    """Fill `out` with what each row's bottleneck adds to it, or with zeros where its address is 0."""
    size = states.shape[1]
    normalised = np.empty(size, np.float32)
    for row, address in enumerate(addresses):
        if not address:
            out[row] = 0
            continue
        sums = squares = repeat(np.float32(0), WIDE)
        for i in range(row * size, (row + 1) * size, WIDE):
            values = load(states, i, WIDE)
            sums, squares = sums + values, squares + values * values
        mean = fold_sum(sums, 1) / width
        scale = 1 / np.sqrt(max(fold_sum(squares, 1) / width - mean * mean, 0.0) + _EPSILON)
        for i in range(0, size, WIDE):
            store(normalised, i, (load(states, row * size + i, WIDE) - mean) * scale)
        units, strip = np.empty(pointer_to(address, np.int32)[0], np.float32), address + LINE
        for i in range(0, units.size, WIDE):
            store(units, i, max(_strip(strip, normalised), 0.0))
            strip += _LINES + size * WIDE
        for i in range(0, size, WIDE):
            store(out, row * size + i, _strip(strip, units))
            strip += _LINES + units.size * WIDE
