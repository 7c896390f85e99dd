"""Scalar operands: how they promote, and their bytes."""

import struct
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._ir import dtypes
from .._ir.dtypes import DType, Promotable


def promotable(kind: type) -> Promotable:
    """Python's numbers are weak, and NumPy's scalars count as their dtype."""
    return kind if kind in (int, float, complex) else dtypes.as_dtype(kind)


@cache
def packer(dtype: DType) -> Callable[[Any], bytes]:
    """Return a function from a number to its bytes as `dtype`; it raises where NumPy would."""

    def through_numpy(value: Any) -> bytes:
        with np.errstate(all="ignore"):
            is_int = dtype == dtypes.BFLOAT16 and isinstance(value, int)  # ml_dtypes takes 64 bits.
            return np.array(float(value) if is_int else value, dtype).tobytes()

    if dtype.kind not in "biuf" or dtypes.is_half(dtype):
        return through_numpy
    pack = struct.Struct(dtype.char).pack

    def quickly(value: Any) -> bytes:
        try:
            return pack(value)
        except (struct.error, OverflowError):
            pass
        return through_numpy(value)

    return quickly
