"""Changing an array's shape and the order of its elements, without copying where possible."""

from typing import Any, SupportsIndex

import numpy as np

from .._array import NDArray, storage, views
from .._logic import shapes
from .._logic.shapes import AxesLike, ShapeLike
from .._runtime.host_memory import numpy_view
from .creation import asarray

__all__ = [
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "copy", "expand_dims", "flip",
    "moveaxis", "permute_dims", "reshape", "shares_memory", "squeeze",
]  # fmt: skip


def reshape(x: Any, /, shape: ShapeLike, order: str = "C", *, copy: bool | None = None) -> NDArray:
    """The same elements in another shape; a view where the strides allow it."""
    return views.reshape(asarray(x), shape, order, copy)


def permute_dims(x: Any, /, axes: AxesLike = None) -> NDArray:
    """A view with the axes permuted, by default reversed."""
    return views.permute(asarray(x), axes)


def moveaxis(x: Any, source: AxesLike, destination: AxesLike, /) -> NDArray:
    """A view with some axes moved, and the others in their old order."""
    array = asarray(x)
    moved, places = shapes.as_axes(source, array.ndim), shapes.as_axes(destination, array.ndim)
    if len(moved) != len(places):
        raise ValueError(f"source {source} and destination {destination} differ in length")
    order = [axis for axis in range(array.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return views.permute(array, order)


def expand_dims(x: Any, /, axis: SupportsIndex | tuple[SupportsIndex, ...] = 0) -> NDArray:
    """A view with new axes of length one."""
    return views.expand_dims(asarray(x), axis)


def squeeze(x: Any, /, axis: AxesLike = None) -> NDArray:
    """A view without axes of length one."""
    return views.squeeze(asarray(x), axis)


def flip(x: Any, /, axis: AxesLike = None) -> NDArray:
    """A view with the elements reversed along `axis`, by default along all axes."""
    return views.flip(asarray(x), axis)


def broadcast_to(x: Any, /, shape: ShapeLike) -> NDArray:
    """A read-only view that repeats `x` to fill `shape`."""
    return views.broadcast_to(asarray(x), shape)


def broadcast_shapes(*all_shapes: ShapeLike) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    return shapes.broadcast_shapes(*map(shapes.as_shape, all_shapes))


def broadcast_arrays(*arrays: Any) -> tuple[NDArray, ...]:
    """The arrays, as views of one shape."""
    items = list(map(asarray, arrays))
    shape = shapes.broadcast_shapes(*(item.shape for item in items))
    return tuple(item if item.shape == shape else views.broadcast_to(item, shape) for item in items)


def copy(x: Any, /, order: str = "K") -> NDArray:
    """A copy on the same device."""
    return asarray(x).copy(order)


def shares_memory(a: Any, b: Any, /) -> bool:
    """Whether two arrays have any byte in common."""
    first, second = (
        asarray(x, device="cpu" if isinstance(x, np.ndarray) else None) for x in (a, b)
    )
    if not views.may_overlap(first, second):
        return False
    # NumPy solves this from addresses and strides alone, so it may be shown device memory.
    outlines = [
        numpy_view(address, layout.shape, layout.strides, layout.dtype, owner)
        for address, layout, _, owner in map(storage.lend, (first, second))
    ]
    return bool(np.shares_memory(outlines[0], outlines[1]))
