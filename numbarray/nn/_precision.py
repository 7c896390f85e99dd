"""The dtypes that these functions compute in and return."""

from typing import Any

from .._api.creation.basic import asarray
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType


def widened(name: str, x: Any) -> tuple[NDArray, DType]:
    """`x` in at least float32, and the dtype of a result: its own, or float64 for integers."""
    array = asarray(x)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} needs real numbers, got dtype {array.dtype}")
    dtype = dtypes.promote(array.dtype, float)
    return cast(array, dtypes.widened(dtype)), dtype


def cast(array: NDArray, dtype: DType) -> NDArray:
    return array if array.dtype is dtype else array.astype(dtype)
