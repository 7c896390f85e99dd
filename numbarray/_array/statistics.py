"""The reductions and running results that are both functions and methods."""

from __future__ import annotations

from typing import Any, SupportsIndex

from .._logic.shapes import AxesLike
from . import convert, ndarray, reduce, scan


def _array(a: Any) -> ndarray.NDArray:
    return a if isinstance(a, ndarray.NDArray) else convert.asarray(a)


def sum(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: ndarray.NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> ndarray.NDArray:
    """The sum over `axis`, at least as accurate as pairwise summation along any axis."""
    return reduce.reduce("sum", _array(a), axis, dtype, out, keepdims, initial, where)


def prod(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: ndarray.NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> ndarray.NDArray:
    """The product over `axis`."""
    return reduce.reduce("prod", _array(a), axis, dtype, out, keepdims, initial, where)


def mean(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: ndarray.NDArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> ndarray.NDArray:
    """The arithmetic mean over `axis`."""
    return reduce.reduce("mean", _array(a), axis, dtype, out, keepdims, where=where)


def var(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: ndarray.NDArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> ndarray.NDArray:
    """The variance over `axis`, dividing by the count less `ddof` (or `correction`)."""
    return reduce.spread(
        "var", _array(a), axis, dtype, out, ddof, keepdims, where, mean, correction
    )


def std(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: ndarray.NDArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> ndarray.NDArray:
    """The standard deviation over `axis`: the square root of `var`."""
    return reduce.spread(
        "std", _array(a), axis, dtype, out, ddof, keepdims, where, mean, correction
    )


def max(
    a: Any,
    axis: AxesLike = None,
    out: ndarray.NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> ndarray.NDArray:
    """The largest element over `axis`; NaN if there is one."""
    return reduce.reduce("max", _array(a), axis, None, out, keepdims, initial, where)


def min(
    a: Any,
    axis: AxesLike = None,
    out: ndarray.NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> ndarray.NDArray:
    """The smallest element over `axis`; NaN if there is one."""
    return reduce.reduce("min", _array(a), axis, None, out, keepdims, initial, where)


def any(
    a: Any,
    axis: AxesLike = None,
    out: ndarray.NDArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> ndarray.NDArray:
    """Whether any element over `axis` is true."""
    return reduce.reduce("any", _array(a), axis, None, out, keepdims, where=where)


def all(
    a: Any,
    axis: AxesLike = None,
    out: ndarray.NDArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> ndarray.NDArray:
    """Whether every element over `axis` is true."""
    return reduce.reduce("all", _array(a), axis, None, out, keepdims, where=where)


def argmax(
    a: Any,
    axis: SupportsIndex | None = None,
    out: ndarray.NDArray | None = None,
    *,
    keepdims: bool = False,
) -> ndarray.NDArray:
    """The index of the first largest element, or of the first NaN."""
    return reduce.reduce("argmax", _array(a), axis, None, out, keepdims)


def argmin(
    a: Any,
    axis: SupportsIndex | None = None,
    out: ndarray.NDArray | None = None,
    *,
    keepdims: bool = False,
) -> ndarray.NDArray:
    """The index of the first smallest element, or of the first NaN."""
    return reduce.reduce("argmin", _array(a), axis, None, out, keepdims)


def cumsum(
    a: Any, axis: SupportsIndex | None = None, dtype: Any = None, out: ndarray.NDArray | None = None
) -> ndarray.NDArray:
    """The running sum along `axis`, or of the flattened array."""
    return scan.accumulate("add", _array(a), axis, dtype, out)


def cumprod(
    a: Any, axis: SupportsIndex | None = None, dtype: Any = None, out: ndarray.NDArray | None = None
) -> ndarray.NDArray:
    """The running product along `axis`, or of the flattened array."""
    return scan.accumulate("multiply", _array(a), axis, dtype, out)
