"""The methods that pick or order elements by way of `take` and `sort`."""

from __future__ import annotations

from typing import Any, SupportsIndex

from .._logic import dtypes
from .._logic.shapes import as_axis, broadcast_shapes, integers
from . import bounds, convert, elementwise, ndarray, nonzeros, results, sorting, taking, views

MOST_PIVOTS = 4  # For more, `argpartition` sorts.


def compress(
    array: ndarray.NDArray, condition: Any, axis: SupportsIndex | None, out: ndarray.NDArray | None
) -> ndarray.NDArray:
    flags = convert.asarray(condition, None, array.device)
    if flags.ndim != 1:
        raise ValueError(f"the condition must be a vector, got shape {flags.shape}")
    return taking.take(array, nonzeros.flatnonzero(flags), axis, out)


def choose(
    indices: ndarray.NDArray, choices: Any, out: ndarray.NDArray | None, mode: str
) -> ndarray.NDArray:
    bounds.check_mode(mode)
    if not len(choices):
        raise ValueError("choose needs at least one choice")
    numbers = indices.astype(dtypes.INT64, casting="safe", copy=False)
    (_, *options), device = convert.operands((numbers, *choices))
    dtype, count = convert.common_dtype(options), len(options)
    if mode == "raise" and ((numbers < 0) | (numbers >= count)).any():
        raise ValueError(f"an index is not one of the {count} choices")
    numbers = numbers % count if mode == "wrap" else numbers.clip(0, count - 1)
    shape = broadcast_shapes(numbers.shape, *(getattr(x, "shape", ()) for x in options))
    spread = [views.broadcast_to(convert.asarray(x, dtype, device), shape) for x in options]
    result = spread[0].copy()
    for number, option in enumerate(spread[1:], 1):
        elementwise.apply("where", (numbers == number, option, result), result)
    return results.deliver(result, out, "unsafe")


def partition(
    array: ndarray.NDArray, kth: Any, axis: Any, kind: str, order: Any, locates: bool
) -> ndarray.NDArray:
    """The values are simply sorted, which partitions them about every position at once."""
    if kind != "introselect":
        raise ValueError(f"kind must be 'introselect', got {kind!r}")
    sorting.check_options(None, order, None)
    if axis is None or (locates and not array.ndim):
        array, axis = array.reshape(-1), -1 if axis is None else axis
    along, positions = as_axis(axis, array.ndim), integers(kth)
    extent = array.shape[along]
    for position in positions:
        if array.size and not -extent <= position < extent:
            raise ValueError(f"kth({position}) is out of bounds for an axis of size {extent}")
    if locates and array.size and array.dtype.kind != "c" and 0 < len(positions) <= MOST_PIVOTS:
        array = _sides(array, along, [position % extent for position in positions])
    return sorting.sort(array, along, locates=locates)


def _sides(array: ndarray.NDArray, axis: int, positions: list[int]) -> ndarray.NDArray:
    """A byte that tells how each element compares with those that belong at `positions`.

    Sorting the values and then locating these bytes is much faster than locating the values.
    """
    ordered = sorting.sort(array, axis)
    sides = (array != array).view(dtypes.UINT8) * (2 * len(positions))  # NaN comes last.
    for position in positions:
        pivot = views.span(ordered, axis, position, position + 1)
        sides += array >= pivot
        sides += array > pivot
    return sides
