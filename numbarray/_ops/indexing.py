"""`x[key]` and `x[key] = value`: NumPy's rules for keys, basic and with arrays."""

import math
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from .._core import convert, execute, storage
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.indexing import select
from .._ir.layout import of_result, reshaped
from .._ir.symbols import type_of
from .._planning.elementwise import copy_call
from .._planning.gather import take_call
from . import elementwise, gathering, nonzeros
from .gathering import Pick, Selection

BASIC_TYPES = frozenset([int, slice, NoneType, EllipsisType])


def get_item(array: NDArray, key: Any) -> NDArray:
    if isinstance(key, NDArray):
        ours, theirs = array._layout, key._layout
        is_plain = ours.size and ours.shape and theirs.shape and theirs.device is ours.device
        if is_plain and theirs.dtype.kind in "iu":
            return gathering.gather_along_axis(array, key, 0)
        is_mask = theirs.dtype.kind == "b" and theirs.shape == ours.shape
        if is_plain and is_mask and (flat := reshaped(ours, (ours.size,))):
            positions = nonzeros.flatnonzero(key)
            return execute.run(take_call(flat, positions._layout, 0), (array, positions))
    if holds_arrays(key):
        if _takes_along_one_axis(array, key):
            return gathering.gather_along_axis(array, key[-1], len(key) - 1)
        return gathering.gather(selected(array, key))
    layout, offset, is_element = select(array._layout, key)
    view = storage.view(array, layout, offset)
    if not is_element:
        return view
    # NumPy gives a scalar here, which later writes cannot change.
    return execute.run(copy_call(of_result((), layout.dtype, layout.device), layout), (view,))


def _takes_along_one_axis(array: NDArray, key: Any) -> bool:
    """Whether the key is like `[:, indices]`, with integers that are on the array's device."""
    if type(key) is not tuple or not isinstance(key[-1], NDArray):
        return False
    ours, theirs = array._layout, key[-1]._layout
    is_plain = ours.size and len(key) <= len(ours.shape) and theirs.device is ours.device
    return bool(is_plain and theirs.shape and theirs.dtype.kind in "iu") and all(
        map(_is_whole, key[:-1])
    )


def _is_whole(item: Any) -> bool:
    return type(item) is slice and item.start is item.stop is item.step is None


def set_item(array: NDArray, key: Any, value: Any) -> None:
    layout = storage.prepare_write(array)
    if holds_arrays(key):
        _set_selected(array, key, value)
        return
    layout, offset, _ = select(layout, key)
    target = storage.view(array, layout, offset)
    if type_of(value) in convert.SCALAR_TYPES:
        execute.fill(target, convert.as_element(value, layout.dtype))
    else:
        execute.copy_into(
            target, _fitted(convert.on_device(value, layout.dtype, layout.device), target)
        )


def _set_selected(array: NDArray, key: Any, value: Any) -> None:
    values = convert.on_device(value, array.dtype, array.device)
    is_mask = isinstance(key, NDArray) and key.dtype == dtypes.BOOL
    if is_mask and not values.ndim and (key.shape, key.device) == (array.shape, array.device):
        # No positions are needed, so the host does not wait for their number.
        elementwise.apply("where", (key, values.astype(array.dtype, copy=False), array), array)
        return
    selection = selected(array, key)
    gathering.scatter(selection, _fitted(values, selection.origin))


def _fitted(values: NDArray, target: NDArray) -> NDArray:
    """NumPy lets assigned values have more leading axes of length one."""
    extra = values.ndim - target.ndim
    if extra > 0 and values.shape[:extra] == (1,) * extra:
        return values[(0,) * extra + (...,)]
    return values


def is_array(item: Any) -> bool:
    """A 0-d integer array is not: it stands for the scalar that NumPy would have given."""
    if isinstance(item, (list, tuple, range, bool, np.bool_, convert.Flattened, np.flatiter)):
        return True
    ndim = getattr(item, "ndim", None)
    return bool(ndim) or (ndim == 0 and getattr(item, "dtype", None) == dtypes.BOOL)


def holds_arrays(key: Any) -> bool:
    for item in key if isinstance(key, tuple) else (key,):
        if type_of(item) not in BASIC_TYPES and is_array(item):
            return True
    return False


def _axes_taken(item: Any) -> int:
    if isinstance(item, NDArray) and item.dtype == dtypes.BOOL:
        return item.ndim
    return int(item is not None and item is not Ellipsis)


def _check_mask(mask: NDArray, shape: tuple[int, ...], first: int) -> None:
    for axis, (ours, theirs) in enumerate(zip(shape[first:], mask.shape, strict=False), first):
        if ours != theirs and theirs:
            raise IndexError(
                f"boolean index did not match indexed array along axis {axis}; size of axis is "
                f"{ours} but size of corresponding boolean axis is {theirs}"
            )


def selected(array: NDArray, key: Any) -> Selection:
    given = key if isinstance(key, tuple) else (key,)
    items: list[Any] = [
        gathering.as_index_array(x, array.device) if is_array(x) else x for x in given
    ]
    arrays = [isinstance(x, NDArray) and is_array(x) for x in items]
    # First the rest of the key is applied, with all of each axis that an array indexes.
    basic: list[Any] = []
    for item, is_one in zip(items, arrays, strict=True):
        basic += ([slice(None)] * _axes_taken(item) or [None]) if is_one else [item]
    layout, offset, _ = select(array._layout, tuple(basic))
    skipped = array.ndim - sum(map(_axes_taken, items))

    picks: list[Pick] = []
    members: list[int] = []
    axis = named_axis = place = 0
    for number, (item, is_one) in enumerate(zip(items, arrays, strict=True)):
        taken = skipped if item is Ellipsis else _axes_taken(item)
        is_integer = not is_one and type(item) not in (NoneType, EllipsisType, slice)
        if is_one or is_integer:
            place = place if members else axis
            members.append(number)
        if not is_one:
            axis += 0 if is_integer else 1 if item is None else taken
        elif item.dtype != dtypes.BOOL:
            picks.append(Pick(item, axis, named_axis))
            axis += 1
        else:
            _check_mask(item, array.shape, named_axis)
            found, shape, stop = [nonzeros.flatnonzero(item)], layout.shape, axis + taken
            flat = (*shape[:axis], math.prod(shape[axis:stop]), *shape[stop:])
            if taken > 1 and (merged := reshaped(layout, flat)):
                layout = merged
            elif taken > 1:
                found = list(nonzeros.coordinates(found[0], item.shape))
            picks += [Pick(indices, axis + i, None) for i, indices in enumerate(found)]
            axis += len(found)
        named_axis += taken

    # Integers count with the arrays. If a slice lies among them, their axes come first.
    are_adjacent = members[-1] - members[0] == len(members) - 1
    is_one_mask = sum(arrays) == 1 and picks[0].named_axis is None
    view = storage.view(array, layout, offset)
    return gathering.across(view, picks, place if are_adjacent else 0, is_one_mask)
