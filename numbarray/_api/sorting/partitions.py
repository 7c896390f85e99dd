"""Partitions, and the largest or smallest few. NaN comes last in either direction."""

import operator
from typing import Any, SupportsIndex

from ..._core import convert, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.shapes import as_axis, integers
from ..._ops import selecting, sorting
from ..creation.basic import asarray

__all__ = ["argpartition", "partition", "top_k"]

MOST_PIVOTS = 4  # For more, `argpartition` sorts.


def partition(
    a: Any,
    kth: Any,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
    descending: bool = False,
) -> NDArray:
    """A copy whose element `kth` is in its sorted place, after all smaller ones."""
    _check_options(kind, order)
    return _partition(asarray(a), kth, axis, False, bool(descending))


def argpartition(
    a: Any,
    kth: Any,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
    descending: bool = False,
) -> NDArray:
    """The indices along `axis` that would partition the array."""
    _check_options(kind, order)
    return _partition(asarray(a), kth, axis, True, bool(descending))


def top_k(
    a: Any,
    k: SupportsIndex,
    /,
    *,
    axis: SupportsIndex | None = -1,
    mode: str = "largest",
    sorted: bool = True,
) -> tuple[NDArray, NDArray]:
    """The `k` "largest" or "smallest" elements along `axis`, and their indices.

    If `sorted`, the most extreme comes first. Which of several equal ones are taken is not defined.
    """
    if mode not in ("largest", "smallest"):
        raise ValueError(f"mode must be 'largest' or 'smallest', got {mode!r}")
    array, count, descending = asarray(a), operator.index(k), mode == "largest"
    if axis is None:
        array, axis = array.reshape(-1), -1
    rows = views.swap_axes(array, axis, -1)
    if not 0 <= count <= rows.shape[-1]:
        raise ValueError(f"k must be from 0 to the axis's size of {rows.shape[-1]}, got {count}")
    indices = selecting.partitioned(rows, count - 1, count, True, descending)
    values = sorting.reordered(rows, indices)
    if sorted and count > 1 and selecting.can_select(rows):
        order = sorting.sort(values, -1, descending, is_argsort=True)
        values, indices = sorting.reordered(values, order), sorting.reordered(indices, order)
    return views.swap_axes(values, axis, -1), views.swap_axes(indices, axis, -1).compact()


def _check_options(kind: str, order: Any) -> None:
    if kind != "introselect":
        raise ValueError(f"kind must be 'introselect', got {kind!r}")
    sorting.check_options(None, order, None)


def _partition(array: NDArray, kth: Any, axis: Any, locates: bool, descending: bool) -> NDArray:
    if axis is None or (locates and not array.ndim):
        array, axis = array.reshape(-1), -1 if axis is None else axis
    along, positions = as_axis(axis, array.ndim), integers(kth)
    rows, extent = views.swap_axes(array, along, -1), array.shape[along]
    for position in positions:
        if array.size and not -extent <= position < extent:
            raise ValueError(f"kth({position}) is out of bounds for an axis of size {extent}")
    has_pivots = array.size and array.dtype.kind != "c" and 0 < len(positions) <= MOST_PIVOTS
    if has_pivots and len(positions) == 1:
        result = selecting.partitioned(rows, positions[0] % extent, extent, locates, descending)
    elif has_pivots and locates and not descending:
        sides = _sides(rows, [position % extent for position in positions])
        result = sorting.sort(sides, is_argsort=True)
    else:  # A sort partitions about every position at once.
        result = sorting.sort(rows, -1, descending, locates)
    return views.swap_axes(result, along, -1).compact()


def _sides(rows: NDArray, positions: list[int]) -> NDArray:
    """A byte that tells how each element compares with those that belong at `positions`.

    Selecting the pivots and then locating these bytes is much faster than locating the values.
    """
    pivots = selecting.at_ranks(rows, convert.asarray(positions, dtypes.INT64, rows.device))
    sides = (rows != rows).view(dtypes.UINT8) * (2 * len(positions))  # NaN comes last.
    for number in range(len(positions)):
        sides += rows >= pivots[..., number, None]
        sides += rows > pivots[..., number, None]
    return sides
