"""Conversions between dtypes, as chains of scalar functions."""

from collections.abc import Callable

import numpy as np

from .._ir import dtypes
from .._ir.dtypes import DType
from .complex_arithmetic import real
from .primitives import Scalar, fabs, float_to_half, from_bits, half_to_float, like, to_bits


def bfloat_to_float(bits: Scalar) -> Scalar:
    return from_bits(np.int32(np.int64(bits) << 16))


def float_to_bfloat(x: Scalar) -> Scalar:
    bits = to_bits(x)
    # Adding just under a half, or a half if the kept part is odd, rounds ties to even.
    rounded = np.int32(bits + 0x7FFF + ((bits >> 16) & 1))
    return np.uint16((np.int32(bits | 0x400000) if x != x else rounded) >> 16)


def round_to_odd(x: Scalar) -> Scalar:
    """float64 to float32, such that rounding on to float16 gives what rounding once would."""
    near = np.float32(x)
    back = np.float64(near)
    towards_zero = to_bits(near) - np.int32(fabs(back) > fabs(x))
    return from_bits(np.int32(towards_zero | np.int32(back != x)))


def is_nonzero(x: Scalar) -> bool:
    return x != like(x, 0)


# C leaves floats that do not fit undefined. These give what NumPy does on x86, on every device.
def float_to_int32(x: Scalar) -> Scalar:
    return np.int32(x if fabs(x) < like(x, 2.0**31) else like(x, -(2.0**31)))


def float_to_int64(x: Scalar) -> Scalar:
    return np.int64(x if fabs(x) < like(x, 2.0**63) else like(x, -(2.0**63)))


def float_to_uint64(x: Scalar) -> Scalar:
    top = like(x, 2.0**63)
    if x >= top:
        return np.uint64(float_to_int64(x - top)) ^ np.uint64(2**63)
    return np.uint64(float_to_int64(x))


def conversion_chain(source: DType, target: DType) -> list[Callable[[Scalar], Scalar]]:
    """The functions that take a stored value of `source` to a stored value of `target`."""
    if source == target:
        return []
    if dtypes.is_half(source):
        widen = half_to_float if source == dtypes.FLOAT16 else bfloat_to_float
        return [widen, *conversion_chain(dtypes.FLOAT32, target)]
    if target == dtypes.BOOL:
        return [is_nonzero]
    if source.kind == "c" and target.kind != "c":
        return [real, *conversion_chain(dtypes.component(source), target)]
    if target == dtypes.FLOAT16 and source == dtypes.FLOAT64:
        return [round_to_odd, float_to_half]
    if dtypes.is_half(target):
        narrow = float_to_half if target == dtypes.FLOAT16 else float_to_bfloat
        return [*conversion_chain(source, dtypes.FLOAT32), narrow]
    if source.kind == "f" and target.kind in "iu":
        if target == dtypes.UINT64:
            return [float_to_uint64]
        needs_64_bits = target in (dtypes.INT64, dtypes.UINT32)
        return [float_to_int64 if needs_64_bits else float_to_int32, target.type]
    return [target.type]
