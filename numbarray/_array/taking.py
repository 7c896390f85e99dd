"""The functions that take and put by index, with NumPy's signatures."""

from __future__ import annotations

import operator
from typing import Any

from .._logic import dtypes
from .._logic.layout import dense
from .._logic.shapes import as_axis
from . import (
    bounds,
    execute,
    gathering,
    indexing,
    ndarray,
    nonzeros,
    results,
    scan,
    sorting,
    storage,
    views,
)
from .gathering import Pick

# On a GPU, additions to one address take turns, so few bins are counted in this many copies.
BIN_COPIES = 1024


def _integers(indices: Any, array: ndarray.NDArray) -> ndarray.NDArray:
    try:
        found = bounds.as_index_array(indices, array.device)
    except IndexError as error:
        raise TypeError(str(error)) from None
    return found.astype(dtypes.INT64) if found.dtype == dtypes.BOOL else found


def _pick(indices: ndarray.NDArray, axis: int, extent: int, mode: str) -> Pick:
    bounds.check_mode(mode)
    if mode == "raise" or not extent:
        return Pick(indices, axis, axis)
    whole = indices.astype(dtypes.INT64, copy=False)
    return Pick(whole % extent if mode == "wrap" else whole.clip(0, extent - 1), axis, None)


def _ramp(count: int, like: ndarray.NDArray) -> ndarray.NDArray:
    return execute.ramp(count, dtypes.INT64, like.device)


def take(
    array: ndarray.NDArray,
    indices: Any,
    axis: Any = None,
    out: ndarray.NDArray | None = None,
    mode: str = "raise",
) -> ndarray.NDArray:
    if axis is None or not array.ndim:
        array, axis = array.reshape(-1), 0 if axis is None else axis
    axis = as_axis(axis, array.ndim)
    pick = _pick(_integers(indices, array), axis, array.shape[axis], mode)
    return results.deliver(gathering.gather(gathering.across(array, [pick], axis)), out, "unsafe")


def put(array: ndarray.NDArray, indices: Any, values: Any, mode: str = "raise") -> None:
    storage.prepare_write(array)
    pick = _pick(_integers(indices, array).reshape(-1), 0, array.size, mode)
    count = pick.indices.size
    flat = indexing.on_device(values, array.dtype, array.device).reshape(-1)
    if not flat.size:
        return
    if 1 < flat.size < count:  # Values are used again from the first.
        flat = take(flat, _ramp(count, flat), mode="wrap")
    if array.is_compact():
        gathering.scatter(gathering.across(array.reshape(-1), [pick], 0), flat[:count])
        return
    bounds.start_check(pick.indices, 0, array.size)()
    places = nonzeros.coordinates(pick.indices.astype(dtypes.INT64) % array.size, array.shape)
    picks = [Pick(indices, axis, None) for axis, indices in enumerate(places)]
    gathering.scatter(gathering.across(array, picks, 0), flat[:count])


def _along(array: ndarray.NDArray, indices: Any, axis: Any) -> gathering.Selection:
    found = bounds.as_index_array(indices, array.device)
    if found.dtype == dtypes.BOOL:
        raise IndexError("indices along an axis must be integers, got bool")
    if found.ndim != array.ndim:
        raise ValueError(
            "the indices and the array must have the same number of dimensions, "
            f"got shapes {found.shape} and {array.shape}"
        )
    return gathering.along(array, found, as_axis(axis, array.ndim))


def take_along_axis(array: ndarray.NDArray, indices: Any, axis: Any) -> ndarray.NDArray:
    if axis is None:
        array, axis = array.reshape(-1), 0
    return gathering.gather(_along(array, indices, axis))


def put_along_axis(array: ndarray.NDArray, indices: Any, values: Any, axis: Any) -> None:
    storage.prepare_write(array)
    if axis is None:
        array, axis = views.reshape(array, -1, "C", copy=False), 0
    values = indexing.on_device(values, array.dtype, array.device)
    gathering.scatter(_along(array, indices, axis), values)


def _repeat_each(array: ndarray.NDArray, count: int, axis: int) -> ndarray.NDArray:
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
        spread = storage.view(array, array._layout.view(extents, strides))
        execute.copy_into(result.reshape(extents), spread)
    return result


def repeat(array: ndarray.NDArray, repeats: Any, axis: Any = None) -> ndarray.NDArray:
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
        ends.to_device(array.device), _ramp(int(ends[-1]), array), "right"
    )
    return gathering.gather(gathering.across(array, [Pick(sources, axis, None)], axis))


def bincount(array: ndarray.NDArray, weights: Any, minlength: Any) -> ndarray.NDArray:
    device, bins = array.device, operator.index(minlength)
    if array.ndim != 1:
        raise ValueError(f"bincount needs one dimension, got shape {array.shape}")
    if array.dtype.kind not in "biu" and array.size:
        raise TypeError(f"bincount needs integers, got {array.dtype}")
    if bins < 0:
        raise ValueError(f"minlength may not be negative, got {bins}")
    if weights is None:
        amounts = views.broadcast_to(indexing.on_device(1, dtypes.INT64, device), array.shape)
    else:
        amounts = indexing.on_device(weights, None, device)
        if amounts.shape != array.shape:
            raise ValueError(f"weights of shape {amounts.shape} do not fit shape {array.shape}")
        amounts = amounts.astype(dtypes.FLOAT64, casting="safe", copy=False)
    if array.dtype.kind not in "iu":
        array = array.astype(dtypes.UINT8)
    if array.size:
        if (lowest := int(array.min())) < 0:
            raise ValueError(f"bincount needs values that are not negative, got {lowest}")
        bins = max(bins, int(array.max()) + 1)

    is_crowded = device.type != "cpu" and array.size >= 8 * BIN_COPIES * max(bins, 1)
    copies = BIN_COPIES if is_crowded else 1
    totals = execute.fill(storage.empty(dense((bins, copies), amounts.dtype, device)), 0)
    even = array.size - array.size % copies
    for part, width in [(slice(even), copies), (slice(even, None), 1)]:
        if (indices := array[part].reshape(-1, width)).size:
            chosen = gathering.along(totals[:, :width], indices, 0)
            trusted = chosen._replace(picks=[Pick(indices, 0, None)])
            gathering.scatter(trusted, amounts[part].reshape(-1, width), "add")
    return totals.sum(axis=1) if is_crowded else totals.reshape(bins)
