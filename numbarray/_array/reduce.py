"""Reductions of arrays."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any

from .._dispatch.call import Call, check_shape
from .._dispatch.reduce import LOCATING, reduction_call, result_dtype, result_layout
from .._dispatch.spread import mean_dtype, one_pass_call, room_for_means, second_pass_call
from .._logic import dtypes
from .._logic.layout import MEMO_SIZE, Layout
from .._logic.shapes import AxesLike, as_axes, as_axis
from . import execute, masked, ndarray, recording, results, storage, views


def reduced_axes(name: str, array: ndarray.NDArray | Layout, axis: Any) -> tuple[int, ...]:
    ndim = len(array.shape)
    if axis is None:
        return tuple(range(ndim))
    if name in LOCATING or not isinstance(axis, (tuple, list)):
        index = as_axis(axis, ndim or 1)  # NumPy lets a 0-d array have axis 0.
        return (index,) if ndim else ()
    return tuple(sorted(as_axes(axis, ndim)))


@lru_cache(MEMO_SIZE)
def _plain_call(name: str, source: Layout, axis: int | None, keepdims: bool) -> Call:
    return reduction_call(name, source, reduced_axes(name, source, axis), keepdims, None, None)


@lru_cache(MEMO_SIZE)
def _one_pass_call(
    name: str, source: Layout, axis: int | None, keepdims: bool, correction: float
) -> Call | None:
    axes, dtype = reduced_axes(name, source, axis), result_dtype(name, source.dtype, None, None)
    return one_pass_call(
        name, source, axes, correction, result_layout(source, axes, keepdims, dtype)
    )


def reduce(
    name: str,
    array: ndarray.NDArray,
    axis: AxesLike = None,
    dtype: Any = None,
    out: ndarray.NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> ndarray.NDArray:
    is_plain = dtype is out is initial is None and where is True and type(keepdims) is bool
    if is_plain and (axis is None or type(axis) is int):
        return execute.run(_plain_call(name, array._layout, axis, keepdims), (array,))
    storage.check_out(out, array)
    requested = None if dtype is None else dtypes.as_dtype(dtype)
    axes = reduced_axes(name, array, axis)
    if initial is not None or where is not True:
        return masked.fold(name, array, axes, requested, out, bool(keepdims), initial, where)
    plan = partial(reduction_call, name, array._layout, axes, bool(keepdims), requested)
    return execute.run_into(plan, (array,), out)


def spread(
    name: str,
    array: ndarray.NDArray,
    axis: AxesLike,
    dtype: Any,
    out: ndarray.NDArray | None,
    ddof: float,
    keepdims: bool,
    where: Any,
    mean: Any,
    correction: float | None,
) -> ndarray.NDArray:
    """var or std. In general it takes two passes: the means, then the distances from them."""
    if correction is not None and ddof != 0:
        raise ValueError(f"give ddof or correction, not both: got {ddof} and {correction}")
    offset = float(ddof if correction is None else correction)
    is_plain = dtype is out is mean is None and where is True and not recording.is_on()
    if is_plain and (axis is None or type(axis) is int):
        call = _one_pass_call(name, array._layout, axis, bool(keepdims), offset)
        if call:
            return execute.run(call, (array,))
    storage.check_out(out, array)
    axes = reduced_axes(name, array, axis)
    requested = None if dtype is None else dtypes.as_dtype(dtype)
    result_type = result_dtype(name, array.dtype, requested, None if out is None else out._layout)
    if where is not True or mean is not None:
        found = masked.spread(name, array, axes, result_type, offset, bool(keepdims), where, mean)
        return results.deliver(found, out, "unsafe")
    layout = result_layout(array._layout, axes, bool(keepdims), result_type)
    if out is not None:
        check_shape(out._layout, layout.shape)
    mean_type = mean_dtype(array.dtype, result_type)

    def compute(source: ndarray.NDArray, target: ndarray.NDArray | None) -> ndarray.NDArray:
        means = reduce("mean", source, axes, mean_type, keepdims=True)
        stored = layout if target is None else target._layout
        layouts = source._layout, means._layout
        call = second_pass_call(name, *layouts, axes, offset, result_type, stored)
        return execute.run(call, (source, means), target)

    budget = room_for_means(array._layout)
    if out is None and (layout.size * mean_type.itemsize <= budget or recording.is_on()):
        return compute(array, None)
    is_direct = out is not None and not views.may_overlap(out, array)
    result = out if out is not None and is_direct else storage.empty(layout)
    pending = [(array, result if keepdims else views.expand_dims(result, axes))]
    while pending:
        source, target = pending.pop()
        if target.size * mean_type.itemsize > budget:
            pending += _halves(source, target)
        else:
            compute(source, target)
    return result if out is None else execute.copy_into(out, result)


def _halves(
    source: ndarray.NDArray, target: ndarray.NDArray
) -> list[tuple[ndarray.NDArray, ndarray.NDArray]]:
    """Cut the slowest kept axis in two."""
    kept = [axis for axis, extent in enumerate(target.shape) if extent > 1]
    axis = max(kept, key=lambda axis: abs(source.strides[axis]))
    middle = target.shape[axis] // 2
    keys = [(slice(None),) * axis + (half,) for half in (slice(middle), slice(middle, None))]
    return [(source[key], target[key]) for key in keys]
