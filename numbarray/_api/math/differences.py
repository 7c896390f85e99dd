"""Differences between neighbours, and the derivatives and integrals that are estimated by them."""

import math
import operator
from typing import Any, SupportsIndex

from ..._core import convert, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.shapes import AxesLike, as_axes, as_axis
from ..._ops.on_host import or_numpys
from ..creation.basic import asarray, empty_like
from ..manipulation.joining import concat
from .elementwise import where

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "unwrap"]


def diff(
    a: Any,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: Any = None,
    append: Any = None,
) -> NDArray:
    """Each element less the one before it, `n` times over. Booleans give whether they differ."""
    array, order = asarray(a), operator.index(n)
    if order == 0:
        return array
    if order < 0:
        raise ValueError(f"the order must not be negative, got {order}")
    if not array.ndim:
        raise ValueError("diff needs at least one dimension")
    along = as_axis(axis, array.ndim)
    if prepend is not None or append is not None:
        end = (*array.shape[:along], 1, *array.shape[along + 1 :])
        parts = convert.arrays([part for part in (prepend, array, append) if part is not None])
        array = concat([x if x.ndim else views.broadcast_to(x, end) for x in parts], along)
    for _ in range(min(order, array.shape[along] + 1)):
        later, earlier = views.span(array, along, 1, None), views.span(array, along, 0, -1)
        array = later != earlier if array.dtype == dtypes.BOOL else later - earlier
    return array


@or_numpys
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> NDArray:
    """The differences of the flattened array, between `to_begin` and `to_end`."""
    flat = asarray(ary).reshape(-1)
    parts = [x for x in (to_begin, flat[1:] - flat[:-1], to_end) if x is not None]
    arrays = [x.reshape(-1) for x in convert.arrays(parts)]
    return concat([x.astype(flat.dtype, casting="same_kind", copy=False) for x in arrays])


@or_numpys
def unwrap(
    p: Any, discont: Any = None, axis: SupportsIndex = -1, *, period: Any = math.tau
) -> NDArray:
    """Add whole periods, so that no step along `axis` is over half of one, or over `discont`."""
    array = asarray(p)
    steps = diff(array, axis=axis)
    dtype = convert.common_dtype((steps, period))
    half, is_ambiguous = (
        (period // 2, period % 2 == 0) if dtype.kind in "iu" else (period / 2, True)
    )
    shortest = (steps + half) % period - half
    if is_ambiguous:  # A step of just half a period keeps its sign.
        shortest = where((shortest == -half) & (steps > 0), half, shortest)
    is_kept = abs(steps) < (period / 2 if discont is None else discont)
    result = array.astype(dtype)
    later = views.span(result, as_axis(axis, array.ndim), 1, None)
    later[...] = later + where(is_kept, 0, shortest - steps).cumsum(axis)
    return result


def gradient(f: Any, *varargs: Any, axis: AxesLike = None, edge_order: int = 1) -> Any:
    """The derivative by central differences: an array for one axis, and a tuple for several.

    `varargs` is one spacing for all axes, or for each a spacing or a vector of coordinates.
    """
    array = asarray(f)
    axes = as_axes(axis, array.ndim)
    array, *spacings = convert.operands((array, *(varargs or [1.0])))[0]
    if len(spacings) == 1 and not getattr(spacings[0], "ndim", 0):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient got {len(spacings)} spacings for {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, got {edge_order}")
    if array.dtype.kind in "iu":
        array = array.astype(dtypes.FLOAT64)
    results = []
    for along, spacing in zip(axes, spacings, strict=True):
        if array.shape[along] <= edge_order:
            raise ValueError(f"axis {along} of shape {array.shape} is too short for a gradient")
        results.append(empty_like(array))
        values, slopes = (x.swapaxes(along, -1) for x in (array, results[-1]))
        if getattr(spacing, "ndim", 0):
            _uneven_slopes(slopes, values, spacing, edge_order)
        else:
            _even_slopes(slopes, values, spacing, edge_order)
    return results[0] if len(results) == 1 else tuple(results)


def _even_slopes(out: NDArray, f: NDArray, step: Any, edge_order: int) -> None:
    out[..., 1:-1] = (f[..., 2:] - f[..., :-2]) / (2.0 * step)
    if edge_order == 1:
        out[..., 0] = (f[..., 1] - f[..., 0]) / step
        out[..., -1] = (f[..., -1] - f[..., -2]) / step
    else:
        out[..., 0] = -1.5 / step * f[..., 0] + 2.0 / step * f[..., 1] - 0.5 / step * f[..., 2]
        out[..., -1] = 0.5 / step * f[..., -3] - 2.0 / step * f[..., -2] + 1.5 / step * f[..., -1]


def _uneven_slopes(out: NDArray, f: NDArray, places: NDArray, edge_order: int) -> None:
    """The slope of the parabola through each three neighbours."""
    if places.shape != f.shape[-1:]:
        raise ValueError(f"coordinates of shape {places.shape} do not fit an axis of {f.shape[-1]}")
    steps = diff(places.astype(dtypes.FLOAT64) if places.dtype.kind in "iu" else places)
    chords = diff(f) / steps
    curvatures = diff(chords) / (steps[:-1] + steps[1:])
    out[..., 1:-1] = chords[..., :-1] + curvatures * steps[:-1]
    for end, direction in ((0, -1), (-1, 1)):
        correction = direction * curvatures[..., end] * steps[end] if edge_order == 2 else 0
        out[..., end] = chords[..., end] + correction


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: SupportsIndex = -1) -> NDArray:
    """The integral of `y` by the trapezoid rule, over points `x` or ones that are `dx` apart."""
    heights, *places = convert.arrays((y,) if x is None else (y, x))
    along = as_axis(axis, heights.ndim)
    if places and places[0].ndim == 1:
        dx = diff(places[0])[(..., *[None] * (heights.ndim - 1 - along))]
    elif places:
        dx = diff(places[0], axis=axis)
    sides = views.span(heights, along, 1, None) + views.span(heights, along, 0, -1)
    return (sides * dx / 2.0).sum(along)
