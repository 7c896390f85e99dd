"""Reductions that leave NaN out. Where nothing is left they give NaN, without a warning."""

import math
from typing import Any, SupportsIndex

from ..._core import results
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.shapes import AxesLike
from ..._ops import elementwise
from ..._ops.reduce import broadcast_mask
from ..creation.basic import asarray

__all__ = [
    "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod",
    "nanstd", "nansum", "nanvar",
]  # fmt: skip


def _can_be_nan(array: NDArray) -> bool:
    return dtypes.kind(array.dtype) in "fc"


def _replaced(a: Any, value: complex) -> NDArray:
    array = asarray(a)
    if not _can_be_nan(array):
        return array
    if math.isinf(value.real) and array.dtype.kind == "c":  # So that it is the extreme of all.
        value = complex(value.real, value.real)
    return elementwise.apply("where", (array != array, value, array))


def _present(array: NDArray, where: Any) -> Any:
    """The mask `where`, less the NaNs."""
    if not _can_be_nan(array):
        return where
    return array == array if where is True else (array == array) & broadcast_mask(where, array)


def _check_floating(array: NDArray, dtype: Any, out: NDArray | None) -> None:
    for given in (dtype, getattr(out, "dtype", None)):
        if _can_be_nan(array) and given and dtypes.kind(dtypes.as_dtype(given)) not in "fc":
            raise TypeError(f"the result may be NaN, so it cannot be {dtypes.as_dtype(given)}")


def nansum(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    """The sum, with NaN taken as 0."""
    return _replaced(a, 0).sum(axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    """The product, with NaN taken as 1."""
    return _replaced(a, 1).prod(axis, dtype, out, keepdims, initial, where)


def nancumsum(
    a: Any, axis: SupportsIndex | None = None, dtype: Any = None, out: NDArray | None = None
) -> NDArray:
    """The running sum, with NaN taken as 0."""
    return _replaced(a, 0).cumsum(axis, dtype, out)


def nancumprod(
    a: Any, axis: SupportsIndex | None = None, dtype: Any = None, out: NDArray | None = None
) -> NDArray:
    """The running product, with NaN taken as 1."""
    return _replaced(a, 1).cumprod(axis, dtype, out)


def _extreme(
    name: str, a: Any, axis: AxesLike, out: NDArray | None, keepdims: bool, initial: Any, where: Any
) -> NDArray:
    array, weakest = asarray(a), -math.inf if name == "max" else math.inf
    if not _can_be_nan(array):
        return getattr(array, name)(axis, out, keepdims, initial, where)
    start = None if initial is None else weakest if initial != initial else initial
    result = getattr(_replaced(array, weakest), name)(axis, None, keepdims, start, where)
    if initial is None or initial != initial:
        found = _present(array, where).any(axis, keepdims=keepdims)
        result = elementwise.apply("where", (found, result, math.nan))
    return results.deliver(result, out, "unsafe")


def nanmax(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    """The largest element that is not NaN."""
    return _extreme("max", a, axis, out, keepdims, initial, where)


def nanmin(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> NDArray:
    """The smallest element that is not NaN."""
    return _extreme("min", a, axis, out, keepdims, initial, where)


def _searchable(a: Any, axis: SupportsIndex | None, weakest: float) -> NDArray:
    array = asarray(a)
    if _can_be_nan(array) and array.size and (array != array).all(axis).any():
        raise ValueError("All-NaN slice encountered")
    return _replaced(array, weakest)


def nanargmax(
    a: Any, axis: SupportsIndex | None = None, out: NDArray | None = None, *, keepdims: bool = False
) -> NDArray:
    """The index of the first largest element that is not NaN. All NaN raises ValueError."""
    return _searchable(a, axis, -math.inf).argmax(axis, out, keepdims=keepdims)


def nanargmin(
    a: Any, axis: SupportsIndex | None = None, out: NDArray | None = None, *, keepdims: bool = False
) -> NDArray:
    """The index of the first smallest element that is not NaN. All NaN raises ValueError."""
    return _searchable(a, axis, math.inf).argmin(axis, out, keepdims=keepdims)


def nanmean(
    a: Any,
    axis: AxesLike = None,
    dtype: Any = None,
    out: NDArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> NDArray:
    """The mean of the elements that are not NaN."""
    array = asarray(a)
    _check_floating(array, dtype, out)
    return array.mean(axis, dtype, out, keepdims, where=_present(array, where))


def _var_or_std(
    name: str,
    a: Any,
    axis: AxesLike,
    dtype: Any,
    out: NDArray | None,
    ddof: float,
    keepdims: bool,
    where: Any,
    **options: Any,
) -> NDArray:
    array = asarray(a)
    _check_floating(array, dtype, out)
    mask = _present(array, where)
    result = getattr(array, name)(axis, dtype, out, ddof, keepdims, where=mask, **options)
    if _can_be_nan(array) and (lost := ddof or options["correction"]):
        enough = mask.sum(axis, keepdims=keepdims) > lost
        elementwise.apply("where", (enough, result, math.nan), result)
    return result


def nanvar(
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
    """The variance of the elements that are not NaN."""
    options = {"mean": mean, "correction": correction}
    return _var_or_std("var", a, axis, dtype, out, ddof, keepdims, where, **options)


def nanstd(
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
    """The standard deviation of the elements that are not NaN."""
    options = {"mean": mean, "correction": correction}
    return _var_or_std("std", a, axis, dtype, out, ddof, keepdims, where, **options)
