"""Products to which each row adds its own LoRA update (Hu et al. 2021), with 8-bit factors.

An update is cut into terms of rank RANK, which lie end to end in memory, and each row brings the address of its first
term, or 0. A term is a header, its down factor, and its up factor in blocks of WIDE outputs with their scales. The
down factor reads the bytes that the product has already made of its input, so an update costs no pass of its own.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from senmon.engines.neural.arrays import Floats, Indices, Ints
from senmon.engines.neural.int8.compiler import inline, kernel
from senmon.engines.neural.int8.products import (
    Linear,
    Sparse,
    as_table,
    list_active,
    multiply_listed,
    multiply_quads,
    quantise,
)
from senmon.engines.neural.int8.simd import (
    LARGEST_WEIGHT,
    WIDE,
    ZERO_POINT,
    Vector,
    convert,
    dot4,
    fold_max,
    fold_sum,
    load,
    magnitude,
    pointer_to,
    reinterpret,
    repeat,
    store,
    sum_fours,
)

RANK = 16
# A term's fields, by their place in words of four bytes. One of no size ends the update.
_BYTES, _COLUMN, _OUTPUTS = range(3)
_OFFSETS, _SCALES, _BIAS, _DOWN = range(RANK, 5 * RANK, RANK)
_UP_QUADS = RANK // 4 * WIDE  # in a block
_DOWN_LANES = 4 * RANK  # four quads of each rank are read at a time
END = np.zeros(RANK, np.int32)


def as_terms(down: Floats, up: Floats, column: int, product: Linear | Sparse) -> Iterator[NDArray[Any]]:
    """Quantise and pack factors of [rank, inputs] and [outputs, rank], which add to a product from `column` on."""
    for first in range(0, len(down), RANK):
        left, right = np.zeros((RANK, down.shape[1]), np.float32), np.zeros((RANK, len(up)), np.float32)
        left[: len(down) - first], right[: len(down) - first] = down[first : first + RANK], up.T[first : first + RANK]
        if isinstance(product, Sparse):
            (rows, scales), bias = as_table(left), np.zeros(RANK, np.float32)
            packed = rows.T  # [inputs, RANK]
        else:
            (rows, scales), bias = as_table(left / product.balance, LARGEST_WEIGHT), left @ product.centre
            packed = rows.reshape(RANK, -1, 16).transpose(1, 0, 2)  # [inputs / 16, RANK, 16]
        # On the way up it is the weights that carry the zero point, which saves an offset for each output.
        up_rows, up_scales = as_table(right.T)
        quads = (up_rows.view(np.uint8) ^ ZERO_POINT).view(np.int32).reshape(-1, WIDE, RANK // 4).transpose(0, 2, 1)
        blocks = np.hstack([quads.reshape(-1, _UP_QUADS), up_scales.view(np.int32).reshape(-1, WIDE)])
        header = np.zeros(RANK, np.int32)
        fields = header, -ZERO_POINT * rows.sum(axis=1, dtype=np.int32), scales, bias, packed, blocks
        header[[_BYTES, _COLUMN, _OUTPUTS]] = sum(field.nbytes for field in fields), column, len(up)
        yield from fields


@inline
def _add_up(term: int, inputs: int, narrow: Vector, quads: Ints, out: Floats, row: int) -> None:
    """Add the up factor's product with the RANK numbers of `narrow` to a row. `quads` is room to round them in."""
    words, floats = pointer_to(term, np.int32), pointer_to(term, np.float32)
    scale = max(fold_max(magnitude(narrow), 1), np.float32(1e-12)) / np.float32(LARGEST_WEIGHT)
    scaled = narrow * (np.float32(1) / scale)
    store(quads, 0, reinterpret(convert(scaled, np.int8), np.int32))
    offset = repeat(np.int32(-ZERO_POINT * fold_sum(convert(scaled, np.int32), 1)), WIDE)
    block, start = _DOWN + inputs * RANK // 4, row * out.shape[1] + words[_COLUMN]
    for at in range(start, start + words[_OUTPUTS], WIDE):
        sums = offset
        for quad in range(RANK // 4):
            sums = dot4(sums, load(words, block + quad * WIDE, WIDE), repeat(load(quads, quad, 1), WIDE))
        store(out, at, convert(sums, np.float32) * load(floats, block + _UP_QUADS, WIDE) * scale + load(out, at, WIDE))
        block += _UP_QUADS + WIDE


@kernel
def multiply_adapted(count: int, x: Floats, linear: Linear, updates: Indices, out: Floats) -> None:
    """As `multiply`, with each row's update."""
    depth, spare = linear.quads.shape[1], np.empty(RANK // 4, np.int32)
    quads, scales = np.empty((count + 1) * depth, np.int32), np.zeros(count + 1, np.float32)
    quantise(x, 0, count, linear, quads, scales)
    multiply_quads(count, quads, scales, linear, 0, out)
    for row, term in enumerate(updates):
        while term and pointer_to(term, np.int32)[_BYTES]:
            words, floats = pointer_to(term, np.int32), pointer_to(term, np.float32)
            sums = repeat(np.int32(0), _DOWN_LANES)
            for k in range(0, depth, 4):
                four = repeat(load(quads, row * depth + k, 4), _DOWN_LANES)
                sums = dot4(sums, four, load(words, _DOWN + k * RANK, _DOWN_LANES))
            narrow = convert(sum_fours(sums) + load(words, _OFFSETS, RANK), np.float32) * load(floats, _SCALES, RANK)
            _add_up(term, 4 * depth, narrow * scales[row] + load(floats, _BIAS, RANK), spare, out, row)
            term += words[_BYTES]


@kernel
def multiply_sparse_adapted(count: int, hidden: Floats, sparse: Sparse, updates: Indices, out: Floats) -> None:
    """As `multiply_sparse`, with each row's update."""
    most, spare = count * sparse.scales.size, np.empty(RANK // 4, np.int32)
    lines, factors, ends = np.empty(most, np.int32), np.empty(most, np.float32), np.empty(count, np.intp)
    list_active(count, hidden, sparse, lines, factors, ends)
    multiply_listed(count, sparse, lines, factors, ends, out)
    for row, term in enumerate(updates):
        while term and pointer_to(term, np.int32)[_BYTES]:
            down, sums = pointer_to(term + 4 * _DOWN, np.int8), repeat(np.float32(0), RANK)
            for i in range(np.uint64(ends[row - 1] if row else 0), np.uint64(ends[row])):
                unit = np.uint64(lines[i]) // np.uint64(WIDE)
                sums += convert(load(down, unit * np.uint64(RANK), RANK), np.float32) * hidden[row, unit]
            _add_up(term, sparse.scales.size, sums * load(pointer_to(term, np.float32), _SCALES, RANK), spare, out, row)
            term += pointer_to(term, np.int32)[_BYTES]
