"""From an input to what is staged, and from a folded value to a result."""

import numpy as np

from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.windows import WindowFunction
from ..._scalar.primitives import Scalar, bit_width, fabs, from_bits, like, to_bits, trunc
from ..source import Source
from ..target import Function, Target


def _flipped(bits: Scalar) -> Scalar:
    """Reverse the order of negative numbers. It is its own inverse."""
    sign = bits >> (bit_width(bits) - 1)
    return like(bits, bits ^ (sign & ~(np.int64(-1) << (bit_width(bits) - 1))))


def _key(x: Scalar) -> Scalar:
    """An integer in the order of the floats, in which NaN comes last."""
    return _flipped(to_bits(x if x == x else fabs(x)))


def _unkeyed(key: Scalar) -> Scalar:
    return from_bits(_flipped(key))


def stager(target: Target, function: WindowFunction, given: DType) -> Function:
    """Return `stage(x)`, for a value of the dtype `given`."""
    source = Source(target, "x")
    value = source.convert("x", given, function.carrier)
    if function.fold == "rank" and function.carrier.kind == "f":
        return source.finish(source.call(target.bind(_key), value))
    return source.finish(source.convert(value, function.carrier, function.staged))


def constant_stager(target: Target, function: WindowFunction) -> Function:
    """Return `stage(bits)`, for the constant beyond the ends."""
    stage, as_float = stager(target, function, dtypes.FLOAT64), target.bind(from_bits)
    return target.jit(lambda bits: stage(as_float(np.int64(bits))))


def finisher(target: Target, function: WindowFunction, division: str = "divide") -> Function:
    """Return `finish(folded, taps)`. Floats are truncated as C does it, for booleans too."""
    source, value = Source(target, "x, taps"), "x"
    if function.fold == "rank" and function.carrier.kind == "f":
        value = source.call(target.bind(_unkeyed), value)
    else:
        value = source.convert(value, function.staged, function.carrier)
    if function.fold == "mean":
        count = source.call(np.float64, "taps[2]")
        value = source.operate(division, [value, count], [dtypes.FLOAT64] * 2, dtypes.FLOAT64)
    if function.result == dtypes.BOOL and function.carrier.kind == "f":
        value = source.call(target.bind(trunc), value)
    return source.finish(source.convert(value, function.carrier, function.result))
