"""Basic indexing: integers, slices, an ellipsis and new axes."""

import operator
from functools import lru_cache
from typing import Any

import numpy as np

from .layout import MEMO_SIZE, Layout

_ONLY_SLICES = frozenset([slice])


def select(layout: Layout, key: Any) -> tuple[Layout, int, bool]:
    """Return the view's layout, its offset in bytes, and whether `key` names a single element."""
    items = key if isinstance(key, tuple) else (key,)
    ndim = len(layout.shape)
    if 0 < len(items) <= ndim and _ONLY_SLICES.issuperset(map(type, items)):
        return _sliced(layout, *map(slice.indices, items, layout.shape))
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
            count, stride, skipped = _run(item.indices(layout.shape[axis]), layout.strides[axis])
            shape.append(count)
            strides.append(stride)
            offset += skipped
            axis += 1
        else:
            offset += _position(item, axis, layout.shape[axis]) * layout.strides[axis]
            axis += 1
    view = layout.view((*shape, *layout.shape[axis:]), (*strides, *layout.strides[axis:]))
    return view, offset if view.size else 0, not (view.shape or ellipses)


@lru_cache(MEMO_SIZE)
def _sliced(layout: Layout, *ranges: tuple[int, int, int]) -> tuple[Layout, int, bool]:
    """Stencils and loops over batches take the same slices again and again."""
    shape, strides, offsets = zip(*map(_run, ranges, layout.strides), strict=True)
    view = layout.view(shape + layout.shape[len(ranges) :], strides + layout.strides[len(ranges) :])
    return view, sum(offsets) if view.size else 0, False


def _run(indices: tuple[int, int, int], stride: int) -> tuple[int, int, int]:
    """The extent, stride and offset of a slice of one axis."""
    start, _, step = indices
    count = len(range(*indices))
    # A step that is never taken may be too large for a 64-bit stride.
    return count, stride * step if count > 1 else stride, start * stride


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
