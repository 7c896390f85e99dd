"""Sorting and searching. Every sort is stable, and puts NaN last."""

from typing import Any, SupportsIndex

from ..._core import convert, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.shapes import as_axis, integers
from ..._ops import sorting
from ..creation.basic import asarray
from ..indexing.taking import take
from ..manipulation.shapes import moveaxis

__all__ = ["argpartition", "argsort", "lexsort", "partition", "searchsorted", "sort"]

MOST_PIVOTS = 4  # For more, `argpartition` sorts.


def sort(
    a: Any,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> NDArray:
    """A copy that is sorted along `axis`, or flattened and sorted."""
    sorting.check_options(kind, order, stable)
    return sorting.sort(asarray(a), axis, descending)


def argsort(
    a: Any,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> NDArray:
    """The indices along `axis` that would sort the array."""
    sorting.check_options(kind, order, stable)
    return sorting.sort(asarray(a), axis, descending, is_argsort=True)


def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> NDArray:
    """Where each of `v` would go in the sorted vector `a`: before its equals, or after them."""
    device = v.device if isinstance(v, NDArray) and not hasattr(a, "device") else None
    items = asarray(a, device=device)
    if sorter is not None and items.ndim == 1:
        if (ordered := take(items, sorter)).shape != items.shape:
            raise ValueError(f"sorter has shape {ordered.shape}, and the array {items.shape}")
        items = ordered
    return sorting.searchsorted(items, v, side)


def partition(
    a: Any, kth: Any, axis: SupportsIndex | None = -1, kind: str = "introselect", order: None = None
) -> NDArray:
    """A copy whose element `kth` is in its sorted place, after all smaller ones. It is sorted."""
    return _partition(asarray(a), kth, axis, kind, order, is_argsort=False)


def argpartition(
    a: Any, kth: Any, axis: SupportsIndex | None = -1, kind: str = "introselect", order: None = None
) -> NDArray:
    """The indices along `axis` that would partition the array."""
    return _partition(asarray(a), kth, axis, kind, order, is_argsort=True)


def lexsort(keys: Any, axis: SupportsIndex = -1) -> NDArray:
    """The stable order by the last of `keys`, and for ties by the ones before it."""
    arrays = convert.arrays(list(keys))
    if not arrays:
        raise TypeError("lexsort needs at least one key")
    if len(shapes := {key.shape for key in arrays}) > 1:
        raise ValueError(f"the keys must have one shape, got {sorted(shapes)}")
    order = sorting.order_by(*(moveaxis(key, axis, -1) for key in arrays))
    return views.move_axes(order, -1, axis).compact()


def _partition(
    array: NDArray, kth: Any, axis: Any, kind: str, order: Any, is_argsort: bool
) -> NDArray:
    """The values are simply sorted, which partitions them about every position at once."""
    if kind != "introselect":
        raise ValueError(f"kind must be 'introselect', got {kind!r}")
    sorting.check_options(None, order, None)
    if axis is None or (is_argsort and not array.ndim):
        array, axis = array.reshape(-1), -1 if axis is None else axis
    along, positions = as_axis(axis, array.ndim), integers(kth)
    extent = array.shape[along]
    for position in positions:
        if array.size and not -extent <= position < extent:
            raise ValueError(f"kth({position}) is out of bounds for an axis of size {extent}")
    if is_argsort and array.size and array.dtype.kind != "c" and 0 < len(positions) <= MOST_PIVOTS:
        array = _sides(array, along, [position % extent for position in positions])
    return sorting.sort(array, along, is_argsort=is_argsort)


def _sides(array: NDArray, axis: int, positions: list[int]) -> NDArray:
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
