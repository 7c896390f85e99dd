"""Scalar operands: how they promote, and their bytes."""

import struct
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._ir import dtypes
from .._ir.dtypes import DType, Promotable
from .._ir.numbers import STAND_INS, converted_words, pinned
from .._ir.variables import RunTimeScalar, Variable


def promotable(kind: type) -> Promotable:
    """Python's numbers are weak, and NumPy's scalars count as their dtype."""
    return kind if kind in (int, float, complex) else dtypes.as_dtype(kind)


@cache
def packer(dtype: DType) -> Callable[[Any], Any]:
    """Return a function from a number to its bytes as `dtype`; it raises where NumPy would.

    In a dry run, it turns a stand-in into a tuple of words.
    """

    def through_numpy(value: Any) -> bytes:
        with np.errstate(all="ignore"):
            is_int = dtype == dtypes.BFLOAT16 and isinstance(value, int)  # ml_dtypes takes 64 bits.
            return np.array(float(value) if is_int else value, dtype).tobytes()

    is_plain = dtype.kind in "biuf" and not dtypes.is_half(dtype)
    plainly = struct.Struct(dtype.char).pack if is_plain else through_numpy

    def pack(value: Any) -> Any:
        if type(value) in STAND_INS:
            if type(value) is not Variable:
                return converted_words(value, dtype) or pack(pinned(value))
            if value.fits(dtype):
                return RunTimeScalar(pack(value.value), value, pack)
            value = value.pinned()
        try:
            return plainly(value)
        except (struct.error, OverflowError):
            pass
        return through_numpy(value)

    return pack
