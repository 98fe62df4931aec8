"""From a checkpoint's float weights to the runtime's: padded, reordered and quantised."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from senmon.engines.neural.architectures import Affine, Architecture, Side
from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.int8.attention import GROUP
from senmon.engines.neural.int8.elementwise import ACTIVATIONS
from senmon.engines.neural.int8.output import IMPOSSIBLE, LARGEST_VOCABULARY, Output, estimate_order
from senmon.engines.neural.int8.products import Linear, as_linear, as_sparse, as_table
from senmon.engines.neural.int8.simd import WIDE
from senmon.engines.neural.int8.weights import Layer, Stack, Weights
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.errors import ModelError

Quantiser = Callable[[str, Floats, Floats], Linear]  # from a product's name, matrix and bias


def evenly(name: str, matrix: Floats, bias: Floats) -> Linear:
    """Quantise with no knowledge of the inputs."""
    return as_linear(matrix, bias, np.zeros(matrix.shape[1], np.float32), np.ones(matrix.shape[1], np.float32))


def convert(model: Architecture, vocabulary: Vocabulary, quantiser: Quantiser, output: Output) -> Weights:
    if model.activation not in ACTIVATIONS:
        raise ModelError(f"The int8 runtime has no {model.activation} activation. Use --runtime transformers.")
    encoder, decoder = _stack(model, "encoder", quantiser), _stack(model, "decoder", quantiser)
    if np.array_equal(encoder.embedding, decoder.embedding):
        decoder = decoder._replace(embedding=encoder.embedding)
    width = len(model.norms("decoder")[0].weight)
    switches, ones = (model.epsilon, model.norm_after, model.activation), np.ones(decoder.norms.shape[2], np.float32)
    return Weights(encoder, decoder, output, width, *switches, vocabulary.start, centre=0 * ones, spread=ones)


def output_layer(model: Architecture, vocabulary: Vocabulary) -> Affine:
    """The logits of the tokens that can be text."""
    if vocabulary.size > LARGEST_VOCABULARY:
        raise ModelError(f"The int8 runtime takes up to {LARGEST_VOCABULARY} tokens. Use --runtime transformers.")
    weight, bias = (part[: vocabulary.size].copy() for part in model.output())
    weight -= weight.mean(axis=0)  # a softmax ignores what all tokens share, so it need not be rounded
    bias[list(vocabulary.never)] = IMPOSSIBLE
    return Affine(padded(weight, 1), bias)


def two_stages(layer: Affine, project: Affine, estimate: Affine) -> Output:
    order = estimate_order(len(layer.bias))
    spare = len(order) - len(layer.bias)
    weight, bias = (
        np.pad(estimate.weight, ((0, spare), (0, 0))),
        np.pad(estimate.bias, (0, spare), constant_values=IMPOSSIBLE),
    )
    return Output(
        evenly("project", *project), evenly("estimate", weight[order], bias[order]), as_table(layer.weight), layer.bias
    )


def _stack(model: Architecture, side: Side, quantiser: Quantiser) -> Stack:
    heads = model.heads[side]

    def linear(name: str, *parts: Affine) -> Linear:
        matrix = np.vstack([padded(part.weight, 0, 1) for part in parts])
        return quantiser(f"{side}.{name}", matrix, np.hstack([padded(part.bias, 0) for part in parts]))

    def attention(layer: int, cross: bool) -> list[Affine]:
        *inward, outward = model.attention(side, layer, cross)
        inward = [Affine(*(interleaved(array, heads) for array in part)) for part in inward]
        return [*inward, Affine(interleaved(outward.weight.T, heads).T, outward.bias)]

    def layer(number: int) -> Layer:
        *inward, outward = attention(number, cross=False)
        *up, down = model.feed_forward(side, number)
        own = Layer(
            linear(f"{number}.query_key_value", *inward),
            linear(f"{number}.attended", outward),
            linear(f"{number}.up", *up),
            as_sparse(padded(down.weight, 0, 1)) if model.sparse else linear(f"{number}.down", down),
        )
        if side == "encoder":
            return own
        query, key, value, outward = attention(number, cross=True)
        return own._replace(
            cross_query=linear(f"{number}.cross_query", query),
            cross_key_value=linear(f"{number}.cross_key_value", key, value),
            cross_attended=linear(f"{number}.cross_attended", outward),
        )

    positions, bias = model.positions(side), model.position_bias(side)
    groups, inner = -(-heads // GROUP), len(model.attention(side, 0, cross=False)[0].bias)
    if bias is not None:
        bias = np.pad(bias, ((0, 0), (0, groups * GROUP - heads))).reshape(-1, groups, GROUP).transpose(1, 0, 2)
    return Stack(
        padded(model.embedding(side), 1),
        np.empty((0, 0), np.float32) if positions is None else padded(positions, 1),
        np.empty((0, 0, 0), np.float32) if bias is None else bias.copy(),
        padded(np.array(model.norms(side)), 2),
        heads,
        inner,
        len(model.feed_forward(side, 0)[0].bias),
        (inner // heads) ** -0.5 if model.scales_queries else 1.0,
        [layer(number) for number in range(model.layers[side])],
    )


def padded(array: NDArray[np.floating], *axes: int) -> Floats:
    """With zeros up to a multiple of WIDE along the given axes."""
    extra = [(0, -size % WIDE if axis in axes else 0) for axis, size in enumerate(array.shape)]
    return np.ascontiguousarray(np.pad(array, extra), np.float32)


def interleaved(array: Floats, heads: int) -> Floats:
    """Reorder the first axis from head after head to the groups that `attention` describes, padding as needed."""
    by_head = array.reshape(heads, len(array) // heads, -1)
    by_head = np.pad(by_head, ((0, -heads % GROUP), (0, -by_head.shape[1] % (WIDE // GROUP)), (0, 0)))
    return by_head.reshape(-1, GROUP, *by_head.shape[1:]).transpose(0, 2, 1, 3).reshape(-1, *array.shape[1:])
