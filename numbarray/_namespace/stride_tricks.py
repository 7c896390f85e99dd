"""Views whose elements may overlap."""

from typing import Any

from .._array import NDArray, striding, views
from .._logic.layout import dense_strides
from .._logic.shapes import AxesLike, ShapeLike, as_shape
from .creation import asarray

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: Any,
    shape: ShapeLike | None = None,
    strides: ShapeLike | None = None,
    *,
    writeable: bool = True,
) -> NDArray:
    """A view with any shape and strides in bytes. One that leaves the buffer raises ValueError."""
    array = asarray(x)
    extents = array.shape if shape is None else as_shape(shape)
    if strides is None:
        strides = dense_strides(extents, array.itemsize) if array.is_compact() else array.strides
    view = striding.restride(array, extents, strides)
    return view if writeable else views.read_only(view)


def sliding_window_view(
    x: Any, window_shape: ShapeLike, axis: AxesLike = None, *, writeable: bool = False
) -> NDArray:
    """A view of every window of that shape along `axis`. The axes within a window come last."""
    view = striding.windows(asarray(x), window_shape, axis)
    return view if writeable else views.read_only(view)
