"""Short vectors as a Numba type, so that kernels state their vectorisation instead of hoping for it.

A vector has any constant number of lanes; LLVM spreads it over the registers that the processor has. Arithmetic
operators work lane by lane, with a vector or a number on the right. Arrays and pointers are addressed by flat
element index, with no bounds check. Only `dot4` names instructions of particular processors.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from senmon.engines.neural.int8.compiler import FEATURES, inline

Vector = Any  # how kernels annotate a vector, which exists only in compiled code
Lowering = tuple[Any, Callable[..., Any]]  # a signature, and the function that emits its code

_I8, _I16, _I32 = ir.IntType(8), ir.IntType(16), ir.IntType(32)

WIDE = 64  # the lanes that kernels take at a time; every width is padded to a multiple of it
LINE = 64  # bytes in a cache line

_X86 = "avx2" in FEATURES
_VNNI = "avx512vnni" in FEATURES or "avxvnni" in FEATURES
REGISTER_LANES = 16 if "avx512bw" in FEATURES else 8 if _X86 else 4
# x86 multiplies unsigned by signed bytes, so activations are stored with an offset there.
ZERO_POINT = 128 if _X86 else 0
# Without VNNI, two products are added in 16 bits. They would saturate silently with 8-bit weights.
LARGEST_WEIGHT = 63 if _X86 and not _VNNI else 127


def aligned(rows: int, width: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = rows * width * np.dtype(dtype).itemsize
    block = np.zeros(size + LINE, np.uint8)
    return np.ndarray((rows, width), dtype, block, -block.ctypes.data % LINE)


class VectorType(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        self.is_float = isinstance(element, types.Float)
        self.ir = ir.VectorType(ir.FloatType() if self.is_float else ir.IntType(element.bitwidth), lanes)
        super().__init__(f"vector({element} x {lanes})")


register_model(VectorType)(lambda manager, vector: models.PrimitiveModel(manager, vector, vector.ir))
_instruction: Callable[[Callable[..., Lowering]], Callable[..., Any]] = intrinsic(prefer_literal=True)


def _constant(lanes: Any) -> int:
    if not isinstance(lanes, types.IntegerLiteral):
        raise errors.TypingError("A number of lanes must be a constant.")
    return int(lanes.literal_value)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _pick(builder: Any, first: Any, lanes: Sequence[int], second: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, first if second is None else second, mask)


def _spread(builder: Any, number: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(number.type, 1), None), number, _I32(0))
    return _pick(builder, single, [0] * lanes)


def _address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    """The address of element `values[1]` of the array or pointer `values[0]`."""
    kind, data = signature.args[0], values[0]
    if isinstance(kind, types.Array):
        data = context.make_array(kind)(context, builder, data).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), pointee.as_pointer())


@_instruction
def pointer_to(_: Any, address: Any, element: Any) -> Lowering:
    """The numbers at an address. This is how each row of one call reaches the arrays of its own adapter."""
    result = types.CPointer(element.instance_type)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(result))

    return result(address, element), emit


@_instruction
def load(_: Any, array: Any, index: Any, lanes: Any) -> Lowering:
    vector = VectorType(array.dtype, _constant(lanes))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector.ir), align=1)

    return vector(array, index, lanes), emit


@_instruction
def store(_: Any, array: Any, index: Any, vector: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector.ir), align=1)

    assert array.dtype == vector.element
    return types.none(array, index, vector), emit


@_instruction
def prefetch(_: Any, array: Any, index: Any) -> Lowering:
    """Start fetching an element's cache line. An index past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, _I8)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(2), _I32(1))

    return types.none(array, index), emit


@_instruction
def repeat(_: Any, value: Any, lanes: Any) -> Lowering:
    """A number, or a shorter vector, repeated to fill `lanes`."""
    is_vector = isinstance(value, VectorType)
    vector = VectorType(value.element if is_vector else value, _constant(lanes))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if is_vector:
            return _pick(builder, values[0], [lane % value.lanes for lane in range(vector.lanes)])
        return _spread(builder, values[0], vector.lanes)

    return vector(value, lanes), emit


@_instruction
def convert(_: Any, vector: Any, element: Any) -> Lowering:
    """The same numbers in another type. Floats are rounded to the nearest integer; integers must fit."""
    result = VectorType(element.instance_type, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, whole = values[0], ir.VectorType(_I32, vector.lanes)
        if vector.is_float:
            value = builder.fptosi(_call(builder, f"llvm.rint.v{vector.lanes}f32", vector.ir, value), whole)
        else:
            value = builder.sext(value, whole)
        return builder.sitofp(value, result.ir) if result.is_float else builder.trunc(value, result.ir)

    return result(vector, element), emit


@_instruction
def reinterpret(_: Any, vector: Any, element: Any) -> Lowering:
    """The same bits as lanes of another type."""
    result = VectorType(element.instance_type, vector.lanes * vector.element.bitwidth // element.instance_type.bitwidth)
    return result(vector, element), lambda context, builder, signature, values: builder.bitcast(values[0], result.ir)


def _greater(builder: Any, first: Any, second: Any) -> Any:
    compare = builder.fcmp_ordered if isinstance(first.type.element, ir.FloatType) else builder.icmp_signed
    return compare(">", first, second)


def _add(builder: Any, first: Any, second: Any) -> Any:
    is_float = isinstance(first.type.element, ir.FloatType)
    return builder.fadd(first, second, flags=["contract"]) if is_float else builder.add(first, second)


def _maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(_greater(builder, first, second), first, second)


def _operand(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The second argument as a vector like the first."""
    vector, other = signature.args
    if isinstance(other, VectorType):
        return values[1]
    return _spread(builder, context.cast(builder, values[1], other, vector.element), vector.lanes)


def _lanewise(function: Callable[..., Any], combine: Callable[[Any, Any, Any], Any]) -> None:
    """Teach Numba a function of a vector and a vector or number."""

    def result_type(vector: Any, other: Any) -> Any:
        return (
            vector if isinstance(vector, VectorType) and (other == vector or isinstance(other, types.Number)) else None
        )

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return combine(builder, values[0], _operand(context, builder, signature, values))

    type_callable(function)(lambda context: result_type)
    lower_builtin(function, VectorType, VectorType)(emit)
    lower_builtin(function, VectorType, types.Number)(emit)


_lanewise(operator.add, _add)
_lanewise(operator.iadd, _add)
_lanewise(operator.sub, lambda builder, first, second: builder.fsub(first, second, flags=["contract"]))
_lanewise(operator.mul, lambda builder, first, second: builder.fmul(first, second, flags=["contract"]))
_lanewise(operator.truediv, ir.IRBuilder.fdiv)
_lanewise(operator.and_, ir.IRBuilder.and_)
_lanewise(operator.or_, ir.IRBuilder.or_)
_lanewise(operator.lshift, ir.IRBuilder.shl)
_lanewise(max, _maximum)
_lanewise(min, lambda builder, first, second: builder.select(_greater(builder, second, first), first, second))


def _folding(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def fold(_: Any, vector: Any, lanes: Any) -> Lowering:
        result = vector.element if _constant(lanes) == 1 else VectorType(vector.element, _constant(lanes))

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = values[0]
            while (half := value.type.count // 2) >= _constant(lanes):
                value = combine(
                    builder, _pick(builder, value, range(half)), _pick(builder, value, range(half, 2 * half))
                )
            return builder.extract_element(value, _I32(0)) if _constant(lanes) == 1 else value

        return result(vector, lanes), emit

    return _instruction(fold)


# fold_sum(vector, n) and fold_max(vector, n) combine the lanes that are equal modulo n. One lane is a plain number.
fold_sum = _folding(_add)
fold_max = _folding(_maximum)


@_instruction
def sum_fours(_: Any, vector: Any) -> Lowering:
    """The sum of each four neighbouring lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return reduce(partial(_add, builder), (_pick(builder, values[0], range(i, vector.lanes, 4)) for i in range(4)))

    return VectorType(vector.element, vector.lanes // 4)(vector), emit


@_instruction
def lanes_above(_: Any, vector: Any, threshold: Any) -> Lowering:
    """A bit for each lane that exceeds the threshold, lane 0 lowest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        above = _greater(builder, values[0], _operand(context, builder, signature, values))
        return builder.zext(builder.bitcast(above, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.int64(vector, threshold), emit


@_instruction
def count_bits(_: Any, bits: Any) -> Lowering:
    return bits(bits), lambda context, builder, signature, values: builder.ctpop(values[0])


@_instruction
def lowest_bit(_: Any, bits: Any) -> Lowering:
    return bits(bits), lambda context, builder, signature, values: builder.cttz(values[0], cgutils.true_bit)


@_instruction
def dot4(_: Any, sums: Any, activations: Any, weights: Any) -> Lowering:
    """Add to each int32 lane the dot product of its four activation bytes and its four weight bytes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _dot4(builder, *(builder.bitcast(value, sums.ir) for value in values))

    return sums(sums, activations, weights), emit


def _dot4(builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    lanes = sums.type.count
    if lanes > REGISTER_LANES:
        halves = [
            _dot4(builder, *(_pick(builder, value, half) for value in (sums, activations, weights)))
            for half in (range(lanes // 2), range(lanes // 2, lanes))
        ]
        return _pick(builder, halves[0], range(lanes), halves[1])
    if _VNNI:
        return _call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", sums.type, sums, activations, weights)
    left, right = (builder.bitcast(value, ir.VectorType(_I8, 4 * lanes)) for value in (activations, weights))
    if _X86:
        multiply = "llvm.x86.avx512.pmaddubs.w.512" if lanes == 16 else "llvm.x86.avx2.pmadd.ub.sw"
        words = ir.VectorType(_I16, 2 * lanes)
        pairs = _call(builder, multiply, words, left, right)
        add_pairs = "llvm.x86.avx512.pmaddw.d.512" if lanes == 16 else "llvm.x86.avx2.pmadd.wd"
        return builder.add(sums, _call(builder, add_pairs, sums.type, pairs, ir.Constant(words, [1] * 2 * lanes)))
    if "dotprod" in FEATURES:
        return _call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, left, right)
    products = builder.mul(*(builder.sext(value, ir.VectorType(_I32, 4 * lanes)) for value in (left, right)))
    for byte in range(4):
        sums = builder.add(sums, _pick(builder, products, range(byte, 4 * lanes, 4)))
    return sums


@inline
def magnitude(vector: Vector) -> Vector:
    return reinterpret(reinterpret(vector, np.int32) & 0x7FFFFFFF, np.float32)


@inline
def exp(vector: Vector) -> Vector:
    """e to each lane, within 0.01%. Powers beyond 80 either way are clamped, so that results stay normal floats."""
    twos = min(max(vector, -80.0), 80.0) * 1.442695041
    whole = convert(twos, np.int32)
    rest = twos - convert(whole, np.float32)
    power = (((rest * 0.009676 + 0.055922) * rest + 0.240221) * rest + 0.693121) * rest + 1.0
    return reinterpret(reinterpret(power, np.int32) + (whole << 23), np.float32)
