"""Diagonals and triangles of matrices."""

import operator
from typing import Any, SupportsIndex

from ..._core import convert, execute, storage, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.shapes import as_integer, check_size
from ..._ir.symbols import type_of
from ..._ops import elementwise
from ..._runtime.device import DeviceLike
from ..manipulation.rearranging import resize
from .basic import asarray, empty, zeros

__all__ = [
    "diag", "diagflat", "diagonal", "fill_diagonal", "trace", "tri", "tril", "triu",
]  # fmt: skip


def diagonal(
    a: Any, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
) -> NDArray:
    """A read-only view whose last axis is a diagonal, counted upwards from the main one."""
    return asarray(a).diagonal(offset, axis1, axis2)


def trace(
    a: Any,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: Any = None,
    out: NDArray | None = None,
) -> NDArray:
    """The sum along a diagonal."""
    return asarray(a).trace(offset, axis1, axis2, dtype, out)


def diag(v: Any, k: SupportsIndex = 0) -> NDArray:
    """Diagonal `k` of a matrix, or the square matrix that has a vector there."""
    array = asarray(v)
    if array.ndim not in (1, 2):
        raise ValueError(f"diag needs one or two dimensions, got shape {array.shape}")
    return diagflat(array, k) if array.ndim == 1 else array.diagonal(k)


def diagflat(v: Any, k: SupportsIndex = 0) -> NDArray:
    """The square matrix with the flattened `v` on diagonal `k`."""
    values = asarray(v).reshape(-1)
    side = values.size + abs(operator.index(k))
    result = zeros((side, side), values.dtype, device=values.device)
    execute.copy_into(views.diagonal(result, k, 0, 1), values)
    return result


def fill_diagonal(a: NDArray, val: Any, wrap: bool = False) -> None:
    """Set the elements whose indices are all equal to `val`, which is repeated if it is short.

    With `wrap`, the diagonal of a tall matrix starts again, after a gap of one row.
    """
    layout = storage.prepare_write(a)
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"expected a matrix, or axes of one length, got shape {a.shape}")
    if wrap and a.ndim == 2:
        a.flat[:: a.shape[1] + 1] = val
        return
    line = storage.view(a, layout.view((min(a.shape),), (sum(a.strides),)))
    is_scalar = type_of(val) in convert.SCALAR_TYPES
    line[...] = val if is_scalar else resize(asarray(val, device=a.device), line.shape)


def _lower_mask(rows: int, columns: int, k: int, device: DeviceLike | None) -> NDArray:
    """True on and below diagonal `k`. It is a view that holds one flag for each diagonal."""
    rows, columns = max(rows, 0), max(columns, 0)
    check_size((rows, columns), 1)
    flags = empty(rows + columns, dtypes.BOOL, device=device)
    edge = max(rows + k + 1, 0)
    flags[:edge], flags[edge:] = True, False
    return storage.view(flags, flags._layout.view((rows, columns), (-1, 1)), rows)


def tri(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: Any = None,
    *,
    device: DeviceLike | None = None,
) -> NDArray:
    """A matrix with ones on and below diagonal `k`, and zeros above."""
    rows, columns, offset = map(as_integer, (N, N if M is None else M, k))
    return _lower_mask(rows, columns, offset, device).astype(dtype, "C")


def _triangle(x: Any, k: int, is_lower: bool) -> NDArray:
    array = asarray(x)
    if not array.ndim:
        raise TypeError("a 0-d array has no triangle")
    rows = array.shape[-2 if array.ndim > 1 else -1]
    mask, zero = _lower_mask(rows, array.shape[-1], k, array.device), array.dtype.type(0)
    return elementwise.apply("where", (mask, array, zero) if is_lower else (mask, zero, array))


def tril(m: Any, k: SupportsIndex = 0) -> NDArray:
    """A copy with zeros above diagonal `k` of the last two axes."""
    return _triangle(m, as_integer(k), is_lower=True)


def triu(m: Any, k: SupportsIndex = 0) -> NDArray:
    """A copy with zeros below diagonal `k` of the last two axes."""
    return _triangle(m, as_integer(k) - 1, is_lower=False)
