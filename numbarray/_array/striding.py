"""Views whose strides the caller chooses, so that their elements may overlap."""

from __future__ import annotations

from .._logic.shapes import AxesLike, ShapeLike, as_axis, as_shape, integers
from . import ndarray, storage


def restride(array: ndarray.NDArray, shape: ShapeLike, strides: ShapeLike) -> ndarray.NDArray:
    """A view from the array's first element, which must stay inside the array's buffer."""
    extents, steps = as_shape(shape), integers(strides)
    if len(extents) != len(steps):
        raise ValueError(f"shape {extents} and strides {steps} differ in length")
    if any(abs(step) >= 2**63 for step in steps):
        raise OverflowError(f"strides {steps} do not fit 64 bits")
    view = storage.view(array, array._layout.view(extents, steps))
    start, size = view._address - view._buffer.address, view._buffer.nbytes
    low, high = start + view._layout.low, start + view._layout.high
    if view.size and not 0 <= low <= high <= size:
        raise ValueError(
            f"shape {extents} with strides {steps} reaches bytes {low} to {high}, "
            f"outside a buffer of {size} bytes"
        )
    if not storage.lend(view).is_aligned:
        raise ValueError(f"strides {steps} are not aligned for {array.dtype}")
    return view


def windows(array: ndarray.NDArray, window_shape: ShapeLike, axis: AxesLike) -> ndarray.NDArray:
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
