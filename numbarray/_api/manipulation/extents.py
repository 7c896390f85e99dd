"""Questions about an array's shape and its place in memory, which read no elements."""

import math
from typing import Any

import numpy as np

from ..._core import convert, views
from ..._core.array import NDArray
from ..._ir import shapes
from ..._ir.shapes import AxesLike
from ..._runtime.host_memory import numpy_view
from ..creation.basic import asarray

__all__ = ["may_share_memory", "ndim", "shape", "shares_memory", "size"]


def _outline(a: Any) -> Any:
    """Something with the shape of `a`, made without moving any array."""
    if hasattr(a, "shape"):
        return a
    return asarray(a) if convert.first_array(a) else np.asarray(a)


def shape(a: Any) -> tuple[int, ...]:
    """The shape of an array, a number or nested lists."""
    return tuple(_outline(a).shape)


def ndim(a: Any) -> int:
    """The number of dimensions."""
    return len(shape(a))


def size(a: Any, axis: AxesLike = None) -> int:
    """The number of elements, by default along all axes."""
    extents = shape(a)
    return math.prod(extents[along] for along in shapes.as_axes(axis, len(extents)))


def _in_place(x: Any) -> NDArray:
    return asarray(x, device="cpu" if isinstance(x, np.ndarray) else None)


def may_share_memory(a: Any, b: Any, /) -> bool:
    """Whether the ranges of addresses of two arrays overlap."""
    return views.may_overlap(_in_place(a), _in_place(b))


def shares_memory(a: Any, b: Any, /) -> bool:
    """Whether two arrays have any byte in common."""
    first, second = _in_place(a), _in_place(b)
    if not views.may_overlap(first, second):
        return False
    # NumPy solves this from addresses and strides alone, so it may be shown device memory.
    outlines = [
        numpy_view(x._address, x.shape, x.strides, x.dtype, x._buffer) for x in (first, second)
    ]
    return bool(np.shares_memory(outlines[0], outlines[1]))
