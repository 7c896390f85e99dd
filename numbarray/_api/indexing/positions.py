"""Arrays of indices: of nonzero elements, triangles and diagonals, and from one form to another."""

import math
from typing import Any, SupportsIndex

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.layout import as_order
from ..._ir.shapes import ShapeLike, as_shape, check_dimensions, check_size
from ..._ops import nonzeros
from ..._ops.on_host import or_numpys
from ..._runtime.device import DeviceLike
from ..creation.basic import asarray, ones
from ..creation.matrices import tri
from ..creation.ranges import arange
from ..manipulation.joining import stack

__all__ = [
    "argwhere", "diag_indices", "diag_indices_from", "ix_", "mask_indices", "ravel_multi_index",
    "tril_indices", "tril_indices_from", "triu_indices", "triu_indices_from", "unravel_index",
]  # fmt: skip

Indices = tuple[NDArray, ...]


def argwhere(a: Any) -> NDArray:
    """The index of each element that is not zero, one in each row."""
    array = asarray(a)
    return stack(array.nonzero(), 1) if array.ndim else argwhere(array[None])[:, :0]


def ix_(*args: Any) -> Indices:
    """The vectors of indices or booleans, each along its own axis: they index their crossings."""
    check_dimensions(len(args))
    found = []
    for axis, vector in enumerate(convert.arrays(args)):
        if vector.ndim != 1:
            raise ValueError(f"ix_ takes vectors, got shape {vector.shape}")
        if vector.dtype == dtypes.BOOL or not vector.size:
            vector = nonzeros.flatnonzero(vector)
        found.append(vector[(None,) * axis + (...,) + (None,) * (len(args) - 1 - axis)])
    return tuple(found)


def tril_indices(
    n: SupportsIndex,
    k: int = 0,
    m: SupportsIndex | None = None,
    *,
    device: DeviceLike | None = None,
) -> Indices:
    """The rows and columns on and below diagonal `k` of an `n` by `m` matrix."""
    return tri(n, m, k, bool, device=device).nonzero()


def triu_indices(
    n: SupportsIndex,
    k: int = 0,
    m: SupportsIndex | None = None,
    *,
    device: DeviceLike | None = None,
) -> Indices:
    """The rows and columns on and above diagonal `k` of an `n` by `m` matrix."""
    return (~tri(n, m, k - 1, bool, device=device)).nonzero()


@or_numpys
def mask_indices(
    n: SupportsIndex, mask_func: Any, k: Any = 0, *, device: DeviceLike | None = None
) -> Indices:
    """The rows and columns that `mask_func(matrix, k)`, such as `triu`, leaves of `n` by `n`."""
    return asarray(mask_func(ones((n, n), int, device=device), k)).nonzero()


def _matrix(arr: Any) -> NDArray:
    array = asarray(arr)
    if array.ndim != 2:
        raise ValueError(f"expected a matrix, got shape {array.shape}")
    return array


def tril_indices_from(arr: Any, k: int = 0) -> Indices:
    """`tril_indices` for this matrix."""
    matrix = _matrix(arr)
    return tril_indices(matrix.shape[0], k, matrix.shape[1], device=matrix.device)


def triu_indices_from(arr: Any, k: int = 0) -> Indices:
    """`triu_indices` for this matrix."""
    matrix = _matrix(arr)
    return triu_indices(matrix.shape[0], k, matrix.shape[1], device=matrix.device)


def diag_indices(n: SupportsIndex, ndim: int = 2, *, device: DeviceLike | None = None) -> Indices:
    """The index of the main diagonal of an array with `ndim` axes of length `n`."""
    return (arange(n, device=device),) * ndim


def diag_indices_from(arr: Any) -> Indices:
    """`diag_indices` for this array."""
    array = asarray(arr)
    if array.ndim < 2 or len(set(array.shape)) > 1:
        raise ValueError(f"expected two or more axes of one length, got shape {array.shape}")
    return diag_indices(len(array), array.ndim, device=array.device)


def _direction(order: str) -> int:
    return 1 if as_order(order, "C", "CF") == "C" else -1


def _integers(array: NDArray) -> NDArray:
    return array.astype(dtypes.INT64, casting="same_kind")


def _check_range(indices: NDArray, extent: int) -> None:
    if ((indices < 0) | (indices >= extent)).any():
        raise ValueError(f"an index is out of bounds for size {extent}")


def unravel_index(indices: Any, shape: ShapeLike, order: str = "C") -> Indices:
    """The index along each axis of positions in a flattened array of this shape."""
    extents, step = as_shape(shape), _direction(order)
    check_size(extents, 1)
    positions = _integers(asarray(indices))
    _check_range(positions, math.prod(extents))
    if positions.ndim and not extents:
        raise ValueError("a 0-d array has only one position, so it takes no array of them")
    return nonzeros.coordinates(positions, extents[::step])[::step] if extents else ()


def ravel_multi_index(
    multi_index: Any, dims: ShapeLike, mode: Any = "raise", order: str = "C"
) -> NDArray:
    """The inverse of `unravel_index`. `mode` is "raise", "wrap" or "clip", or one for each axis."""
    indices, extents = convert.arrays(list(multi_index)), as_shape(dims)
    modes = [mode] * len(extents) if isinstance(mode, str) else list(mode)
    if not len(indices) == len(extents) == len(modes) or set(modes) - {"raise", "wrap", "clip"}:
        raise ValueError(f"{len(indices)} indices with mode {mode!r} do not fit shape {extents}")
    check_size(extents, 1)
    position: Any = 0
    axes = list(zip(map(_integers, indices), extents, modes, strict=True))
    for index, extent, rule in axes[:: _direction(order)]:
        if rule == "raise" or not extent:
            _check_range(index, extent)
        inside = index % extent if rule == "wrap" else index.clip(0, extent - 1)
        position = position * extent + inside
    return asarray(position)
