"""Operations that give another view of an array's memory."""

import math
import operator
from typing import Any, SupportsIndex

from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.layout import (
    Layout,
    as_order,
    broadcast_strides,
    dense,
    named_order,
    permuted,
    reshaped,
    strided,
    swapped,
)
from .._ir.shapes import (
    MAX_DIMENSIONS,
    AxesLike,
    ShapeLike,
    as_axes,
    as_shape,
    integers,
    resolve_unknown,
)
from .._ir.symbols import is_between
from . import execute, storage
from .array import NDArray


def permute(array: NDArray, axes: AxesLike = None) -> NDArray:
    ndim = len(array._layout.shape)
    order = tuple(range(ndim - 1, -1, -1)) if axes is None else as_axes(axes, ndim)
    if len(order) != ndim:
        raise ValueError(f"axes {order} do not match an array of {ndim} dimensions")
    return storage.view(array, permuted(array._layout, order))


def swap_last_axes(array: NDArray) -> NDArray:
    if len(array._layout.shape) < 2:
        raise ValueError(f"a matrix transpose needs two dimensions, got shape {array.shape}")
    return storage.view(array, swapped(array._layout, -1, -2))


def swap_axes(array: NDArray, first: SupportsIndex, second: SupportsIndex) -> NDArray:
    return storage.view(
        array, swapped(array._layout, operator.index(first), operator.index(second))
    )


def move_axes(array: NDArray, source: AxesLike, destination: AxesLike) -> NDArray:
    moved, places = as_axes(source, array.ndim), as_axes(destination, array.ndim)
    if len(moved) != len(places):
        raise ValueError(f"source {source} and destination {destination} differ in length")
    order = [axis for axis in range(array.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permute(array, order)


def merge_axes(array: NDArray, axes: tuple[int, ...], place: int) -> NDArray:
    """Make one axis of `axes`, at `place` among the others. It copies if it must.

    Where that would be one axis too many, the others become one as well.
    """
    others = [axis for axis in range(array.ndim) if axis not in axes]
    shape = [array.shape[axis] for axis in others] if len(others) < MAX_DIMENSIONS else [array.size]
    shape.insert(place, math.prod(array.shape[axis] for axis in axes))
    return reshape(permute(array, (*others[:place], *axes, *others[place:])), shape, "C", None)


def span(array: NDArray, axis: int, start: int | None, stop: int | None) -> NDArray:
    """A slice along one axis, which is not negative."""
    return array[(slice(None),) * axis + (slice(start, stop),)]


def diagonal(
    array: NDArray, offset: SupportsIndex, first: SupportsIndex, second: SupportsIndex
) -> NDArray:
    """The diagonal of two axes, as the last axis. Unlike the public one, it can be written."""
    if array.ndim < 2:
        raise ValueError(f"a diagonal needs at least two dimensions, got shape {array.shape}")
    k = operator.index(offset)
    corner = move_axes(array, (first, second), (-2, -1))[..., max(-k, 0) :, max(k, 0) :]
    shape, strides = corner.shape, corner.strides
    layout = corner._layout.view((*shape[:-2], min(shape[-2:])), (*strides[:-2], sum(strides[-2:])))
    return storage.view(corner, layout)


def read_only(array: NDArray) -> NDArray:
    return _read_only_view(array, array._layout)


def _read_only_view(array: NDArray, layout: Layout) -> NDArray:
    view = storage.view(array, layout)
    view._writeable = False
    return view


def ravel(array: NDArray, order: str, copy: bool) -> NDArray:
    """A vector without gaps: a view if the elements already lie so, unless `copy`."""
    ordered = permute(array, named_order(as_order(order, "C"), array._layout))
    return reshape(ordered, array.size, "C", True if copy or not ordered.is_compact() else None)


def reshape(array: NDArray, shape: ShapeLike, order: str, copy: bool | None) -> NDArray:
    extents = resolve_unknown(integers(shape), array._layout.size)
    if order != "C":
        order = as_order(order, "C", "CFA")
    if order == "F" or (order == "A" and array._layout.f_contiguous and not array.is_compact()):
        return permute(reshape(permute(array), extents[::-1], "C", copy))
    layout = None if copy else reshaped(array._layout, extents)
    if layout is not None:
        return storage.view(array, layout)
    if copy is False:
        raise ValueError(
            f"copy=False, but shape {array.shape} with strides {array.strides} "
            f"cannot be viewed as shape {extents}"
        )
    layout = dense(extents, array.dtype, array.device)
    return storage.view(execute.copied(array, order="C"), layout)


def broadcast_to(array: NDArray, shape: ShapeLike) -> NDArray:
    extents, layout = as_shape(shape), array._layout
    return _read_only_view(array, layout.view(extents, broadcast_strides(layout, extents)))


def flip(array: NDArray, axis: AxesLike) -> NDArray:
    axes = as_axes(axis, array.ndim)
    return array[(*(slice(None, None, -1 if i in axes else 1) for i in range(array.ndim)), ...)]


def expand_dims(array: NDArray, axis: SupportsIndex | tuple[SupportsIndex, ...]) -> NDArray:
    ndim = array.ndim + len(integers(axis))
    axes = as_axes(axis, ndim)
    return array[(*(None if i in axes else slice(None) for i in range(ndim)), ...)]


def squeeze(array: NDArray, axis: AxesLike) -> NDArray:
    shape = array.shape
    axes = [i for i in as_axes(axis, len(shape)) if axis is not None or shape[i] == 1]
    if any(shape[i] != 1 for i in axes):
        raise ValueError(f"cannot squeeze axis {axis} of shape {shape}: its size is not one")
    return array[(*(0 if i in axes else slice(None) for i in range(len(shape))), ...)]


def part(array: NDArray, imaginary: bool) -> NDArray:
    """The real or imaginary part. A real array's imaginary part is read-only zeros."""
    layout = array._layout
    dtype = dtypes.component(layout.dtype)
    if imaginary and dtype == layout.dtype:
        zero = execute.fill(storage.empty(dense((), dtype, layout.device)), 0)
        return broadcast_to(zero, layout.shape)
    view = strided(layout.shape, layout.strides, dtype, layout.device)
    return storage.view(array, view, dtype.itemsize * imaginary)


def reinterpret(array: NDArray, dtype: DType) -> NDArray:
    """The same bytes as `dtype`. Another item size changes the length of the last axis."""
    shape, strides, itemsize = array.shape, array.strides, array.itemsize
    if dtype.itemsize != itemsize:
        problem = None
        if not shape:
            problem = "a 0-d array can only be viewed with the same item size"
        elif strides[-1] != itemsize and shape[-1] > 1 and array.size:
            problem = "its last axis is not contiguous"
        elif shape[-1] * itemsize % dtype.itemsize:
            problem = (
                f"its last axis has {shape[-1] * itemsize} bytes, no multiple of {dtype.itemsize}"
            )
        if problem:
            raise ValueError(f"cannot view {array.dtype} of shape {shape} as {dtype}: {problem}")
        shape = (*shape[:-1], shape[-1] * itemsize // dtype.itemsize)
        strides = (*strides[:-1], dtype.itemsize)
    view = storage.view(array, strided(shape, strides, dtype, array.device))
    if not storage.is_aligned(view):
        raise ValueError(
            f"cannot view this {array.dtype} array as {dtype}: it is not aligned for it"
        )
    return view


def may_overlap(a: Any, b: Any) -> bool:
    """Whether the two arrays' ranges of addresses overlap."""
    first, second = a._layout, b._layout
    if first.device is not second.device or not (first.size and second.size):
        return False
    return is_between(first.low - second.high, b._address - a._address, first.high - second.low)
