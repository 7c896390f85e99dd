"""Views whose elements may overlap."""

from typing import Any

from ..._core import capture, storage, views
from ..._core.array import NDArray
from ..._ir.layout import dense_strides
from ..._ir.shapes import AxesLike, ShapeLike, as_axis, as_shape, integers
from ..creation.basic import asarray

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
    view = _restride(array, extents, strides)
    return view if writeable else views.read_only(view)


def sliding_window_view(
    x: Any, window_shape: ShapeLike, axis: AxesLike = None, *, writeable: bool = False
) -> NDArray:
    """A view of every window of that shape along `axis`. The axes within a window come last."""
    view = _windows(asarray(x), window_shape, axis)
    return view if writeable else views.read_only(view)


def _restride(array: NDArray, shape: ShapeLike, strides: ShapeLike) -> NDArray:
    """A view from the array's first element, which must stay inside the array's buffer."""
    extents, steps = as_shape(shape), integers(strides)
    if len(extents) != len(steps):
        raise ValueError(f"shape {extents} and strides {steps} differ in length")
    if any(abs(step) >= 2**63 for step in steps):
        raise OverflowError(f"strides {steps} do not fit 64 bits")
    view = storage.view(array, array._layout.view(extents, steps))
    start, size = view._address - view._buffer._address, view._buffer.nbytes
    low, high = start + view._layout.low, start + view._layout.high
    if view.size and not 0 <= low <= high <= size:
        raise ValueError(
            f"shape {extents} with strides {steps} reaches bytes {low} to {high}, "
            f"outside a buffer of {size} bytes"
        )
    if view.size and (
        view._layout.low < array._layout.low or view._layout.high > array._layout.high
    ):
        capture.interrupt("{} reaches beyond its array", "make the view outside the function")
    if not storage.is_aligned(view):
        raise ValueError(f"strides {steps} are not aligned for {array.dtype}")
    return view


def _windows(array: NDArray, window_shape: ShapeLike, axis: AxesLike) -> NDArray:
    """Every window of that shape along `axis`. The axes within a window come last."""
    widths = as_shape(window_shape)
    given = range(array.ndim) if axis is None else integers(axis)
    axes = [as_axis(along, array.ndim) for along in given]
    if len(widths) != len(axes):
        raise ValueError(f"a window of shape {widths} does not match the axes {tuple(axes)}")
    places = list(array.shape)
    for along, width in zip(axes, widths, strict=True):
        if width > places[along]:
            raise ValueError(f"a window of shape {widths} does not fit in shape {array.shape}")
        places[along] -= width - 1
    strides = (*array.strides, *(array.strides[along] for along in axes))
    return storage.view(array, array._layout.view((*places, *widths), strides))
