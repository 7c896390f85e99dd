"""Sparse arrays from diagonals and from other sparse arrays."""

import operator
from collections.abc import Sequence
from typing import Any

from ..._api.creation.basic import asarray
from ..._api.manipulation.joining import concat
from ..._core import execute, storage, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.errors import UnsupportedError
from ..._runtime.device import Device, DeviceLike
from ._base import CLASSES, SparseBase
from ._entering import as_extents, check_dtype
from ._formats import coo_array, device_for
from ._pattern import Extents, Pattern, Rows
from ._positions import filled, index_dtype


def _format(format: str | None, default: str) -> str:
    if format is not None and format not in CLASSES:
        raise UnsupportedError(f"numbarray has no sparse format {format!r}")
    return format or default


def _as_sparse(blocks: Sequence[Any]) -> list[SparseBase]:
    device = device_for(blocks)
    for block in blocks:
        if isinstance(block, SparseBase) and block.device is not device:
            raise storage.device_mismatch(device, block.device)
    return [
        block
        if isinstance(block, SparseBase)
        else CLASSES.get(getattr(block, "format", "coo"), coo_array)(block, device=device)
        for block in blocks
    ]


def _diagonal(shape: Extents, offset: int, device: Device) -> tuple[NDArray, NDArray]:
    """The rows and columns of its elements."""
    top, left = min(max(-offset, 0), shape[0]), min(max(offset, 0), shape[1])
    steps = execute.iota(min(shape[0] - top, shape[1] - left), index_dtype(*shape), device)
    return steps + top, steps + left


def eye_array(
    m: int,
    n: int | None = None,
    *,
    k: int = 0,
    dtype: Any = float,
    format: str | None = None,
    device: DeviceLike | None = None,
) -> Any:
    """Ones on the diagonal `k`. The default format is CSR."""
    shape, target = as_extents((m, m if n is None else n)), device_for(None, device)
    format, offset = _format(format, "csr"), operator.index(k)
    if by_columns := format == "csc":
        shape, offset = shape[::-1], -offset
    rows, columns = _diagonal(shape, offset, target)
    ones = filled(rows.shape, 1, check_dtype(dtypes.as_dtype(dtype)), target)
    return SparseBase._made(format, Rows(Pattern(shape, columns, rows=rows), ones), by_columns)


def from_diagonals(shape: Extents, diagonals: dict[int, NDArray], like: NDArray) -> Rows:
    """By offset, vectors that have their diagonal's length or one value. Zeros are left out."""
    parts = []
    for offset in sorted(diagonals):
        rows, columns = _diagonal(shape, offset, like.device)
        parts.append((rows, columns, views.broadcast_to(diagonals[offset], rows.shape)))
    if not parts:
        return Rows.empty(shape, like.dtype, like.device)
    rows, columns, data = (concat(pieces) for pieces in zip(*parts, strict=True))
    return Rows.grouped(shape, rows, columns, data.astype(like.dtype, copy=False)).without_zeros()


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: Any = None,
    format: str | None = None,
    dtype: Any = ...,
    device: DeviceLike | None = None,
) -> Any:
    """A matrix from its diagonals, each a vector or one value. The default format is CSR.

    As in SciPy, integers become floats unless `dtype` is given. None keeps their type.
    """
    format, target = _format(format, "csr"), device_for(diagonals, device)
    if not hasattr(offsets, "__len__") or getattr(offsets, "ndim", 1) == 0:
        diagonals, offsets = [diagonals], [offsets]
    vectors = [asarray(x, device=target) for x in diagonals]
    vectors, offsets = (
        [x if x.ndim else x[None] for x in vectors],
        list(map(operator.index, offsets)),
    )
    if len(vectors) != len(offsets) or any(x.ndim != 1 for x in vectors):
        raise ValueError(f"{len(offsets)} offsets need as many vectors or numbers as diagonals")
    if len(set(offsets)) < len(offsets):
        raise ValueError(f"offsets must be distinct, got {offsets}")
    extents = as_extents((vectors[0].size + abs(offsets[0]),) * 2 if shape is None else shape)
    chosen = {}
    for offset, vector in zip(offsets, vectors, strict=True):
        if (length := min(extents[0] + offset, extents[1] - offset, *extents)) < 0:
            raise ValueError(f"the offset {offset} is out of bounds for shape {extents}")
        if vector.size < length and vector.size != 1:
            raise ValueError(f"the diagonal {offset} needs {length} values, got {vector.size}")
        chosen[offset] = vector[:length]
    like = filled((0,), 0, check_dtype(_diagonals_dtype(vectors, dtype)), target)
    return SparseBase._made(format, from_diagonals(extents, chosen, like))


def _diagonals_dtype(vectors: list[NDArray], dtype: Any) -> DType:
    if dtype is not ... and dtype is not None:
        return dtypes.as_dtype(dtype)
    found = {x.dtype for x in vectors} or {dtypes.FLOAT64}
    if dtype is ...:
        found = {dtypes.FLOAT64 if x.kind in "biu" else x for x in found}
    return dtypes.promote(*found)


def kron(A: Any, B: Any, format: str | None = None) -> Any:
    """The Kronecker product. The default format is COO."""
    format, (left, right) = _format(format, "coo"), _as_sparse([A, B])
    (a, a_data), (b, b_data) = (x._oriented(format == "csc") for x in (left, right))
    shape = as_extents((a.shape[0] * b.shape[0], a.shape[1] * b.shape[1]))
    if not (a.size and b.size):
        stored = Rows.empty(shape, dtypes.promote(left.dtype, right.dtype), left.device)
    else:
        rows, columns = (
            (outer.astype(index_dtype(*shape))[:, None] * extent + inner).ravel()
            for outer, extent, inner in zip(
                (a.rows, a.indices), b.shape, (b.rows, b.indices), strict=True
            )
        )
        stored = Rows.grouped(shape, rows, columns, (a_data[:, None] * b_data).ravel())
    return SparseBase._made(format, stored, format == "csc")


def _stacked(blocks: Any, axis: int, format: str | None, dtype: Any) -> Any:
    if not (blocks := list(blocks)):
        raise ValueError("there must be at least one block to stack")
    arrays = _as_sparse(blocks)
    if len({x.shape[1 - axis] for x in arrays}) > 1:
        raise ValueError(f"blocks of these shapes cannot be stacked: {[x.shape for x in arrays]}")
    formats = {x.format for x in arrays}
    format = _format(format, formats.pop() if len(formats) == 1 else "coo")
    parts, along = [x._oriented(format == "csc") for x in arrays], axis ^ (format == "csc")
    extents = list(parts[0].pattern.shape)
    extents[along] = sum(part.pattern.shape[along] for part in parts)
    shape, start, pieces = as_extents(extents), 0, []
    for pattern, _ in parts:
        places = [
            x.astype(index_dtype(*shape), copy=False) for x in (pattern.rows, pattern.indices)
        ]
        places[along], start = places[along] + start, start + pattern.shape[along]
        pieces.append(places)
    rows, columns = (concat(places) for places in zip(*pieces, strict=True))
    data = concat([part.data for part in parts])
    if dtype is not None:
        data = data.astype(check_dtype(dtypes.as_dtype(dtype)), copy=False)
    if along:
        return SparseBase._made(format, Rows.grouped(shape, rows, columns, data), format == "csc")
    return SparseBase._made(format, Rows(Pattern(shape, columns, rows=rows), data), format == "csc")


def hstack(blocks: Any, format: str | None = None, dtype: Any = None) -> Any:
    """Blocks side by side. The default format is theirs if they have one, and else COO."""
    return _stacked(blocks, 1, format, dtype)


def vstack(blocks: Any, format: str | None = None, dtype: Any = None) -> Any:
    """Blocks one below the other. The default format is theirs if they have one, and else COO."""
    return _stacked(blocks, 0, format, dtype)
