"""Finding the elements that are not zero."""

from __future__ import annotations

from .._dispatch.reduce import reduction_call
from .._dispatch.scan import nonzero_launch
from .._logic import dtypes
from .._logic.layout import dense
from . import execute, ndarray, storage

# Counting in fewer bits is faster.
NARROW_COUNT = 2**31


def flatnonzero(array: ndarray.NDArray) -> ndarray.NDArray:
    mask, device = array.astype(dtypes.BOOL, "C", copy=False), array.device
    counter = dtypes.INT32 if mask.size < NARROW_COUNT else dtypes.INT64
    axes = tuple(range(mask.ndim))
    count = execute.ask(reduction_call("sum", mask._layout, axes, False, counter, None), mask)()
    positions = storage.empty(dense((count,), dtypes.INT64, device))
    if count:
        nonzero_launch(device, mask.size)(positions._address, mask._address, count)
        execute.count_launch()
    return positions


def coordinates(positions: ndarray.NDArray, shape: tuple[int, ...]) -> tuple[ndarray.NDArray, ...]:
    """The index along each axis of positions in C order."""
    found = []
    for extent in shape[:0:-1]:
        found.append(positions % extent)
        positions = positions // extent
    return positions, *reversed(found)


def nonzero(array: ndarray.NDArray) -> tuple[ndarray.NDArray, ...]:
    if not array.ndim:
        raise ValueError("nonzero needs at least one dimension, got a 0-d array")
    return coordinates(flatnonzero(array), array.shape)
