"""From a user's arrays to a canonical matrix. All that a kernel will trust is checked here."""

import operator
from typing import Any

from ..._api.creation.basic import asarray
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.errors import UnsupportedError
from ..._ops import nonzeros
from ..._runtime.device import Device
from ._pattern import Extents, Pattern, Rows
from ._positions import filled, index_dtype, owners_of, stable_order, take
from ._summing import run_sums


def as_extents(shape: Any) -> Extents:
    extents = tuple(map(operator.index, shape))
    check_dimensions(len(extents))
    if not all(0 <= extent < 2**63 - 1 for extent in extents):
        raise ValueError(f"a shape's extents cannot be negative or reach 2**63, got {extents}")
    return extents[0], extents[1]


def check_dimensions(count: int) -> None:
    if count != 2:
        raise UnsupportedError(f"numbarray's sparse arrays have two dimensions, not {count}")


def check_dtype(dtype: DType) -> DType:
    if dtypes.is_half(dtype):
        raise ValueError(f"as in SciPy, a sparse array cannot hold {dtype}: use float32")
    return dtype


def as_values(data: Any, dtype: DType | None, device: Device, copy: bool = False) -> NDArray:
    values = asarray(data, dtype, "C", device=device, copy=copy or None)
    if values.ndim != 1:
        raise ValueError(f"data must have one dimension, got shape {values.shape}")
    check_dtype(values.dtype)
    return values


def as_indices(name: str, given: Any, extent: int | None, device: Device) -> tuple[NDArray, int]:
    """A private copy that lies in `range(extent)`, and that extent or else the least that fits."""
    array = asarray(given, device=device)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, got shape {array.shape}")
    if array.dtype.kind == "c":
        raise ValueError(f"{name} must be integers, got {array.dtype}")
    if not array.size and extent is None:
        raise ValueError(f"cannot infer the shape, since {name} are empty")
    own = array.astype(dtypes.INT32 if array.dtype == dtypes.INT32 else dtypes.INT64, "C")
    if dtypes.kind(array.dtype) == "f" and (own != array).any():
        raise ValueError(f"{name} must be whole numbers")
    lowest, highest = (int(own.min()), int(own.max())) if own.size else (0, -1)
    if lowest < 0:
        raise ValueError(f"{name} cannot be negative or reach 2**63, got {lowest}")
    if extent is not None and highest >= extent:
        raise ValueError(f"{name} must be below {extent}, got {highest}")
    extent = highest + 1 if extent is None else extent
    return own.astype(index_dtype(extent), copy=False), extent


def _are_ascending(rows: NDArray, columns: NDArray) -> bool:
    stays = (rows[1:] == rows[:-1]) & (columns[1:] > columns[:-1])
    return bool((stays | (rows[1:] > rows[:-1])).all())


def canonical(shape: Extents, rows: NDArray, columns: NDArray, data: NDArray) -> Rows:
    """The entries must be in range."""
    if _are_ascending(rows, columns):
        return Rows(Pattern(shape, columns, rows=rows), data)
    return sorted_and_summed(shape, rows, columns, data)


def sorted_and_summed(shape: Extents, rows: NDArray, columns: NDArray, data: NDArray) -> Rows:
    order = stable_order(columns, shape[1])
    order = take(order, stable_order(take(rows, order), shape[0]))
    rows, columns, data = (take(x, order) for x in (rows, columns, data))
    is_edge = filled((data.size + 1,), 1, dtypes.BOOL, data.device)
    is_edge[1:-1] = (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
    if (offsets := nonzeros.flatnonzero(is_edge)).size <= data.size:
        data, starts = run_sums(data, offsets), offsets[:-1]
        rows, columns = take(rows, starts), take(columns, starts)
    return Rows(Pattern(shape, columns, rows=rows), data)


def from_triples(data: NDArray, coords: Any, shape: Extents | None, is_transposed: bool) -> Rows:
    check_dimensions(len(coords))
    names, extents = ("row indices", "column indices"), shape or (None, None)
    (rows, height), (columns, width) = (
        as_indices(*given, data.device) for given in zip(names, coords, extents, strict=True)
    )
    if not data.size == rows.size == columns.size:
        lengths = data.size, rows.size, columns.size
        raise ValueError(f"data, rows and columns must have one length, got {lengths}")
    if is_transposed:
        return canonical(as_extents((width, height)), columns, rows, data)
    return canonical(as_extents((height, width)), rows, columns, data)


def as_pointers(given: Any, rows: int | None, entries: int, device: Device) -> NDArray:
    indptr, _ = as_indices("the values of indptr", given, entries + 1, device)
    if not indptr.size or (rows is not None and indptr.size != rows + 1):
        raise ValueError(f"indptr must have {(rows or 0) + 1} values, got {indptr.size}")
    if indptr[0] != 0:
        raise ValueError(f"indptr must start with 0, got {int(indptr[0])}")
    if (indptr[1:] < indptr[:-1]).any():
        raise ValueError("indptr must never decrease")
    return indptr


def from_compressed(data: NDArray, indices: Any, indptr: Any, shape: Extents | None) -> Rows:
    """As in SciPy, what lies beyond the last pointer is ignored."""
    height, width = shape or (None, None)
    indices = asarray(indices, device=data.device)
    if indices.shape != data.shape:
        raise ValueError(f"indices and data must have one shape, got {indices.shape}, {data.shape}")
    indptr = as_pointers(indptr, height, data.size, data.device)
    if (count := int(indptr[-1])) < data.size:
        data, indices = data[:count], indices[:count]
    indices, width = as_indices("indices", indices, width, data.device)
    shape, rows = as_extents((indptr.size - 1, width)), owners_of(indptr, count)
    if _are_ascending(rows, indices):
        return Rows(Pattern(shape, indices, indptr=indptr), data)
    return sorted_and_summed(shape, rows, indices, data)


def from_dense(matrix: NDArray) -> Rows:
    check_dtype(matrix.dtype)
    shape = as_extents(matrix.shape)
    rows, columns = nonzeros.coordinates(nonzeros.flatnonzero(matrix), shape)
    return Rows(Pattern(shape, columns, rows=rows), take(matrix, rows, columns))
