"""The dtypes that these functions compute in and return."""

from typing import Any

from .._array import NDArray
from .._logic import dtypes
from .._logic.dtypes import DType
from .._namespace.creation import asarray


def widened(name: str, x: Any) -> tuple[NDArray, DType]:
    """`x` in at least float32, and the dtype of a result: its own, or float64 for integers."""
    array = asarray(x)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} needs real numbers, got dtype {array.dtype}")
    dtype = dtypes.promote(array.dtype, float)
    return cast(array, dtypes.widened(dtype)), dtype


def cast(array: NDArray, dtype: DType) -> NDArray:
    return array if array.dtype is dtype else array.astype(dtype)
