"""Medians and quantiles, which are read from a few ranks of each row."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import convert, execute, results, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.shapes import AxesLike, as_axes, check_dimensions
from ..._ir.symbols import type_of
from ..._ops import selecting
from ..creation.basic import asarray, asnumpy, full
from ..manipulation.joining import concat
from ..math.elementwise import ceil, floor, rint, where

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

# Takes the count of elements and the quantiles, and gives their positions in a sorted row.
Method = Callable[[Any, NDArray], NDArray]


def _plotting_positions(alpha: float, beta: float) -> Method:
    """Hyndman and Fan's family of continuous methods."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _averaged_inverted_cdf(n: Any, q: NDArray) -> NDArray:
    position = n * q - 1
    return where(position == floor(position), position + 0.5, ceil(position))


_SELECTING: dict[str, Method] = {
    "lower": lambda n, q: floor((n - 1) * q),
    "higher": lambda n, q: ceil((n - 1) * q),
    "nearest": lambda n, q: rint((n - 1) * q),
    "inverted_cdf": lambda n, q: ceil(n * q - 1),
    "closest_observation": lambda n, q: rint(n * q) - 1,
}
_METHODS: dict[str, Method] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (floor((n - 1) * q) + ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": _averaged_inverted_cdf,
    "interpolated_inverted_cdf": _plotting_positions(0, 1),
    "hazen": _plotting_positions(1 / 2, 1 / 2),
    "weibull": _plotting_positions(0, 0),
    "median_unbiased": _plotting_positions(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_positions(3 / 8, 3 / 8),
    **_SELECTING,
}


class _Rows:
    """The elements over some axes, along the last axis. NaN ranks last."""

    def __init__(self, array: NDArray, axis: AxesLike, skips_nan: bool) -> None:
        self.axes = as_axes(axis, array.ndim)
        self.kept = tuple(n for index, n in enumerate(array.shape) if index not in self.axes)
        self.values = views.merge_axes(array, self.axes, len(self.kept)).compact()
        can_be_nan = dtypes.kind(array.dtype) in "fc" and array.size > 0
        self.propagates_nan = can_be_nan and not skips_nan
        self.count: Any = self.values.shape[-1]
        if can_be_nan and skips_nan:
            self.count = (self.values == self.values).sum(-1, keepdims=True)

    def at(self, positions: NDArray) -> NDArray:
        """The elements at whole positions, which are clipped to those that count."""
        indices = positions.astype(dtypes.INT64).clip(None, self.count - 1).clip(0)
        return selecting.at_ranks(self.values, indices)

    def at_both(self, lower: NDArray, upper: NDArray) -> tuple[NDArray, NDArray]:
        found = self.at(concat((lower, upper), -1))
        return found[..., : lower.shape[-1]], found[..., lower.shape[-1] :]

    def finish(
        self, found: NDArray, leading: tuple[int, ...], out: NDArray | None, keepdims: bool
    ) -> NDArray:
        """Turn the last axis of `found` into the `leading` axes."""
        if self.propagates_nan:
            last = self.values.max(-1, keepdims=True)
            found = where(last != last, last, found)
        result = views.move_axes(found, -1, 0).reshape(leading + self.kept)
        if keepdims:
            result = views.expand_dims(result, tuple(len(leading) + axis for axis in self.axes))
        if out is not None and not result.ndim and getattr(out, "shape", None) == (1,):
            result = result[None]
        return results.deliver(result.compact() if result.ndim else result[()], out, "unsafe")


def _median(
    a: Any, axis: AxesLike, out: NDArray | None, keepdims: bool, skips_nan: bool
) -> NDArray:
    rows = _Rows(asarray(a), axis, skips_nan)
    count = rows.count
    if isinstance(count, int):
        ranks = execute.iota(min(2 - count % 2, count), dtypes.INT64, rows.values.device)
        middle = selecting.at_ranks(rows.values, ranks + (count - 1) // 2).mean(-1, keepdims=True)
    else:
        lower, upper = rows.at_both((count - 1) // 2, count // 2)
        halves = lower.astype(dtypes.widened(lower.dtype), copy=False) + upper
        middle = where(lower == upper, lower, (halves / 2).astype(lower.dtype, copy=False))
    return rows.finish(middle, (), out, keepdims)


def median(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> NDArray:
    """The middle element over `axis`, or the mean of the two. The input is never overwritten."""
    return _median(a, axis, out, keepdims, skips_nan=False)


def nanmedian(
    a: Any,
    axis: AxesLike = None,
    out: NDArray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> NDArray:
    """The median of the elements that are not NaN."""
    return _median(a, axis, out, keepdims, skips_nan=True)


def _interpolated(rows: _Rows, positions: NDArray, dtype: DType) -> NDArray:
    wide, below = dtypes.widened(dtype), floor(positions)
    share = (positions - below).astype(wide)
    lower, upper = (x.astype(wide, copy=False) for x in rows.at_both(below, below + 1))
    gap = upper - lower
    # From the nearer end, so that the result is exact at both.
    found = where(share < 0.5, lower + gap * share, upper - gap * (1 - share))
    return found.astype(dtype, copy=False)


def _quantile(
    a: Any,
    q: Any,
    axis: AxesLike,
    out: NDArray | None,
    method: str,
    keepdims: bool,
    *,
    whole: int,
    skips_nan: bool,
) -> NDArray:
    """`q` counts up to `whole`."""
    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}, got {method!r}")
    array = asarray(a) if not isinstance(q, NDArray) else convert.arrays((a, q))[0]
    if array.dtype.kind == "c":
        raise TypeError(f"quantiles need real numbers, got {array.dtype}")
    asked = asnumpy(q) if isinstance(q, NDArray) else np.asarray(q)
    if not ((asked >= 0) & (asked <= whole)).all():
        raise ValueError(f"q must be in the range [0, {whole}], got {q}")
    is_whole = asked.dtype.kind in "biu"
    selects = method in _SELECTING or (method == "linear" and is_whole and whole == 1)
    if array.dtype == dtypes.BOOL and not selects:
        raise TypeError(f"method {method!r} cannot interpolate between booleans")
    precision = dtypes.FLOAT64 if is_whole else dtypes.as_dtype(asked.dtype)
    is_weak = type_of(q) in (int, float)
    dtype = array.dtype if selects else dtypes.promote(array.dtype, float if is_weak else precision)

    check_dimensions(asked.ndim + array.ndim - (0 if keepdims else len(as_axes(axis, array.ndim))))
    rows = _Rows(array, axis, skips_nan)
    if not rows.values.shape[-1]:
        if not skips_nan:
            raise IndexError(f"cannot take a quantile of no elements: shape {array.shape}")
        shape = (*rows.values.shape[:-1], asked.size)
        found = full(shape, math.nan, dtypes.promote(dtype, float), device=array.device)
    else:
        shares = asarray(asked.astype(np.float64).reshape(-1) / whole, device=array.device)
        positions = _METHODS[method](rows.count, shares)
        found = rows.at(positions) if selects else _interpolated(rows, positions, dtype)
    return rows.finish(found, asked.shape, out, keepdims)


def _quantile_function(name: str, doc: str, whole: int, skips_nan: bool) -> Callable[..., NDArray]:
    def function(
        a: Any,
        q: Any,
        axis: AxesLike = None,
        out: NDArray | None = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> NDArray:
        return _quantile(a, q, axis, out, method, keepdims, whole=whole, skips_nan=skips_nan)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{doc} The axes of `q` come first. `method` is any of NumPy's."
    return function


quantile = _quantile_function("quantile", "The value below which a share `q` lies.", 1, False)
percentile = _quantile_function("percentile", "The value below which `q`% lie.", 100, False)
nanquantile = _quantile_function("nanquantile", "`quantile`, leaving NaN out.", 1, True)
nanpercentile = _quantile_function("nanpercentile", "`percentile`, leaving NaN out.", 100, True)
