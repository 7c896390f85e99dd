"""Basic indexing: integers, slices, an ellipsis and new axes."""

from typing import Any

import numpy as np

from .layout import Layout
from .symbols import as_index, larger, smaller, type_of


def select(layout: Layout, key: Any) -> tuple[Layout, int, bool]:
    """Return the view's layout, its offset in bytes, and whether `key` names a single element."""
    items = key if isinstance(key, tuple) else (key,)
    ndim = len(layout.shape)
    indexed = ellipses = 0
    for item in items:
        if item is Ellipsis:
            ellipses += 1
        elif item is not None:
            indexed += 1
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if indexed > ndim:
        raise IndexError(
            f"too many indices for array: array is {ndim}-dimensional, but {indexed} were indexed"
        )

    shape: list[int] = []
    strides: list[int] = []
    axis = offset = 0
    for item in items:
        if item is None:
            shape.append(1)
            strides.append(0)
        elif item is Ellipsis:
            end = axis + ndim - indexed
            shape += layout.shape[axis:end]
            strides += layout.strides[axis:end]
            axis = end
        elif type(item) is slice:
            count, stride, skipped = _run(item, layout.shape[axis], layout.strides[axis])
            shape.append(count)
            strides.append(stride)
            offset += skipped
            axis += 1
        else:
            offset += _position(item, axis, layout.shape[axis]) * layout.strides[axis]
            axis += 1
    view = layout.view((*shape, *layout.shape[axis:]), (*strides, *layout.strides[axis:]))
    return view, offset if view.size else 0, not (view.shape or ellipses)


def _run(item: slice, extent: int, stride: int) -> tuple[int, int, int]:
    """The extent, stride and offset of a slice of one axis."""
    step = 1 if item.step is None else _bound(item.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    # A slice that runs backwards may stop at -1, just before the first element.
    lowest, highest = (0, extent) if step > 0 else (-1, extent - 1)
    start, stop = (lowest, highest) if step > 0 else (highest, lowest)
    if item.start is not None:
        start = _clamped(_bound(item.start), extent, lowest, highest)
    if item.stop is not None:
        stop = _clamped(_bound(item.stop), extent, lowest, highest)
    if step == 1:
        return larger(stop - start, 0), stride, start * stride
    count = larger(-((start - stop) // step), 0)
    # A step that is never taken may be too large for a 64-bit stride.
    return count, stride * step if count > 1 else stride, start * stride


def _bound(value: Any) -> int:
    if not hasattr(type_of(value), "__index__"):
        raise TypeError("slice indices must be integers or None or have an __index__ method")
    return as_index(value)


def _clamped(bound: int, extent: int, lowest: int, highest: int) -> int:
    return larger(bound + extent, lowest) if bound < 0 else smaller(bound, highest)


def _position(item: Any, axis: int, extent: int) -> int:
    if type_of(item) is not int:
        dtype = getattr(item, "dtype", None)
        is_integer = hasattr(type_of(item), "__index__") and not isinstance(item, bool)
        if (
            not is_integer
            or getattr(item, "ndim", 0) > 0
            or (isinstance(dtype, np.dtype) and dtype.kind not in "iu")
        ):
            raise IndexError(
                "only integers, slices (`:`), ellipsis (`...`), None and integer or boolean arrays "
                f"are valid indices, got {type(item).__name__}"
                + ("" if dtype is None else f" of dtype {dtype}")
            )
        item = as_index(item)
    position = item + extent if item < 0 else item
    if not 0 <= position < extent:
        raise IndexError(f"index {item} is out of bounds for axis {axis} with size {extent}")
    return position
