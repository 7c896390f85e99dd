"""Basic indexing: integers, slices, an ellipsis and new axes."""

import operator
from typing import Any

import numpy as np

from .layout import Layout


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
            start, stop, step = item.indices(layout.shape[axis])
            count = len(range(start, stop, step))
            stride = layout.strides[axis]
            shape.append(count)
            # A step that is never taken may be too large for a 64-bit stride.
            strides.append(stride * step if count > 1 else stride)
            offset += start * stride if count else 0
            axis += 1
        else:
            offset += _position(item, axis, layout.shape[axis]) * layout.strides[axis]
            axis += 1
    view = layout.view((*shape, *layout.shape[axis:]), (*strides, *layout.strides[axis:]))
    return view, offset if view.size else 0, not (view.shape or ellipses)


def _position(item: Any, axis: int, extent: int) -> int:
    if type(item) is not int:
        dtype = getattr(item, "dtype", None)
        is_integer = hasattr(item, "__index__") and not isinstance(item, bool)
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
        item = operator.index(item)
    if not -extent <= item < extent:
        raise IndexError(f"index {item} is out of bounds for axis {axis} with size {extent}")
    return item % extent
