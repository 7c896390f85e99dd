"""Reductions."""

from typing import Any, SupportsIndex

from .._array import NDArray
from .._logic.shapes import AxesLike
from .creation import asarray
from .elementwise import subtract

__all__ = [
    "all", "any", "argmax", "argmin", "count_nonzero", "max", "mean", "min", "prod", "ptp", "std",
    "sum", "var",
]  # fmt: skip


def sum(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    """The sum over `axis`, at least as accurate as pairwise summation along any axis."""
    return asarray(a).sum(axis, dtype, out, keepdims, initial, where)


def prod(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    """The product over `axis`."""
    return asarray(a).prod(axis, dtype, out, keepdims, initial, where)


def mean(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> NDArray:
    """The arithmetic mean over `axis`."""
    return asarray(a).mean(axis, dtype, out, keepdims, where=where)


def var(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> NDArray:
    """The variance over `axis`, dividing by the count less `ddof` (or `correction`)."""
    return asarray(a).var(
        axis, dtype, out, ddof, keepdims, where=where, mean=mean, correction=correction
    )


def std(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> NDArray:
    """The standard deviation over `axis`: the square root of `var`."""
    return asarray(a).std(
        axis, dtype, out, ddof, keepdims, where=where, mean=mean, correction=correction
    )


def max(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    """The largest element over `axis`; NaN if there is one."""
    return asarray(a).max(axis, out, keepdims, initial, where)


def min(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    """The smallest element over `axis`; NaN if there is one."""
    return asarray(a).min(axis, out, keepdims, initial, where)


def any(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> NDArray:
    """Whether any element over `axis` is true."""
    return asarray(a).any(axis, out, keepdims, where=where)


def all(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> NDArray:
    """Whether every element over `axis` is true."""
    return asarray(a).all(axis, out, keepdims, where=where)


def argmax(
    a: Any,
    axis: SupportsIndex | None = None,
    out: NDArray | None = None,
    *,
    keepdims: bool = False,
) -> NDArray:
    """The index of the first largest element, or of the first NaN."""
    return asarray(a).argmax(axis, out, keepdims=keepdims)


def argmin(
    a: Any,
    axis: SupportsIndex | None = None,
    out: NDArray | None = None,
    *,
    keepdims: bool = False,
) -> NDArray:
    """The index of the first smallest element, or of the first NaN."""
    return asarray(a).argmin(axis, out, keepdims=keepdims)


def ptp(
    a: Any, axis: AxesLike = None, out: NDArray | None = None, keepdims: bool = False
) -> NDArray:
    """The largest element less the smallest."""
    array = asarray(a)
    return subtract(array.max(axis, None, keepdims), array.min(axis, None, keepdims), out)


def count_nonzero(a: Any, axis: AxesLike = None, *, keepdims: bool = False) -> NDArray:
    """The number of elements over `axis` that are not zero."""
    return asarray(a, bool).sum(axis, keepdims=keepdims)
