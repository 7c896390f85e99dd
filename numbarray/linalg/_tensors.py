"""Equations in arrays that stand for matrices."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.linalg import LinAlgError

from .._api.linear_algebra.factorizations import inv, solve
from .._core import convert, views
from .._core.array import NDArray


def tensorinv(a: Any, ind: int = 2) -> NDArray:
    """The inverse of `a` under `tensordot` over `ind` axes."""
    if ind <= 0:
        raise ValueError(f"ind must be positive, got {ind}")
    (array,) = convert.arrays((a,))
    first, last = array.shape[:ind], array.shape[ind:]
    return inv(array.reshape(math.prod(first), math.prod(last))).reshape(last + first)


def tensorsolve(a: Any, b: Any, axes: Sequence[int] | None = None) -> NDArray:
    """The `x` for which `tensordot(a, x, x.ndim) = b`."""
    left, right = convert.arrays((a, b))
    if axes is not None:
        left = views.move_axes(left, tuple(axes), tuple(range(-len(axes), 0)))
    shape = left.shape[right.ndim - left.ndim :]
    if left.size != (size := math.prod(shape)) ** 2:
        raise LinAlgError(
            f"shape {left.shape} is no square matrix for a right side of {right.shape}"
        )
    return solve(left.reshape(size, size), right.reshape(-1)).reshape(shape)
