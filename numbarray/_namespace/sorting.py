"""Sorting and searching. Every sort is stable, and puts NaN last."""

from typing import Any, SupportsIndex

from .._array import NDArray, sorting
from .creation import asarray

__all__ = ["argsort", "searchsorted", "sort"]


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
    return sorting.argsort(asarray(a), axis, descending)


def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> NDArray:
    """Where each of `v` would go in the sorted vector `a`: before its equals, or after them."""
    device = v.device if isinstance(v, NDArray) and not hasattr(a, "device") else None
    return sorting.searchsorted(asarray(a, device=device), v, side, sorter)
