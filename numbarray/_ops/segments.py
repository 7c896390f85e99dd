"""The `reduceat` of a binary operation. Only the CPU has a kernel for it."""

from functools import lru_cache
from typing import Any, SupportsIndex

import numpy as np

from .._core import convert, execute, results
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.layout import MEMO_SIZE, Layout, dense
from .._ir.shapes import as_axis
from .._planning.scan import running_dtype, segments_call
from .._scalar.table import OPERATIONS
from . import counting, derived, folding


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


def has_kernel(name: str, array: Any) -> bool:
    """Powers have none, since NumPy refuses negative integers only where they are exponents."""
    return isinstance(array, NDArray) and array.device.type == "cpu" and name != "pow"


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
    if not has_kernel(name, source):
        ufunc = getattr(np, name if name in derived.FUNCTIONS else OPERATIONS[name].numpy_name)
        return ufunc.reduceat(source, indices, axis, dtype, out)  # This is the host fallback.
    requested = None if dtype is None else dtypes.as_dtype(dtype)
    running = _running_dtype(name, source._layout, requested, getattr(out, "_layout", None))
    return results.deliver(_in_one_kernel(name, source, indices, axis, running), out, "unsafe")


def _in_one_kernel(name: str, source: NDArray, indices: Any, axis: Any, dtype: DType) -> NDArray:
    if not source.ndim:
        raise TypeError("cannot reduceat a 0-d array")
    if axis is None and source.ndim > 1:
        raise ValueError("reduceat takes one axis")
    along, wide = as_axis(0 if axis is None else axis, source.ndim), dtypes.widened(dtype)
    starts = _starts(indices, source, along)
    for element in (dtype, wide):
        source = source if source.dtype == element else source.astype(element)
    call = segments_call(folding.step_name(name), source._layout, along, len(starts))
    result = execute.run(call, (source, starts))
    return result if wide == dtype else result.astype(dtype)
