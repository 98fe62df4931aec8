"""A converted model, and its two files: one block of arrays that is memory-mapped, and a manifest that names them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.int8.output import Output
from senmon.engines.neural.int8.products import Linear, Sparse, Table
from senmon.engines.neural.int8.simd import LINE


class Layer(NamedTuple):
    query_key_value: Linear
    attended: Linear
    up: Linear
    down: Linear | Sparse
    cross_query: Linear | None = None
    cross_key_value: Linear | None = None
    cross_attended: Linear | None = None


class Stack(NamedTuple):
    """The encoder or the decoder."""

    embedding: Floats  # [tokens, width]
    positions: Floats  # [LONGEST, width], or empty
    position_bias: Floats  # [groups, 2 * LONGEST, GROUP], or empty
    norms: Floats  # [norms, gain and bias, width]
    heads: int  # like the next two, without padding
    inner: int  # the width of all heads together
    hidden: int  # and of a feed-forward layer
    query_scale: float  # already part of the weights
    layers: list[Layer]


class Weights(NamedTuple):
    encoder: Stack
    decoder: Stack
    output: Output
    width: int  # without padding
    epsilon: float
    norm_after: bool
    activation: str
    start: int  # the token that the decoder begins with
    centre: Floats  # [width]: subtracted from the decoder's last state, which the output layer expects standardised
    spread: Floats  # [width]: divides it next


_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Weights, Stack, Layer, Output, Linear, Sparse, Table)}


def save(weights: Weights, folder: Path) -> None:
    offsets: dict[int, int] = {}  # by identity, so that tied embeddings are written once
    with (folder / "arrays.bin").open("wb") as stream:

        def describe(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                if id(value) not in offsets:
                    stream.write(bytes(-stream.tell() % LINE))
                    offsets[id(value)] = stream.tell()
                    value.tofile(stream)
                return {"offset": offsets[id(value)], "shape": value.shape, "dtype": value.dtype.str}
            if isinstance(value, tuple):
                return {"kind": type(value).__name__, "fields": [describe(field) for field in value]}
            return [describe(item) for item in value] if isinstance(value, list) else value

        manifest = describe(weights)
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")


def load(folder: Path) -> Weights:
    # Copy-on-write: processes share the pages, and Numba sees the same array types as during conversion.
    block = np.memmap(folder / "arrays.bin", mode="c")

    def rebuild(node: dict[str, Any]) -> Any:
        if "kind" in node:
            return _KINDS[node["kind"]](*node["fields"])
        return np.ndarray(node["shape"], node["dtype"], block, node["offset"])

    weights: Weights = json.loads((folder / "manifest.json").read_text(encoding="utf-8"), object_hook=rebuild)
    return weights
