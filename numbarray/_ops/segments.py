"""The `reduceat` of a binary operation."""

from functools import lru_cache
from typing import Any, SupportsIndex

from .._core import convert, execute, results, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.expression import FOLDS
from .._ir.layout import MEMO_SIZE, Layout, dense
from .._ir.shapes import as_axis
from .._planning.scan import running_dtype, segments_call
from . import checks, counting, derived, elementwise, folding, on_host, ranges

# A GPU folds a long segment of these in parts.
_IN_PARTS = (*FOLDS.values(), *folding.IN_ANY_ORDER, *folding.BY_HALVES)


@lru_cache(MEMO_SIZE)
def _running_dtype(name: str, source: Layout, requested: DType | None, out: Layout | None) -> DType:
    if name in ("add", "multiply"):
        return running_dtype(name, source.dtype, requested, out)
    given = requested or (source.dtype if out is None else dtypes.promote(source.dtype, out.dtype))
    if name in derived.FUNCTIONS:
        return derived.result_dtype(name, [dense((), given, source.device)] * 2, requested)
    return running_dtype(name, given, requested, None)


def _starts(indices: Any, source: NDArray, axis: int) -> NDArray:
    starts, length = convert.on_device(indices, dtypes.INT64, source.device), source.shape[axis]
    if starts.ndim != 1:
        raise ValueError(f"the indices of reduceat need one dimension, got shape {starts.shape}")
    if starts.dtype != dtypes.INT64 or starts.strides != (starts.itemsize,):
        starts = starts.astype(dtypes.INT64, casting="safe")
    if starts.size and counting.highest(starts) >= length:
        culprit = lowest if (lowest := int(starts.min())) < 0 else int(starts.max())
        raise IndexError(f"index {culprit} is out of bounds for axis {axis} with size {length}")
    return starts


def reduceat(
    name: str,
    array: Any,
    indices: Any,
    axis: SupportsIndex = 0,
    dtype: Any = None,
    out: Any = None,
) -> NDArray:
    """`reduce` from each index up to the next, or one value where the next is not larger."""
    out = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    (source,) = convert.arrays((array,), out)
    if not on_host.is_built_in(source.device):
        return on_host.call_method(name, "reduceat", source, indices, axis, dtype, out=out)
    requested = None if dtype is None else dtypes.as_dtype(dtype)
    running = _running_dtype(name, source._layout, requested, getattr(out, "_layout", None))
    return results.deliver(_folded(name, source, indices, axis, running), out, "unsafe")


def _folded(name: str, source: NDArray, indices: Any, axis: Any, dtype: DType) -> NDArray:
    if not source.ndim:
        raise TypeError("cannot reduceat a 0-d array")
    if axis is None and source.ndim > 1:
        raise ValueError("reduceat takes one axis")
    along, wide = as_axis(0 if axis is None else axis, source.ndim), dtypes.widened(dtype)
    starts = _starts(indices, source, along)
    for element in (dtype, wide):
        source = source if source.dtype == element else source.astype(element)
    if source.device.type == "cpu" and not folding.checks_exponents(name, wide):
        call = segments_call(folding.step_name(name), source._layout, along, len(starts))
        result = execute.run(call, (source, starts))
    else:
        lines = views.move_axes(source, along, -1)
        result = views.move_axes(_by_ranges(name, lines, starts), -1, along)
    return result if wide == dtype else result.astype(dtype)


def _by_ranges(name: str, lines: NDArray, starts: NDArray) -> NDArray:
    result, stops = lines[..., starts], starts.copy()
    if not result.size:
        return result
    stops[:-1], stops[-1] = starts[1:], lines.shape[-1]
    ends = starts + 1, elementwise.apply("maximum", (stops, starts + 1))
    if folding.checks_exponents(name, lines.dtype):
        lowest = execute.fill(result.copy(), 0)
        ranges.fold_in_any_order("minimum", lowest, lines, ends)
        checks.refuse(lowest < 0, folding.NEGATIVE_EXPONENT)
    (ranges.fold_in_any_order if name in _IN_PARTS else ranges.fold_in_order)(
        name, result, lines, ends
    )
    return result
