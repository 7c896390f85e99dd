"""NumPy's rules for a key that holds arrays of integers or booleans."""

from __future__ import annotations

import math
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from .._logic import dtypes
from .._logic.indexing import select
from .._logic.layout import reshaped
from .._scalar.table import OPERATIONS
from . import bounds, gathering, indexing, ndarray, nonzeros, on_host, storage, transfer
from .gathering import Pick, Selection

BASIC_TYPES = frozenset([int, slice, NoneType, EllipsisType])
SCATTERED_OPERATIONS = ("add", "subtract", "maximum", "minimum")


def is_array(item: Any) -> bool:
    """A 0-d integer array is not: it stands for the scalar that NumPy would have given."""
    if isinstance(item, (list, tuple, range, bool, np.bool_)):
        return True
    ndim = getattr(item, "ndim", None)
    return bool(ndim) or (ndim == 0 and getattr(item, "dtype", None) == dtypes.BOOL)


def holds_arrays(key: Any) -> bool:
    for item in key if isinstance(key, tuple) else (key,):
        if type(item) not in BASIC_TYPES and is_array(item):
            return True
    return False


def _axes_taken(item: Any) -> int:
    if isinstance(item, ndarray.NDArray) and item.dtype == dtypes.BOOL:
        return item.ndim
    return int(item is not None and item is not Ellipsis)


def _check_mask(mask: ndarray.NDArray, shape: tuple[int, ...], first: int) -> None:
    for axis, (ours, theirs) in enumerate(zip(shape[first:], mask.shape, strict=False), first):
        if ours != theirs and theirs:
            raise IndexError(
                f"boolean index did not match indexed array along axis {axis}; size of axis is "
                f"{ours} but size of corresponding boolean axis is {theirs}"
            )


def selected(array: ndarray.NDArray, key: Any) -> Selection:
    given = key if isinstance(key, tuple) else (key,)
    items: list[Any] = [bounds.as_index_array(x, array.device) if is_array(x) else x for x in given]
    arrays = [isinstance(x, ndarray.NDArray) and is_array(x) for x in items]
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


def at(name: str, array: ndarray.NDArray, key: Any, values: Any) -> None:
    """Apply a binary operation in place, once for each time that `key` selects an element."""
    layout = storage.prepare_write(array)
    dtype, device = layout.dtype, layout.device
    is_weak = type(values) in (int, float, complex)
    operand = values if is_weak else indexing.on_device(values, None, device)
    result = OPERATIONS[name].rule([dtype, type(values) if is_weak else operand.dtype], None)[-1]
    has_kernel = name in (("add", "subtract") if dtype.kind == "c" else SCATTERED_OPERATIONS)
    if not (has_kernel and dtypes.can_cast(result, dtype, "same_kind")):
        ufunc = getattr(np, OPERATIONS[name].numpy_name)
        hosts = on_host.mapped(_for_numpy, (key, operand))
        on_host.call(f"{ufunc.__name__}.at for these dtypes", ufunc.at, (array, *hosts), {})
        return
    if not holds_arrays(key):
        array, key = storage.view(array, *select(layout, key)[:2]), True
    gathering.scatter(selected(array, key), indexing.on_device(operand, dtype, device), name)


def _for_numpy(item: Any) -> Any:
    """Indices may be on the host while their array is not."""
    return transfer.to_numpy(item) if isinstance(item, ndarray.NDArray) else item
