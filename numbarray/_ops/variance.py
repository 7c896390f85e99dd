"""The variance and the standard deviation of arrays."""

from functools import lru_cache
from typing import Any

from .._core import execute, recording, results, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.layout import MEMO_SIZE, Layout
from .._ir.shapes import AxesLike
from .._planning.call import Call, check_shape
from .._planning.reduce import result_dtype, result_layout
from .._planning.variance import mean_dtype, one_pass_call, room_for_means, second_pass_call
from . import elementwise
from .reduce import broadcast_mask, masked_mean, reduce, reduced_axes


@lru_cache(MEMO_SIZE)
def _one_pass_call(
    name: str, source: Layout, axis: int | None, keepdims: bool, correction: float
) -> Call | None:
    axes, dtype = reduced_axes(name, source, axis), result_dtype(name, source.dtype, None, None)
    return one_pass_call(
        name, source, axes, correction, result_layout(source, axes, keepdims, dtype)
    )


def variance(
    name: str,
    array: NDArray,
    axis: AxesLike,
    dtype: Any,
    out: NDArray | None,
    ddof: float,
    keepdims: bool,
    where: Any,
    mean: Any,
    correction: float | None,
) -> NDArray:
    """var or std. In general it takes two passes: the means, then the distances from them."""
    if correction is not None and ddof != 0:
        raise ValueError(f"give ddof or correction, not both: got {ddof} and {correction}")
    offset = float(ddof if correction is None else correction)
    offset = int(offset) if offset.is_integer() else offset  # A count then stays a symbol.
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
        found = _masked_variance(
            name, array, axes, result_type, offset, bool(keepdims), where, mean
        )
        return results.deliver(found, out, "unsafe")
    layout = result_layout(array._layout, axes, bool(keepdims), result_type)
    if out is not None:
        check_shape(out._layout, layout.shape)
    mean_type = mean_dtype(array.dtype, result_type)

    def compute(source: NDArray, target: NDArray | None) -> NDArray:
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


def _halves(source: NDArray, target: NDArray) -> list[tuple[NDArray, NDArray]]:
    """Cut the slowest kept axis in two."""
    kept = [axis for axis, extent in enumerate(target.shape) if extent > 1]
    axis = max(kept, key=lambda axis: abs(source.strides[axis]))
    middle = target.shape[axis] // 2
    keys = [(slice(None),) * axis + (half,) for half in (slice(middle), slice(middle, None))]
    return [(source[key], target[key]) for key in keys]


def _masked_variance(
    name: str,
    array: NDArray,
    axes: tuple[int, ...],
    dtype: DType,
    correction: float,
    keepdims: bool,
    where: Any,
    mean: Any,
) -> NDArray:
    """var or std of the elements that `where` marks, about `mean` if that is given."""
    mask, real = broadcast_mask(where, array), dtypes.widened(dtypes.component(dtype))
    wide = dtypes.promote(real, complex) if array.dtype.kind == "c" else real
    centre = masked_mean(array, mask, axes, wide, True) if mean is None else mean
    distance = elementwise.apply("subtract", (array, centre), None, wide, "unsafe", mask)
    squares = distance.real**2 + distance.imag**2 if wide.kind == "c" else distance**2
    count = reduce("sum", mask, axes, dtypes.FLOAT64, None, keepdims)
    divisor = elementwise.apply("maximum", (count - correction, 0))
    result = reduce("sum", squares, axes, None, None, keepdims) / divisor
    return (result**0.5 if name == "std" else result).astype(dtype, copy=False)
