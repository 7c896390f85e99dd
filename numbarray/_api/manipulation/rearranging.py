"""Copies that hold an array's elements in other places: shifted, repeated, with fewer or more."""

import math
import operator
from typing import Any, SupportsIndex

from ..._core import execute, views
from ..._core.array import NDArray
from ..._ir.shapes import AxesLike, ShapeLike, as_axes, as_axis, as_shape, check_size, integers
from ..._ops import indexing, nonzeros
from ..._ops.on_host import or_numpys
from ..._planning.elementwise import roll_call
from ..creation.basic import asarray, empty, ones, zeros
from ..math.elementwise import where

__all__ = ["delete", "insert", "resize", "roll", "tile", "trim_zeros"]


def roll(a: Any, shift: ShapeLike, axis: AxesLike = None) -> NDArray:
    """The elements, moved `shift` places on and round the end. With no axis, in C order."""
    array = asarray(a)
    if axis is None:
        return roll(array.reshape(-1), shift, 0).reshape(array.shape)
    shifts, axes = integers(shift), integers(axis)
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ValueError(f"shift {shifts} and axis {axes} differ in length")
    totals = [0] * array.ndim
    for places, along in zip(shifts, axes, strict=True):
        totals[as_axis(along, array.ndim)] += places

    if not (array.size and any(totals)):
        return execute.copied(array)
    shifts = tuple(map(operator.mod, totals, array.shape))
    out = execute.dense_like(array._layout, array.dtype, "K")
    return execute.run(roll_call(out, array._layout, shifts), (array,))


def tile(A: Any, reps: ShapeLike) -> NDArray:
    """The whole array, repeated `reps` times along each of the last axes."""
    array, counts = asarray(A), as_shape(reps)
    ndim = max(array.ndim, len(counts))
    counts, extents = ((1,) * (ndim - len(sides)) + sides for sides in (counts, array.shape))
    pairs = list(zip(counts, extents, strict=True))
    result = empty([count * extent for count, extent in pairs], array.dtype, device=array.device)
    if result.size:
        # Each axis becomes two: which copy, and where in it. Those of length one are left out.
        sides = [(n, n if inner else 1) for pair in pairs for inner, n in enumerate(pair) if n > 1]
        target, source = ([side[which] for side in sides] for which in range(2))
        execute.copy_into(result.reshape(target), array.reshape(source))
    return result


def resize(a: Any, new_shape: ShapeLike) -> NDArray:
    """A new array of this shape, filled with the flattened `a` over and over."""
    flat, shape = asarray(a).reshape(-1), as_shape(new_shape)
    check_size(shape, flat.itemsize)
    size = math.prod(shape)
    if not flat.size:
        return zeros(shape, flat.dtype, device=flat.device)
    return tile(flat, -(-size // flat.size))[:size].reshape(shape)


def _with_axis(arr: Any, axis: SupportsIndex | None) -> tuple[NDArray, int]:
    array = asarray(arr)
    return (array.reshape(-1), 0) if axis is None else (array, as_axis(axis, array.ndim))


def delete(arr: Any, obj: Any, axis: SupportsIndex | None = None) -> NDArray:
    """A copy without the slices along `axis` that the index `obj` names. None flattens first."""
    array, along = _with_axis(arr, axis)
    key = list(obj) if isinstance(obj, tuple) else obj
    kept = ones(array.shape[along], bool, device=array.device)
    mask = asarray(key, device=array.device) if indexing.is_array(key) else kept
    if mask.dtype.kind == "b" and mask.shape != kept.shape:
        raise ValueError(f"a mask of shape {mask.shape} does not fit an axis of {kept.size}")
    kept[key] = False
    result = array.compress(kept, along)
    return result.astype(result.dtype, "F", copy=False) if array.flags.fnc else result


def insert(arr: Any, obj: Any, values: Any, axis: SupportsIndex | None = None) -> NDArray:
    """A copy with `values` before the positions `obj` along `axis`. None flattens first."""
    array, along = _with_axis(arr, axis)
    extent, device, leading = array.shape[along], array.device, (slice(None),) * along
    places = asarray(range(extent)[obj] if isinstance(obj, slice) else obj, device=device)
    if places.ndim > 1:
        raise ValueError(f"the positions must be one number or a vector, got shape {places.shape}")
    if places.dtype.kind == "b" or not (places.size or hasattr(obj, "dtype")):
        places = places.nonzero()[0]
    if places.dtype.kind not in "iu" or ((places < -extent) | (places > extent)).any():
        raise IndexError(f"positions must be integers within an axis of size {extent}, got {obj}")
    items = asarray(values, array.dtype, device=device)
    items = items[(None,) * (array.ndim - items.ndim) + (...,)]
    if places.size == 1:  # All the values go there, however many they are.
        items = items if places.ndim else views.move_axes(items, 0, along)
        places = views.broadcast_to(places, items.shape[along])
    places = places.astype(int)
    places = where(places < 0, places + extent, places)
    places += places.argsort().argsort()  # Each moves on by the number that go before it.
    shape = (*array.shape[:along], extent + places.size, *array.shape[along + 1 :])
    result = empty(shape, array.dtype, device=device)
    is_old = ones(shape[along], bool, device=device)
    is_old[places] = False
    result[(*leading, places)] = items
    result[(*leading, is_old)] = array
    return result


@or_numpys
def trim_zeros(filt: Any, trim: str = "fb", axis: AxesLike = None) -> Any:
    """A view without the slices of only zeros at the front ("f") and back ("b") of each axis."""
    if trim.lower() not in ("fb", "bf", "f", "b"):
        raise ValueError(f"trim must be 'fb', 'f' or 'b', got {trim!r}")
    array = asarray(filt)
    key = [slice(None)] * array.ndim
    for along in as_axes(axis, array.ndim):
        used = nonzeros.flatnonzero(array.any(tuple(a for a in range(array.ndim) if a != along)))
        start = int(used[0]) if used.size and "f" in trim.lower() else 0
        stop = 0 if not used.size else int(used[-1]) + 1 if "b" in trim.lower() else None
        key[along] = slice(start, stop)
    return filt[key[0]] if len(key) == 1 else array[tuple(key)]  # A list stays a list.
