"""Evaluating functions that are given by points or by coefficients."""

import math
from typing import Any

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ops import sorting
from ..creation.basic import empty, zeros_like
from ..manipulation.joining import append, concat
from ..sorting.ordering import searchsorted
from .differences import diff
from .elementwise import where

__all__ = ["interp", "polyval"]


def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> NDArray:
    """The straight lines through the points `(xp, fp)`, at `x`. `xp` must increase.

    Beyond the ends they are `left` and `right`, by default the end values, or repeat by `period`.
    """
    *coordinates, values = convert.arrays((x, xp, fp))
    places, knots = (c.astype(dtypes.FLOAT64, casting="safe", copy=False) for c in coordinates)
    values = values.astype(dtypes.promote(values.dtype, dtypes.FLOAT64), copy=False)
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ValueError(
            f"xp and fp must be vectors of one length, not 0; got {knots.shape} and {values.shape}"
        )
    if period is not None:
        if period == 0:
            raise ValueError("the period must not be zero")
        period, left, right = abs(period), None, None
        places, knots = places % period, knots % period
        order = knots.argsort()
        knots, values = knots[order], values[order]
        knots = concat((knots[-1:] - period, knots, knots[:1] + period))
        values = concat((values[-1:], values, values[:1]))

    flat = places.reshape(-1)
    segments = searchsorted(knots[1:], flat, "right")
    if values.dtype.kind == "c":
        result = empty(flat.shape, values.dtype, device=flat.device)
        result.real, result.imag = (
            _lines(flat, segments, knots, f) for f in (values.real, values.imag)
        )
    else:
        result = _lines(flat, segments, knots, values)
    where(flat < knots[0], values[0] if left is None else left, result, out=result)
    where(flat > knots[-1], values[-1] if right is None else right, result, out=result)
    return result.reshape(places.shape) if places.ndim else result[0]


def _lines(places: NDArray, segments: NDArray, knots: NDArray, values: NDArray) -> NDArray:
    """Each place's value on the line that starts at the knot which `segments` names."""
    slopes = diff(values) / diff(knots)
    # A line from an infinity gives NaN, but has one value all along when seen from its far end.
    from_end = values[1:] - where(knots[1:] == math.inf, slopes * math.inf, slopes)
    limits = where(values[:-1] == values[1:], values[1:], from_end)
    start, height, slope, limit = (
        sorting.reordered(table, segments)
        for table in (knots, values, append(slopes, 0.0), append(limits, math.nan))
    )
    result = slope * (places - start) + height
    where(result != result, limit, result, out=result)
    return where(places == start, height, result, out=result)


def polyval(p: Any, x: Any) -> NDArray:
    """The polynomial with coefficients `p`, from the highest power down, at `x`."""
    coefficients, places = convert.arrays((p, x))
    result = zeros_like(places)
    for coefficient in coefficients:
        result = result * places + coefficient
    return result
