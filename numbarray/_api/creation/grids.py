"""Grids of coordinates, and the objects that build arrays from slices."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from ..._core import convert, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.errors import UnsupportedError
from ..._ir.shapes import as_shape, check_dimensions, check_size
from ..._ops import deferring, on_host
from ..._runtime.device import DeviceLike
from ..manipulation.joining import concat
from .basic import asarray, empty
from .ranges import arange, linspace, range_arguments, range_length

__all__ = ["c_", "indices", "meshgrid", "mgrid", "ogrid", "r_"]


def _along(vector: NDArray, axis: int, ndim: int) -> NDArray:
    return vector.reshape([vector.size if other == axis else 1 for other in range(ndim)])


def _open_grid(vectors: Sequence[NDArray]) -> tuple[NDArray, ...]:
    return tuple(_along(vector, axis, len(vectors)) for axis, vector in enumerate(vectors))


def _dense_grid(vectors: Sequence[NDArray], dtype: Any, device: DeviceLike | None) -> NDArray:
    result = empty((len(vectors), *map(len, vectors)), dtype, device=device)
    for axis, coordinates in enumerate(_open_grid(vectors)):
        result[axis] = coordinates
    return result


def meshgrid(
    *arrays: Any, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> tuple[NDArray, ...]:
    """Each vector, broadcast over the grid of them all. With "xy", the first two axes swap."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', got {indexing!r}")
    grids = _open_grid(convert.arrays(arrays))
    if indexing == "xy" and len(grids) > 1:
        grids = tuple(grid.swapaxes(0, 1) for grid in grids)
    if not sparse:
        shape = [math.prod(extents) for extents in zip(*(x.shape for x in grids), strict=True)]
        grids = tuple(views.broadcast_to(grid, shape) for grid in grids)
    return tuple(grid.copy() for grid in grids) if copy else grids


def indices(
    dimensions: Sequence[int],
    dtype: Any = int,
    sparse: bool = False,
    *,
    device: DeviceLike | None = None,
) -> NDArray | tuple[NDArray, ...]:
    """The index along each axis of every element of an array of this shape."""
    shape = as_shape(dimensions)
    if not sparse:
        check_size((len(shape), *shape), dtypes.as_dtype(dtype).itemsize)
    vectors = [arange(extent, dtype=dtype, device=device) for extent in shape]
    return _open_grid(vectors) if sparse else _dense_grid(vectors, dtype, device)


def _length_of(item: slice) -> int:
    if isinstance(item.step, complex | np.complexfloating):
        return int(abs(complex(item.step)))
    start = 0 if item.start is None else item.start
    return range_length(*range_arguments(start, item.stop, item.step))


def _range_of(item: slice, device: DeviceLike | None = None) -> NDArray:
    """An imaginary step is a count of points, which then include the stop."""
    start = 0 if item.start is None else item.start
    if isinstance(item.step, complex | np.complexfloating):
        return linspace(start, item.stop, _length_of(item), device=device)
    return arange(start, item.stop, item.step, device=device)


class _Grid:
    """The class of `mgrid` and `ogrid`."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _range_of(key)
        if not (isinstance(key, tuple) and all(isinstance(item, slice) for item in key)):
            raise TypeError(f"a grid is indexed by slices, got {key!r}")
        if self._sparse:
            check_dimensions(len(key))
        else:
            check_size((len(key), *map(_length_of, key)), dtypes.INT64.itemsize)
        vectors = [_range_of(item) for item in key]
        dtype = dtypes.promote(int, *(vector.dtype for vector in vectors))
        given = [x for item in key for x in (item.start, item.stop, item.step)]
        if floats := [x.dtype for x in given if isinstance(x, np.floating)]:
            dtype = dtypes.promote(*floats)  # Python's numbers are weak beside NumPy's.
        if self._sparse:
            return _open_grid([vector.astype(dtype, copy=False) for vector in vectors])
        return _dense_grid(vectors, dtype, None)


def _directive(text: str) -> list[int]:
    """The axis to join along, the least number of dimensions, and where an array's own axes go."""
    if text in ("r", "c"):
        raise UnsupportedError(f"the directive {text!r} makes a numpy.matrix")
    try:
        return [int(number) for number in text.split(",")[:3]]
    except ValueError:
        raise ValueError(f"unknown directive {text!r}: it is one to three integers") from None


def _with_dimensions(array: NDArray, ndim: int, place: int) -> NDArray:
    """Add axes. The array's own start at `place`, or if that is negative, end there."""
    added = max(ndim - array.ndim, 0)
    before = min(place if place >= 0 else added + place + 1, added)
    return array[(None,) * before + (...,) + (None,) * (added - before)]


class _Joiner:
    """The class of `r_` and `c_`."""

    def __init__(self, as_columns: bool) -> None:
        self._as_columns = as_columns

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        if not deferring.has_overriding(items):
            with suppress(UnsupportedError):
                return self._join(items)
        theirs, name = (np.c_, "numpy.c_") if self._as_columns else (np.r_, "numpy.r_")
        return on_host.call(name, theirs.__getitem__, (items,), {})

    def _join(self, items: tuple[Any, ...]) -> NDArray:
        axis, ndim, place = (-1, 2, 0) if self._as_columns else (0, 1, -1)
        if items and isinstance(items[0], str):
            numbers, items = _directive(items[0]), items[1:]
            axis, ndim, place = (*numbers, *(axis, ndim, place)[len(numbers) :])
        if any(isinstance(item, str) for item in items):
            raise ValueError("a string directive must come first")
        device = convert.operands([item for item in items if not isinstance(item, slice)])[1]
        values = [_range_of(x, device) if isinstance(x, slice) else x for x in items]
        values = convert.operands(values)[0]
        dtype = convert.common_dtype(values)
        pieces = [asarray(value, dtype, device=device) for value in values]
        return concat([_with_dimensions(x, ndim, place) for x in pieces], axis)


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
r_, c_ = _Joiner(as_columns=False), _Joiner(as_columns=True)
mgrid.__doc__ = "Index it with slices, such as `[0:4, 0:1:5j]`, for a grid's stacked coordinates."
ogrid.__doc__ = "As `mgrid`, but a tuple with one array for each axis. They broadcast to the grid."
r_.__doc__ = "Index it with arrays, numbers and slices, such as `[a, 0, 1:4]`, to join them."
c_.__doc__ = "As `r_`, but along the last axis. A vector is one column."
