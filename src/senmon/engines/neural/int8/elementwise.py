"""Normalisation and activation: the work between products that treats each row by itself."""

import numpy as np

from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.int8.compiler import kernel
from senmon.engines.neural.int8.simd import WIDE, exp, fold_sum, load, repeat, store

# Each smooth activation is x * sigmoid(x * (a + b * x * x)). This form of GELU is within 0.0005 of the exact one.
_GELU = (1.5957691, 0.0713548)
ACTIVATIONS = {"relu": (0.0, 0.0), "swish": (1.0, 0.0), "silu": (1.0, 0.0), "gelu": _GELU, "gelu_new": _GELU}


@kernel
def add_and_normalise(
    count: int, update: Floats, residual: Floats, norm: Floats, width: int, epsilon: float, after: bool, out: Floats
) -> None:
    """Add a sublayer's `update` to the residual stream, and normalise the sum into `out`.

    `norm` is [gain and bias, padded width]. With `after`, this is Marian's LayerNorm, whose result replaces the
    stream; without, it is T5's RMSNorm, which leaves the stream alone.
    """
    padded = out.shape[1]
    for start in range(0, count * padded, padded):
        sums = squares = repeat(np.float32(0), WIDE)
        for i in range(start, start + padded, WIDE):
            values = load(residual, i, WIDE) + load(update, i, WIDE)
            store(residual, i, values)
            sums += values
            squares += values * values
        mean = fold_sum(sums, 1) / width if after else 0.0
        scale = 1 / np.sqrt(max(fold_sum(squares, 1) / width - mean * mean, 0.0) + epsilon)
        for i in range(0, padded, WIDE):
            values = (load(residual, start + i, WIDE) - mean) * scale
            values = values * load(norm, i, WIDE) + load(norm, padded + i, WIDE)
            store(out, start + i, values)
            if after:
                store(residual, start + i, values)


@kernel
def activate(count: int, hidden: Floats, a: float, b: float, out: Floats) -> None:
    """Apply one of ACTIVATIONS. Where `hidden` is twice as wide as `out`, its second half gates the first."""
    width, stride = out.shape[1], hidden.shape[1]
    for row in range(count):
        for i in range(0, width, WIDE):
            x = load(hidden, row * stride + i, WIDE)
            x = x / (exp(x * (x * x * -b - a)) + 1.0) if a else max(x, 0.0)
            store(out, row * width + i, x * load(hidden, row * stride + width + i, WIDE) if stride > width else x)


@kernel
def standardise(count: int, x: Floats, centre: Floats, spread: Floats, out: Floats) -> None:
    for start in range(0, count * centre.size, centre.size):
        for i in range(0, centre.size, WIDE):
            store(out, start + i, (load(x, start + i, WIDE) - load(centre, i, WIDE)) / load(spread, i, WIDE))
