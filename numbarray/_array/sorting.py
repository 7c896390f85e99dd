"""Stable sorting along any axis, and searching. Backends sort only compact rows of real numbers."""

from __future__ import annotations

from typing import Any

from .._dispatch.sort import search_call, sort_call
from .._logic import dtypes
from . import execute, gathering, indexing, ndarray, taking, views
from .gathering import Pick

KINDS = ("quicksort", "mergesort", "heapsort", "stable")


def check_options(kind: str | None, order: Any, stable: bool | None) -> None:
    """Every sort is stable, which serves each of NumPy's kinds."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"kind must be one of {KINDS}, got {kind!r}")
    if kind is not None and stable is not None:
        raise ValueError("give kind or stable, not both")
    if order is not None:
        raise ValueError(f"order names fields, which these arrays do not have; got {order!r}")


def _reversed(array: ndarray.NDArray) -> ndarray.NDArray:
    """Keys in the opposite order, but with NaN still last. Doing it twice changes nothing."""
    return ~array if array.dtype.kind in "biu" else -array


def reordered(rows: ndarray.NDArray, order: ndarray.NDArray) -> ndarray.NDArray:
    """Take positions that are known to be in range along the last axis."""
    axis = rows.ndim - 1
    chosen = gathering.along(rows, order, axis)
    return gathering.gather(chosen._replace(picks=[Pick(order, axis, None)]))


def order_by(*keys: ndarray.NDArray) -> ndarray.NDArray:
    """The stable order along the last axis, by the last key and for ties by the ones before."""
    order = _sort_rows(keys[0], locates=True)
    for key in keys[1:]:
        order = reordered(order, _sort_rows(reordered(key, order), locates=True))
    return order


def _sort_rows(rows: ndarray.NDArray, locates: bool) -> ndarray.NDArray:
    if rows.dtype.kind != "c":
        rows = rows.compact()
        return execute.run(sort_call(rows._layout, locates), (rows,))
    real, imag = rows.real, rows.imag
    order = order_by(imag, real, (real != real).view(dtypes.UINT8) * 2 + (imag != imag))
    return order if locates else reordered(rows, order)


def sort(
    array: ndarray.NDArray, axis: Any = -1, descending: bool = False, locates: bool = False
) -> ndarray.NDArray:
    if axis is None or (locates and not array.ndim):
        array, axis = array.reshape(-1), -1 if axis is None else axis
    rows = views.swap_axes(_reversed(array) if descending else array, axis, -1)
    result = _sort_rows(rows, locates)
    if descending and not locates:
        result = _reversed(result)
    return views.swap_axes(result, axis, -1).compact()


def argsort(array: ndarray.NDArray, axis: Any = -1, descending: bool = False) -> ndarray.NDArray:
    return sort(array, axis, descending, locates=True)


def searchsorted(
    items: ndarray.NDArray, values: Any, side: str = "left", sorter: Any = None
) -> ndarray.NDArray:
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', got {side!r}")
    if items.ndim != 1:
        raise ValueError(f"searchsorted needs a sorted vector, got shape {items.shape}")
    if sorter is not None:
        ordered = taking.take(items, sorter)
        if ordered.shape != items.shape:
            raise ValueError(f"sorter has shape {ordered.shape}, and the array {items.shape}")
        items = ordered
    values = indexing.on_device(values, None, items.device)
    dtype = dtypes.widened(dtypes.promote(items.dtype, values.dtype))
    items, values = (x.astype(dtype, "C", copy=False) for x in (items, values))
    return execute.run(search_call(items._layout, values._layout, side == "right"), (items, values))
