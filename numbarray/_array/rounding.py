"""`round` and `clip`, which choose their operations from their arguments."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._dispatch.call import check_shape
from . import elementwise, execute, ndarray, storage, ufuncs


def _unchanged(array: ndarray.NDArray, out: ndarray.NDArray | None) -> ndarray.NDArray:
    return elementwise.apply(elementwise.identity_for(array.dtype), (array,), out)


def clip(
    array: ndarray.NDArray, low: Any, high: Any, out: ndarray.NDArray | None, **options: Any
) -> ndarray.NDArray:
    if array.dtype.kind in "iu":  # A Python int beyond the dtype limits nothing.
        limits = np.iinfo(array.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is None:
        return ufuncs.call("minimum", (array, array if high is None else high), out, **options)
    if high is None:
        return ufuncs.call("maximum", (array, low), out, **options)
    return ufuncs.call("clip", (array, low, high), out, **options)


def round(array: ndarray.NDArray, decimals: int, out: ndarray.NDArray | None) -> ndarray.NDArray:
    """Scale, round and scale back, as NumPy does."""
    kind = array.dtype.kind
    if kind in "iu" and decimals >= 0:
        return _unchanged(array, out)
    if decimals == 0:
        return elementwise.apply("rint", (array,), out)
    if out is not None:
        check_shape(storage.prepare_write(out), array.shape)
    if kind == "c":
        result = execute.copied(array)
        for part in (result.real, result.imag):
            round(part, decimals, part)
    else:
        with np.errstate(over="ignore"):
            scale = float(np.float64(10) ** abs(decimals))
        there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
        result = elementwise.apply(there, (array, scale))
        elementwise.apply("rint", (result,), result)
        elementwise.apply(back, (result, scale), result)
        if kind in "iu":
            result = execute.copied(result, array.dtype)
    return result if out is None else _unchanged(result, out)
