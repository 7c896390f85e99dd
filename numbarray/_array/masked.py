"""Reductions with `initial=` or `where=`, from plain ones of a copy with neutral elements."""

from __future__ import annotations

import math
from typing import Any

from .._dispatch.reduce import NEUTRAL, result_dtype, result_layout
from .._logic import dtypes
from .._logic.dtypes import DType
from .._logic.expression import FOLDS
from .._logic.layout import dense
from . import convert, elementwise, execute, ndarray, reduce, results, storage, views


def spread_mask(where: Any, array: ndarray.NDArray) -> ndarray.NDArray:
    return views.broadcast_to(convert.mask(where, array.device), array.shape)


def as_start(initial: Any, dtype: DType, array: ndarray.NDArray) -> ndarray.NDArray:
    start = storage.empty(dense((), dtype, array.device))
    start.fill(initial)
    return start


def _kept(mask: ndarray.NDArray, array: ndarray.NDArray, neutral: int) -> ndarray.NDArray:
    return elementwise.apply("where", (mask, array, array.dtype.type(neutral)))


def fold(
    name: str,
    array: ndarray.NDArray,
    axes: tuple[int, ...],
    dtype: DType | None,
    out: ndarray.NDArray | None,
    keepdims: bool,
    initial: Any,
    where: Any,
) -> ndarray.NDArray:
    element = result_dtype(name, array.dtype, dtype, None if out is None else out._layout)
    if name == "mean":
        mean = _mean(array, spread_mask(where, array), axes, element, keepdims)
        return results.deliver(mean.astype(element, copy=False), out, "unsafe")
    start = None if initial is None else as_start(initial, element, array)
    if where is not True and name in NEUTRAL:
        array = _kept(spread_mask(where, array), array, NEUTRAL[name])
    elif where is not True:
        if start is None:
            raise ValueError(f"{name} has no identity, so where= needs initial= too")
        array = elementwise.apply("where", (spread_mask(where, array), array, start))

    if start is None:
        return reduce.reduce(name, array, axes, dtype, out, keepdims)
    if math.prod(array.shape[axis] for axis in axes):
        result = reduce.reduce(name, array, axes, element, None, keepdims)
        elementwise.apply(FOLDS[name], (start, result), result)
    else:
        result = storage.empty(result_layout(array._layout, axes, keepdims, element))
        execute.copy_into(result, start)
    return results.deliver(result, out, "unsafe")


def _mean(
    array: ndarray.NDArray,
    mask: ndarray.NDArray,
    axes: tuple[int, ...],
    dtype: DType,
    keepdims: bool,
) -> ndarray.NDArray:
    total = reduce.reduce("sum", _kept(mask, array, 0), axes, dtypes.widened(dtype), None, keepdims)
    return total / reduce.reduce("sum", mask, axes, None, None, keepdims)


def spread(
    name: str,
    array: ndarray.NDArray,
    axes: tuple[int, ...],
    dtype: DType,
    correction: float,
    keepdims: bool,
    where: Any,
    mean: Any,
) -> ndarray.NDArray:
    """var or std of the elements that `where` marks, about `mean` if that is given."""
    mask, real = spread_mask(where, array), dtypes.widened(dtypes.component(dtype))
    wide = dtypes.promote(real, complex) if array.dtype.kind == "c" else real
    centre = _mean(array, mask, axes, wide, True) if mean is None else mean
    distance = elementwise.apply("subtract", (array, centre), None, wide, "unsafe", mask)
    squares = distance.real**2 + distance.imag**2 if wide.kind == "c" else distance**2
    count = reduce.reduce("sum", mask, axes, dtypes.FLOAT64, None, keepdims)
    divisor = elementwise.apply("maximum", (count - correction, 0))
    result = reduce.reduce("sum", squares, axes, None, None, keepdims) / divisor
    return (result**0.5 if name == "std" else result).astype(dtype, copy=False)
