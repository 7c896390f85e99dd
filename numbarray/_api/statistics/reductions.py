"""Reductions. All but the last two are methods of the array as well."""

from typing import Any, SupportsIndex

from ..._core.array import NDArray
from ..._fast import fast
from ..._ir.shapes import AxesLike
from ..._ops import reduce, variance
from ..creation.basic import asarray
from ..math.elementwise import subtract

__all__ = [
    "all", "any", "argmax", "argmin", "count_nonzero", "max", "mean", "min", "prod", "ptp", "std",
    "sum", "var",
]  # fmt: skip


def _array(a: Any) -> NDArray:
    """`asarray` would take longer to find that it has nothing to do."""
    return a if isinstance(a, NDArray) else asarray(a)


@fast()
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
    return reduce.reduce("sum", _array(a), axis, dtype, out, keepdims, initial, where)


@fast()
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
    return reduce.reduce("prod", _array(a), axis, dtype, out, keepdims, initial, where)


@fast()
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
    return reduce.reduce("mean", _array(a), axis, dtype, out, keepdims, where=where)


@fast()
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
    return variance.variance(
        "var", _array(a), axis, dtype, out, ddof, keepdims, where, mean, correction
    )


@fast()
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
    return variance.variance(
        "std", _array(a), axis, dtype, out, ddof, keepdims, where, mean, correction
    )


@fast()
def max(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    """The largest element over `axis`; NaN if there is one."""
    return reduce.reduce("max", _array(a), axis, None, out, keepdims, initial, where)


@fast()
def min(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    """The smallest element over `axis`; NaN if there is one."""
    return reduce.reduce("min", _array(a), axis, None, out, keepdims, initial, where)


@fast()
def any(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> NDArray:
    """Whether any element over `axis` is true."""
    return reduce.reduce("any", _array(a), axis, None, out, keepdims, where=where)


@fast()
def all(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> NDArray:
    """Whether every element over `axis` is true."""
    return reduce.reduce("all", _array(a), axis, None, out, keepdims, where=where)


@fast()
def argmax(
    a: Any,
    axis: SupportsIndex | None = None,
    out: NDArray | None = None,
    *,
    keepdims: bool = False,
) -> NDArray:
    """The index of the first largest element, or of the first NaN."""
    return reduce.reduce("argmax", _array(a), axis, None, out, keepdims)


@fast()
def argmin(
    a: Any,
    axis: SupportsIndex | None = None,
    out: NDArray | None = None,
    *,
    keepdims: bool = False,
) -> NDArray:
    """The index of the first smallest element, or of the first NaN."""
    return reduce.reduce("argmin", _array(a), axis, None, out, keepdims)


def ptp(
    a: Any, axis: AxesLike = None, out: NDArray | None = None, keepdims: bool = False
) -> NDArray:
    """The largest element less the smallest."""
    array = asarray(a)
    return subtract(array.max(axis, None, keepdims), array.min(axis, None, keepdims), out)


def count_nonzero(a: Any, axis: AxesLike = None, *, keepdims: bool = False) -> NDArray:
    """The number of elements over `axis` that are not zero."""
    return asarray(a, bool).sum(axis, keepdims=keepdims)
