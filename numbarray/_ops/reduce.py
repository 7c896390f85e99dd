"""Reductions of arrays. One with `initial=` or `where=` is a plain one of a masked copy."""

import math
from functools import lru_cache, partial
from typing import Any

from .._core import convert, execute, results, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.expression import FOLDS
from .._ir.layout import MEMO_SIZE, Layout, dense
from .._ir.shapes import AxesLike, as_axes, as_axis
from .._planning.call import Call
from .._planning.reduce import ARG_REDUCTIONS, NEUTRAL, reduction_call, result_dtype, result_layout
from . import elementwise


def reduced_axes(name: str, array: NDArray | Layout, axis: Any) -> tuple[int, ...]:
    ndim = len(array.shape)
    if axis is None:
        return tuple(range(ndim))
    if name in ARG_REDUCTIONS or not isinstance(axis, (tuple, list)):
        index = as_axis(axis, ndim or 1)  # NumPy lets a 0-d array have axis 0.
        return (index,) if ndim else ()
    return tuple(sorted(as_axes(axis, ndim)))


@lru_cache(MEMO_SIZE)
def _plain_call(name: str, source: Layout, axis: int | None, keepdims: bool) -> Call:
    return reduction_call(name, source, reduced_axes(name, source, axis), keepdims, None, None)


def reduce(
    name: str,
    array: NDArray,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    is_plain = dtype is out is initial is None and where is True and type(keepdims) is bool
    if is_plain and (axis is None or type(axis) is int):
        return execute.run(_plain_call(name, array._layout, axis, keepdims), (array,))
    storage.check_out(out, array)
    requested = None if dtype is None else dtypes.as_dtype(dtype)
    axes = reduced_axes(name, array, axis)
    if initial is not None or where is not True:
        return _with_initial_or_mask(
            name, array, axes, requested, out, bool(keepdims), initial, where
        )
    plan = partial(reduction_call, name, array._layout, axes, bool(keepdims), requested)
    return execute.run_into(plan, (array,), out)


def broadcast_mask(where: Any, array: NDArray) -> NDArray:
    return views.broadcast_to(convert.mask(where, array.device), array.shape)


def as_start(initial: Any, dtype: DType, array: NDArray) -> NDArray:
    start = storage.empty(dense((), dtype, array.device))
    start.fill(initial)
    return start


def _kept(mask: NDArray, array: NDArray, neutral: int) -> NDArray:
    return elementwise.apply("where", (mask, array, array.dtype.type(neutral)))


def _with_initial_or_mask(
    name: str,
    array: NDArray,
    axes: tuple[int, ...],
    dtype: DType | None,
    out: NDArray | None,
    keepdims: bool,
    initial: Any,
    where: Any,
) -> NDArray:
    element = result_dtype(name, array.dtype, dtype, None if out is None else out._layout)
    if name == "mean":
        mean = masked_mean(array, broadcast_mask(where, array), axes, element, keepdims)
        return results.deliver(mean.astype(element, copy=False), out, "unsafe")
    start = None if initial is None else as_start(initial, element, array)
    if where is not True and name in NEUTRAL:
        array = _kept(broadcast_mask(where, array), array, NEUTRAL[name])
    elif where is not True:
        if start is None:
            raise ValueError(f"{name} has no identity, so where= needs initial= too")
        array = elementwise.apply("where", (broadcast_mask(where, array), array, start))

    if start is None:
        return reduce(name, array, axes, dtype, out, keepdims)
    if math.prod(array.shape[axis] for axis in axes):
        result = reduce(name, array, axes, element, None, keepdims)
        elementwise.apply(FOLDS[name], (start, result), result)
    else:
        result = storage.empty(result_layout(array._layout, axes, keepdims, element))
        execute.copy_into(result, start)
    return results.deliver(result, out, "unsafe")


def masked_mean(
    array: NDArray,
    mask: NDArray,
    axes: tuple[int, ...],
    dtype: DType,
    keepdims: bool,
) -> NDArray:
    total = reduce("sum", _kept(mask, array, 0), axes, dtypes.widened(dtype), None, keepdims)
    return total / reduce("sum", mask, axes, None, None, keepdims)
