"""Stable sorting along any axis, and searching. Backends sort only compact rows of real numbers."""

import math
from typing import Any

from .._core import convert, execute, views
from .._core.array import NDArray
from .._ir import dtypes
from .._planning.sort import search_call, sort_call
from . import gathering
from .gathering import Pick

KINDS = ("quicksort", "mergesort", "heapsort", "stable")
COPIED_PER_SEARCH = 1 << 17  # Elements that are copied in the time of a search by blocks.


def check_options(kind: str | None, order: Any, stable: bool | None) -> None:
    """Every sort is stable, which serves each of NumPy's kinds."""
    if kind is not None and str(kind)[:1].lower() not in [name[0] for name in KINDS]:
        raise ValueError(f"kind must be one of {KINDS}, got {kind!r}")
    if kind is not None and stable is not None:
        raise ValueError("give kind or stable, not both")
    if order is not None:
        raise ValueError(f"order names fields, which these arrays do not have; got {order!r}")


def _reversed(array: NDArray) -> NDArray:
    """Keys in the opposite order, but with NaN still last. Doing it twice changes nothing."""
    return ~array if array.dtype.kind in "biu" else -array


def reordered(rows: NDArray, order: NDArray) -> NDArray:
    """Take positions that are known to be in range along the last axis."""
    axis = rows.ndim - 1
    chosen = gathering.along(rows, order, axis)
    return gathering.gather(chosen._replace(picks=[Pick(order, axis, None)]))


def order_by(*keys: NDArray) -> NDArray:
    """The stable order along the last axis, by the last key and for ties by the ones before."""
    order = _sort_rows(keys[0], is_argsort=True)
    for key in keys[1:]:
        order = reordered(order, _sort_rows(reordered(key, order), is_argsort=True))
    return order


def _sort_rows(rows: NDArray, is_argsort: bool) -> NDArray:
    if rows.dtype.kind != "c":
        rows = rows.compact()
        return execute.run(sort_call(rows._layout, is_argsort), (rows,))
    real, imag = rows.real, rows.imag
    order = order_by(imag, real, (real != real).view(dtypes.UINT8) * 2 + (imag != imag))
    return order if is_argsort else reordered(rows, order)


def sort(
    array: NDArray, axis: Any = -1, descending: bool = False, is_argsort: bool = False
) -> NDArray:
    if axis is None or (is_argsort and not array.ndim):
        array, axis = array.reshape(-1), -1 if axis is None else axis
    rows = views.swap_axes(_reversed(array) if descending else array, axis, -1)
    result = _sort_rows(rows, is_argsort)
    if descending and not is_argsort:
        result = _reversed(result)
    return views.swap_axes(result, axis, -1).compact()


def _search_by_blocks(items: NDArray, values: NDArray, side: str) -> NDArray:
    """For a few values, copy only the end of each block, and then the block that holds each."""
    length = math.isqrt(items.size)
    ends, flat = items[length - 1 :: length].copy(), values.reshape(-1)
    starts = searchsorted(ends, flat, side) * length
    steps = execute.iota(length, dtypes.INT64, items.device)
    for i in range(flat.size):
        start = starts[i : i + 1]
        block = reordered(items, (start + steps).clip(max=items.size - 1))
        start += searchsorted(block, flat[i : i + 1], side)
    found = starts.clip(max=items.size)
    return found.reshape(values.shape) if values.ndim else found[0]


def searchsorted(items: NDArray, values: Any, side: str = "left") -> NDArray:
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', got {side!r}")
    if items.ndim != 1:
        raise ValueError(f"searchsorted needs a sorted vector, got shape {items.shape}")
    values = convert.on_device(values, None, items.device)
    dtype = dtypes.widened(dtypes.promote(items.dtype, values.dtype))
    needs_copy = items.dtype != dtype or not items.is_compact()
    if needs_copy and 0 < values.size * COPIED_PER_SEARCH <= items.size:
        return _search_by_blocks(items, values, side)
    items, values = (x.astype(dtype, "C", copy=False) for x in (items, values))
    return execute.run(search_call(items._layout, values._layout, side == "right"), (items, values))
