"""Sorting and searching. Every sort is stable, and puts NaN last."""

from typing import Any, SupportsIndex

from ..._core import convert, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ops import sorting
from ..._ops.on_host import or_numpys
from ..creation.basic import asarray
from ..indexing.taking import take
from ..manipulation.shapes import moveaxis

__all__ = ["argsort", "lexsort", "searchsorted", "sort", "sort_complex"]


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
    array = asarray(a)  # First, since `order` is right for an array of NumPy's records.
    sorting.check_options(kind, order, stable)
    return sorting.sort(array, axis, descending)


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
    array = asarray(a)
    sorting.check_options(kind, order, stable)
    return sorting.sort(array, axis, descending, is_argsort=True)


def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> NDArray:
    """Where each of `v` would go in the sorted vector `a`: before its equals, or after them."""
    device = v.device if isinstance(v, NDArray) and not hasattr(a, "device") else None
    items = asarray(a, device=device)
    if sorter is not None and items.ndim == 1:
        if (ordered := take(items, sorter)).shape != items.shape:
            raise ValueError(f"sorter has shape {ordered.shape}, and the array {items.shape}")
        items = ordered
    return sorting.searchsorted(items, v, side)


@or_numpys
def sort_complex(a: Any) -> NDArray:
    """`sort`, as complex numbers."""
    array = asarray(a)
    dtype = dtypes.COMPLEX64 if array.dtype.char in "bhBHF" else dtypes.COMPLEX128
    return sorting.sort(array).astype(dtype, copy=False)


def lexsort(keys: Any, axis: SupportsIndex = -1) -> NDArray:
    """The stable order by the last of `keys`, and for ties by the ones before it."""
    arrays = convert.arrays(list(keys))
    if not arrays:
        raise TypeError("lexsort needs at least one key")
    if len(shapes := {key.shape for key in arrays}) > 1:
        raise ValueError(f"the keys must have one shape, got {sorted(shapes)}")
    order = sorting.order_by(*(moveaxis(key, axis, -1) for key in arrays))
    return views.move_axes(order, -1, axis).compact()
