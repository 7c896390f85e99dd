"""Reductions."""

from typing import Any, SupportsIndex

from .._array import NDArray
from .._logic.shapes import AxesLike
from .creation import asarray

__all__ = [
    "all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "std", "sum", "var",
]  # fmt: skip


def sum(
    x: Any,
    /,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    keepdims: bool = False,
) -> NDArray:
    """The sum over `axis`, at least as accurate as pairwise summation along any axis."""
    return asarray(x).sum(axis, dtype, out, keepdims)


def prod(
    x: Any,
    /,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    keepdims: bool = False,
) -> NDArray:
    """The product over `axis`."""
    return asarray(x).prod(axis, dtype, out, keepdims)


def mean(
    x: Any,
    /,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    keepdims: bool = False,
) -> NDArray:
    """The arithmetic mean over `axis`."""
    return asarray(x).mean(axis, dtype, out, keepdims)


def var(
    x: Any,
    /,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> NDArray:
    """The variance over `axis`, dividing by the count less `ddof` (or `correction`)."""
    return asarray(x).var(axis, dtype, out, ddof, keepdims, correction=correction)


def std(
    x: Any,
    /,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> NDArray:
    """The standard deviation over `axis`: the square root of `var`."""
    return asarray(x).std(axis, dtype, out, ddof, keepdims, correction=correction)


def max(
    x: Any, /, axis: AxesLike = None, out: NDArray | None = None, keepdims: bool = False
) -> NDArray:
    """The largest element over `axis`; NaN if there is one."""
    return asarray(x).max(axis, out, keepdims)


def min(
    x: Any, /, axis: AxesLike = None, out: NDArray | None = None, keepdims: bool = False
) -> NDArray:
    """The smallest element over `axis`; NaN if there is one."""
    return asarray(x).min(axis, out, keepdims)


def any(
    x: Any, /, axis: AxesLike = None, out: NDArray | None = None, keepdims: bool = False
) -> NDArray:
    """Whether any element over `axis` is true."""
    return asarray(x).any(axis, out, keepdims)


def all(
    x: Any, /, axis: AxesLike = None, out: NDArray | None = None, keepdims: bool = False
) -> NDArray:
    """Whether every element over `axis` is true."""
    return asarray(x).all(axis, out, keepdims)


def argmax(
    x: Any,
    /,
    axis: SupportsIndex | None = None,
    out: NDArray | None = None,
    *,
    keepdims: bool = False,
) -> NDArray:
    """The index of the first largest element, or of the first NaN."""
    return asarray(x).argmax(axis, out, keepdims=keepdims)


def argmin(
    x: Any,
    /,
    axis: SupportsIndex | None = None,
    out: NDArray | None = None,
    *,
    keepdims: bool = False,
) -> NDArray:
    """The index of the first smallest element, or of the first NaN."""
    return asarray(x).argmin(axis, out, keepdims=keepdims)
