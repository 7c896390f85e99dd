"""Taking, putting and counting by index."""

import operator
from typing import Any, SupportsIndex

from ..._core import convert, execute, results, storage, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.errors import UnsupportedError
from ..._ir.layout import dense
from ..._ir.shapes import as_axis
from ..._ops import counting, gathering, nonzeros, scan, sorting
from ..._ops.gathering import Pick
from ..creation.basic import asarray

__all__ = [
    "bincount", "flatnonzero", "nonzero", "put", "put_along_axis", "repeat", "take",
    "take_along_axis",
]  # fmt: skip

Axis = SupportsIndex | None


def _integers(indices: Any, array: NDArray) -> NDArray:
    try:
        found = gathering.as_index_array(indices, array.device)
    except IndexError as error:
        raise UnsupportedError(str(error)) from None
    return found.astype(dtypes.INT64) if found.dtype == dtypes.BOOL else found


def _pick(indices: NDArray, axis: int, extent: int, mode: str) -> Pick:
    gathering.check_mode(mode)
    if mode == "raise" or not extent:
        return Pick(indices, axis, axis)
    whole = indices.astype(dtypes.INT64, copy=False)
    return Pick(whole % extent if mode == "wrap" else whole.clip(0, extent - 1), axis, None)


def _iota(count: int, like: NDArray) -> NDArray:
    return execute.iota(count, dtypes.INT64, like.device)


def take(
    a: Any, indices: Any, axis: Axis = None, out: NDArray | None = None, mode: str = "raise"
) -> NDArray:
    """The elements at `indices` along `axis`, or in the flattened array."""
    array = asarray(a)
    if axis is None or not array.ndim:
        array, axis = array.reshape(-1), 0 if axis is None else axis
    axis = as_axis(axis, array.ndim)
    pick = _pick(_integers(indices, array), axis, array.shape[axis], mode)
    return results.deliver(gathering.gather(gathering.across(array, [pick], axis)), out, "unsafe")


def put(a: NDArray, ind: Any, v: Any, mode: str = "raise") -> None:
    """Set the elements at the flat positions `ind` to `v`, which is repeated if it is short."""
    storage.prepare_write(a)
    pick = _pick(_integers(ind, a).reshape(-1), 0, a.size, mode)
    count = pick.indices.size
    flat = convert.on_device(v, a.dtype, a.device).reshape(-1)
    if not flat.size:
        return
    if 1 < flat.size < count:  # Values are used again from the first.
        flat = take(flat, _iota(count, flat), mode="wrap")
    if a.is_compact():
        gathering.scatter(gathering.across(a.reshape(-1), [pick], 0), flat[:count])
        return
    gathering.start_check(pick.indices, 0, a.size)()
    places = nonzeros.coordinates(pick.indices.astype(dtypes.INT64) % a.size, a.shape)
    picks = [Pick(indices, axis, None) for axis, indices in enumerate(places)]
    gathering.scatter(gathering.across(a, picks, 0), flat[:count])


def _along(array: NDArray, indices: Any, axis: Any) -> gathering.Selection:
    found = gathering.as_index_array(indices, array.device)
    if found.dtype == dtypes.BOOL:
        raise IndexError("indices along an axis must be integers, got bool")
    if found.ndim != array.ndim:
        raise ValueError(
            "the indices and the array must have the same number of dimensions, "
            f"got shapes {found.shape} and {array.shape}"
        )
    return gathering.along(array, found, as_axis(axis, array.ndim))


def take_along_axis(arr: Any, indices: Any, axis: Axis = -1) -> NDArray:
    """From each line along `axis`, the elements that the same line of `indices` names."""
    array = asarray(arr)
    if axis is None:
        array, axis = array.reshape(-1), 0
    return gathering.gather(_along(array, indices, axis))


def put_along_axis(arr: NDArray, indices: Any, values: Any, axis: Axis) -> None:
    """Set the elements that `take_along_axis` would give."""
    storage.prepare_write(arr)
    if axis is None:
        arr, axis = views.reshape(arr, -1, "C", copy=False), 0
    values = convert.on_device(values, arr.dtype, arr.device)
    gathering.scatter(_along(arr, indices, axis), values)


def _repeat_each(array: NDArray, count: int, axis: int) -> NDArray:
    if count < 0:
        raise ValueError(f"repeats may not be negative, got {count}")
    shape = list(array.shape)
    shape[axis] *= count
    result = storage.empty(dense(tuple(shape), array.dtype, array.device))
    if result.size:
        # The copies get an axis of their own, for which those of length one make room.
        sides = list(zip(array.shape, array.strides, strict=True))
        sides.insert(axis + 1, (count, 0))
        extents, strides = (tuple(x[part] for x in sides if x[0] > 1) for part in range(2))
        broadcast = storage.view(array, array._layout.view(extents, strides))
        execute.copy_into(result.reshape(extents), broadcast)
    return result


def repeat(a: Any, repeats: Any, axis: Axis = None) -> NDArray:
    """Each element along `axis` several times over: all alike, or each by its own count."""
    array = asarray(a)
    if axis is None or not array.ndim:
        array, axis = array.reshape(-1), 0 if axis is None else axis
    axis = as_axis(axis, array.ndim)
    if isinstance(repeats, int):
        return _repeat_each(array, repeats, axis)
    counts, extent = _integers(repeats, array), array.shape[axis]
    if counts.ndim > 1 or counts.size not in (1, extent):
        raise ValueError(f"repeats of shape {counts.shape} do not fit an axis of size {extent}")
    fewest = int(counts.min()) if counts.size else 0
    if counts.size <= 1 or fewest < 0:
        return _repeat_each(array, fewest, axis)
    if (total := float(counts.sum(dtype=dtypes.FLOAT64))) >= 2**62:
        raise ValueError(f"array is too big: the repeats add up to {total:.3g}")
    ends = scan.accumulate("add", counts, 0, dtypes.INT64)
    sources = sorting.searchsorted(
        ends.to_device(array.device), _iota(int(ends[-1]), array), "right"
    )
    return gathering.gather(gathering.across(array, [Pick(sources, axis, None)], axis))


def bincount(x: Any, /, weights: Any = None, minlength: SupportsIndex = 0) -> NDArray:
    """How often each integer from 0 occurs, or the sum of its weights."""
    array = asarray(x)
    device, bins = array.device, operator.index(minlength)
    if array.ndim != 1:
        raise ValueError(f"bincount needs one dimension, got shape {array.shape}")
    if array.dtype.kind not in "biu" and array.size:
        raise TypeError(f"bincount needs integers, got {array.dtype}")
    if bins < 0:
        raise ValueError(f"minlength may not be negative, got {bins}")
    amounts = None if weights is None else convert.on_device(weights, None, device)
    if amounts is not None and amounts.shape != array.shape:
        raise ValueError(f"weights of shape {amounts.shape} do not fit shape {array.shape}")
    if array.dtype.kind not in "iu":
        array = array.astype(dtypes.UINT8)
    if array.size:
        highest = counting.highest(array)
        if array.dtype.kind == "i" and highest >> (8 * array.itemsize - 1):
            raise ValueError(f"bincount needs values that are not negative, got {int(array.min())}")
        bins = max(bins, highest + 1)
    return counting.totals(array, amounts, bins)


def nonzero(a: Any) -> tuple[NDArray, ...]:
    """For each axis, the indices of the elements that are not zero, in C order."""
    array = asarray(a)
    if not array.ndim:
        raise ValueError("nonzero needs at least one dimension, got a 0-d array")
    return nonzeros.coordinates(nonzeros.flatnonzero(array), array.shape)


def flatnonzero(a: Any) -> NDArray:
    """The positions in the flattened array of the elements that are not zero."""
    return nonzeros.flatnonzero(asarray(a))
