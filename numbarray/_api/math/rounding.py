"""`round` and `clip`, which choose their operations from their arguments."""

import operator
from typing import Any, SupportsIndex, Unpack

import numpy as np

from ..._core import execute, storage
from ..._core.array import NDArray
from ..._fast import fast
from ..._ir.symbols import type_of
from ..._ops import elementwise, ufuncs
from ..._planning.call import check_shape
from ..creation.basic import asarray
from .ufunc_makers import Options

__all__ = ["clip", "round"]


def _unchanged(array: NDArray, out: NDArray | None) -> NDArray:
    return elementwise.apply(elementwise.identity_for(array.dtype), (array,), out)


@fast(operands=("min", "max", "a_min", "a_max"))
def clip(
    a: Any,
    min: Any = None,
    max: Any = None,
    out: NDArray | None = None,
    *,
    a_min: Any = None,
    a_max: Any = None,
    **options: Unpack[Options],
) -> NDArray:
    """The elements, limited to the range from `min` to `max`. None means no limit."""
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValueError("give each limit once: min and max, or a_min and a_max")
    array, low, high = asarray(a), a_min if min is None else min, a_max if max is None else max
    if array.dtype.kind in "iu":  # A Python int beyond the dtype limits nothing.
        limits = np.iinfo(array.dtype)
        low = None if type_of(low) is int and low <= limits.min else low
        high = None if type_of(high) is int and high >= limits.max else high
    if low is None:
        return ufuncs.call("minimum", (array, array if high is None else high), out, **options)
    if high is None:
        return ufuncs.call("maximum", (array, low), out, **options)
    return ufuncs.call("clip", (array, low, high), out, **options)


def round(a: Any, decimals: SupportsIndex = 0, out: NDArray | None = None) -> NDArray:
    """The elements, rounded to `decimals` places with ties to even."""
    array, decimals = asarray(a), operator.index(decimals)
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
    else:  # Scale, round and scale back, as NumPy does.
        with np.errstate(over="ignore"):
            scale = float(np.float64(10) ** abs(decimals))
        there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
        result = elementwise.apply(there, (array, scale))
        elementwise.apply("rint", (result,), result)
        elementwise.apply(back, (result, scale), result)
        if kind in "iu":
            result = execute.copied(result, array.dtype)
    return result if out is None else _unchanged(result, out)
