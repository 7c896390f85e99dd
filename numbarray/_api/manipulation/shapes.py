"""Changing an array's shape and the order of its elements, without copying where possible."""

from typing import Any, SupportsIndex

from ..._core import convert, storage, views
from ..._core.array import NDArray
from ..._fast import fast
from ..._ir import shapes
from ..._ir.shapes import AxesLike, ShapeLike
from ..._ir.symbols import type_of
from ..._ops import elementwise
from ..._ops.on_host import or_numpys
from ..._planning.elementwise import Casting
from ..creation.basic import asarray
from ..data_types.queries import can_cast, result_type

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes",
    "broadcast_to", "copy", "copyto", "expand_dims", "flip", "fliplr", "flipud", "moveaxis",
    "permute_dims", "ravel", "reshape", "rollaxis", "rot90", "squeeze", "swapaxes",
]  # fmt: skip


@fast(extents=("shape",))
def reshape(a: Any, shape: ShapeLike, order: str = "C", *, copy: bool | None = None) -> NDArray:
    """The same elements in another shape; a view where the strides allow it."""
    return views.reshape(asarray(a), shape, order, copy)


@fast()
def permute_dims(a: Any, axes: AxesLike = None) -> NDArray:
    """A view with the axes permuted, by default reversed."""
    return views.permute(asarray(a), axes)


@fast()
def moveaxis(a: Any, source: AxesLike, destination: AxesLike) -> NDArray:
    """A view with some axes moved, and the others in their old order."""
    return views.move_axes(asarray(a), source, destination)


@fast()
def swapaxes(a: Any, axis1: SupportsIndex, axis2: SupportsIndex) -> NDArray:
    """A view with two axes swapped."""
    return views.swap_axes(asarray(a), axis1, axis2)


@fast()
def ravel(a: Any, order: str = "C") -> NDArray:
    """The elements as a vector without gaps; a view if they already lie so."""
    return asarray(a).ravel(order)


def _each(arrays: tuple[Any, ...], keys: list[Any]) -> Any:
    """Index each array by the key for its number of dimensions, if there is one."""
    results = tuple(x[keys[x.ndim]] if x.ndim < len(keys) else x for x in map(asarray, arrays))
    return results[0] if len(results) == 1 else results


def atleast_1d(*arrays: Any) -> Any:
    """A view with at least one dimension, or a tuple of them for several arrays."""
    return _each(arrays, [None])


def atleast_2d(*arrays: Any) -> Any:
    """As `atleast_1d`, with two dimensions. A vector becomes a row."""
    return _each(arrays, [(None, None), None])


def atleast_3d(*arrays: Any) -> Any:
    """As `atleast_1d`, with three dimensions. A vector takes the middle axis."""
    return _each(arrays, [(None, None, None), (None, ..., None), (..., None)])


@fast()
def expand_dims(a: Any, axis: SupportsIndex | tuple[SupportsIndex, ...] = 0) -> NDArray:
    """A view with new axes of length one."""
    return views.expand_dims(asarray(a), axis)


@fast()
def squeeze(a: Any, axis: AxesLike = None) -> NDArray:
    """A view without axes of length one."""
    return views.squeeze(asarray(a), axis)


@fast()
def flip(m: Any, axis: AxesLike = None) -> NDArray:
    """A view with the elements reversed along `axis`, by default along all axes."""
    return views.flip(asarray(m), axis)


def flipud(m: Any) -> NDArray:
    """A view with the first axis reversed."""
    return flip(m, 0)


def fliplr(m: Any) -> NDArray:
    """A view with the second axis reversed."""
    return flip(m, 1)


def rot90(m: Any, k: int = 1, axes: AxesLike = (0, 1)) -> NDArray:
    """A view that is rotated by `k` right angles, from the first of `axes` towards the second."""
    array = asarray(m)
    plane = shapes.as_axes(axes, array.ndim)
    if len(plane) != 2:
        raise ValueError(f"a rotation needs two axes, got {axes}")
    k = shapes.as_integer(k)
    flipped = views.flip(array, (plane[:0], plane[1:], plane, plane[:1])[k % 4])
    return views.swap_axes(flipped, *plane) if k % 2 else flipped


def broadcast_to(array: Any, shape: ShapeLike) -> NDArray:
    """A read-only view that repeats `array` to fill `shape`."""
    return views.broadcast_to(asarray(array), shape)


def broadcast_shapes(*all_shapes: ShapeLike) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    shape = shapes.broadcast_shapes(*map(shapes.as_shape, all_shapes))
    shapes.check_size(shape, 1)
    return shape


def broadcast_arrays(*arrays: Any) -> tuple[NDArray, ...]:
    """The arrays, as views of one shape."""
    items = list(map(asarray, arrays))
    shape = shapes.broadcast_shapes(*(item.shape for item in items))
    return tuple(item if item.shape == shape else views.broadcast_to(item, shape) for item in items)


@fast()
def copy(a: Any, order: str = "K") -> NDArray:
    """A copy on the same device."""
    return asarray(a).copy("K" if order is None else order)


def copyto(dst: NDArray, src: Any, casting: Casting = "same_kind", where: Any = True) -> None:
    """Broadcast `src` into `dst`, at the places where `where` is true."""
    layout = storage.prepare_write(dst)
    is_weak = type_of(src) in (int, float, complex)
    source = src if is_weak or isinstance(src, NDArray) else asarray(src, device=layout.device)
    given = result_type(source, dst) if is_weak else source.dtype
    if not can_cast(given, dst.dtype, casting):
        raise TypeError(f"cannot cast {given} to {dst.dtype} by the rule {casting!r}")
    if where is True:
        dst[...] = source
    else:
        chosen = asarray(source, dst.dtype, device=dst.device if is_weak else None)
        elementwise.apply("where", (convert.mask(where, dst.device), chosen, dst), dst)


@or_numpys
def rollaxis(a: Any, axis: SupportsIndex, start: int = 0) -> NDArray:
    """A view in which `axis` lies before what was the axis `start`."""
    array = asarray(a)
    along = shapes.as_axis(axis, array.ndim)
    place = start if start == array.ndim else shapes.as_axis(start, array.ndim)
    return views.move_axes(array, along, place - (along < place))
