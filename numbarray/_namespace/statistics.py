"""Reductions."""

from typing import Any

from .._array import NDArray
from .._array.statistics import all, any, argmax, argmin, max, mean, min, prod, std, sum, var
from .._logic.shapes import AxesLike
from .creation import asarray
from .elementwise import subtract

__all__ = [
    "all", "any", "argmax", "argmin", "count_nonzero", "max", "mean", "min", "prod", "ptp", "std",
    "sum", "var",
]  # fmt: skip


def ptp(
    a: Any, axis: AxesLike = None, out: NDArray | None = None, keepdims: bool = False
) -> NDArray:
    """The largest element less the smallest."""
    array = asarray(a)
    return subtract(array.max(axis, None, keepdims), array.min(axis, None, keepdims), out)


def count_nonzero(a: Any, axis: AxesLike = None, *, keepdims: bool = False) -> NDArray:
    """The number of elements over `axis` that are not zero."""
    return asarray(a, bool).sum(axis, keepdims=keepdims)
