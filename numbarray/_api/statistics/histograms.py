"""Counting values in bins."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.errors import UnsupportedError
from ..._ir.shapes import check_size
from ..._ops import counting
from ..._ops.on_host import or_numpys
from ..creation.basic import asarray, asnumpy, empty
from ..creation.ranges import linspace
from ..data_types.queries import result_type
from ..manipulation.shapes import atleast_2d
from ..math.differences import diff
from ..sorting.ordering import searchsorted
from .quantiles import quantile

__all__ = ["digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


def _extent(x: NDArray) -> float:
    return float(x.max()) - float(x.min())


def _freedman_diaconis(x: NDArray) -> float:
    lower, upper = quantile(x, [0.25, 0.75]).tolist()
    return 2 * (upper - lower) * x.size ** (-1 / 3)


def _doane(x: NDArray) -> float:
    if x.size <= 2 or not (deviation := float(x.std())):
        return 0
    skew = float((((x - x.mean()) / deviation) ** 3).mean())
    error = math.sqrt(6 * (x.size - 2) / ((x.size + 1) * (x.size + 3)))
    return _extent(x) / (1 + math.log2(x.size) + math.log2(1 + abs(skew) / error))


def _automatic(x: NDArray) -> float:
    return min(max(_freedman_diaconis(x), _WIDTHS["sqrt"](x) / 2), _WIDTHS["sturges"](x))


def _stone(x: NDArray, first: Any, last: Any) -> float:
    """The width with the least estimated error under cross-validation."""
    if x.size <= 1 or not (extent := _extent(x)):
        return 0

    def error(count: int) -> float:
        shares = histogram(x, count, (first, last))[0] / x.size
        return (2 - (x.size + 1) * float(shares @ shares)) * count / extent

    return extent / min(range(1, max(100, math.isqrt(x.size)) + 1), key=error)


# Rules that estimate a good width of bin from the values.
_WIDTHS: dict[str, Callable[[NDArray], float]] = {
    "auto": _automatic,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": lambda x: _extent(x) / (2 * x.size ** (1 / 3)),
    "scott": lambda x: (24 * math.sqrt(math.pi) / x.size) ** (1 / 3) * float(x.std()),
    "sqrt": lambda x: _extent(x) / math.sqrt(x.size),
    "sturges": lambda x: _extent(x) / (math.log2(x.size) + 1),
}


def _outer_edges(values: NDArray, limits: Any) -> tuple[Any, Any]:
    if limits is None:
        limits = (values.min(), values.max()) if values.size else (0, 1)
    first, last = (asnumpy(end)[()] if isinstance(end, NDArray) else end for end in limits)
    if first > last or not (math.isfinite(first) and math.isfinite(last)):
        raise ValueError(f"the range [{first}, {last}] of a histogram must be finite and ascending")
    return (first - 0.5, last + 0.5) if first == last else (first, last)


def _estimated_count(rule: str, values: NDArray, first: Any, last: Any, is_limited: bool) -> int:
    rules = _WIDTHS | {"stone": partial(_stone, first=first, last=last)}
    if rule not in rules:
        raise ValueError(f"bins must be a count, edges or one of {', '.join(rules)}: {rule!r}")
    inside = values[(values >= first) & (values <= last)] if is_limited else values
    width = rules[rule](inside) if inside.size else 0
    if width and values.dtype.kind in "iu":
        width = max(width, 1)
    return math.ceil((float(last) - float(first)) / width) if width else 1


def _are_edges(bins: Any) -> bool:
    return isinstance(bins, list | tuple | range) or getattr(bins, "ndim", 0) > 0


def _known_count(bins: Any) -> int:
    """The number of bins, or 1 if only the values can tell."""
    if isinstance(bins, str):
        return 1
    if not _are_edges(bins) and bins < 1:
        raise ValueError(f"the number of bins must be positive, got {bins}")
    return max(len(bins) - 1 if _are_edges(bins) else operator.index(bins), 1)


def _edges(values: NDArray, bins: Any, limits: Any, dtype: Any = None) -> NDArray:
    if _are_edges(bins):
        edges = convert.arrays((bins, values))[0]
        if edges.ndim != 1 or not edges.size or (edges[:-1] > edges[1:]).any():
            raise ValueError("the edges of bins must be a vector that increases monotonically")
        return edges
    first, last = _outer_edges(values, limits)
    is_rule = isinstance(bins, str)
    count = _estimated_count(bins, values, first, last, limits is not None) if is_rule else bins
    if operator.index(count) < 1:
        raise ValueError(f"the number of bins must be positive, got {count}")
    dtype = dtype or result_type(values, first, last, 0.0)
    edges = linspace(first, last, count + 1, dtype=dtype, device=values.device)
    if (edges[:-1] >= edges[1:]).any():
        raise ValueError(f"{dtype} cannot tell {count} bins apart in the range [{first}, {last}]")
    return edges


def _samples(array: NDArray) -> NDArray:
    if array.dtype.kind == "c":
        raise UnsupportedError(f"only real numbers fall in bins, got {array.dtype}")
    return (array.view(dtypes.UINT8) if array.dtype == dtypes.BOOL else array).reshape(-1)


def _slots(values: NDArray, edges: NDArray) -> NDArray:
    """0 below the first edge, then a number for each bin, and the next above the last edge."""
    slots = searchsorted(edges, values, "right")
    slots -= values == edges[-1]  # The last bin includes its upper edge.
    return slots


def _totals(slots: NDArray, weights: NDArray | None, count: int) -> NDArray:
    if weights is None or weights.dtype.kind != "c":
        return counting.totals(slots, None if weights is None else weights.reshape(-1), count)
    totals = empty(count, weights.dtype, device=slots.device)
    totals.real, totals.imag = (_totals(slots, x, count) for x in (weights.real, weights.imag))
    return totals


def _with_weights(samples: tuple[Any, ...], weights: Any) -> list[Any]:
    arrays: list[Any] = convert.arrays(samples if weights is None else (*samples, weights))
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise ValueError(f"the values and weights must have one shape, got {sorted(shapes)}")
    return [*map(_samples, arrays[: len(samples)]), None if weights is None else arrays[-1]]


def _check_rule(bins: Any, weights: Any) -> None:
    if isinstance(bins, str) and weights is not None:
        raise TypeError("the number of bins cannot be estimated for weighted values")


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> NDArray:
    """The edges that `histogram` would use."""
    _check_rule(bins, weights)
    return _edges(_with_weights((asarray(a),), weights)[0], bins, range)


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[NDArray, NDArray]:
    """The count or the total weight in each bin, and the bins' edges.

    `bins` is their edges, or their number across `range`, or a rule for that such as "auto".
    With `density`, the result is scaled so that its integral is 1.
    """
    values, amounts = _with_weights((a,), weights)
    _check_rule(bins, weights)
    edges = _edges(values, bins, range)
    totals = _totals(_slots(values, edges), amounts, edges.size + 1)[1:-1]
    totals = totals.astype(totals.dtype if amounts is None else amounts.dtype)
    return (
        totals / diff(edges).astype(dtypes.FLOAT64) / totals.sum() if density else totals
    ), edges


def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
) -> tuple[NDArray, NDArray, NDArray]:
    """`histogram` of points, as float64, and the edges along `x` and `y`.

    `bins` serves both axes, or is a pair. `range` is a pair.
    """
    *samples, amounts = _with_weights((x, y), weights)
    is_pair = (isinstance(bins, list | tuple) or np.ndim(bins) > 0) and len(bins) == 2
    totals, edges = _in_boxes(samples, bins if is_pair else (bins, bins), range, density, amounts)
    return totals, edges[0], edges[1]


@or_numpys
def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[NDArray, list[NDArray]]:
    """`histogram` of points, as float64, and the edges along each axis.

    `sample` is a matrix with a point in each row, or a list with the coordinates along each axis.
    `bins` is one count, or as `range` has an entry for each axis.
    """
    is_matrix = getattr(sample, "ndim", 0) == 2
    points = asarray(sample).T if is_matrix else atleast_2d(sample)
    *samples, amounts = _with_weights(tuple(points), weights)
    each = bins if _are_edges(bins) else [bins] * len(samples)
    return _in_boxes(samples, each, range, density, amounts)


def _in_boxes(
    samples: list[NDArray], bins: Any, limits: Any, density: bool | None, weights: NDArray | None
) -> tuple[NDArray, list[NDArray]]:
    limits = [None] * len(samples) if limits is None else limits
    if not len(bins) == len(limits) == len(samples):
        raise ValueError(f"bins and range need an entry for each of the {len(samples)} axes")
    check_size(tuple(map(_known_count, bins)), dtypes.FLOAT64.itemsize)
    dtype, edges, slots = result_type(*samples), [], cast(Any, None)
    for given, each, ends in zip(samples, bins, limits, strict=True):
        values = given.astype(dtype, copy=False)
        edges.append(_edges(values, each, ends, None if ends is None else result_type(*ends, 0.0)))
        found = _slots(values, edges[-1])
        slots = found if slots is None else slots * (edges[-1].size + 1) + found
    shape = [along.size + 1 for along in edges]
    totals = _totals(slots, weights, math.prod(shape)).reshape(shape)
    totals = totals[(slice(1, -1),) * len(shape)].astype(dtypes.FLOAT64, casting="safe")
    if not density:
        return totals, edges
    whole = totals.sum()
    for axis, along in enumerate(edges, 1):
        totals = totals / diff(along).reshape(-1, *[1] * (len(shape) - axis))
    return totals / whole, edges


def digitize(x: Any, bins: Any, right: bool = False) -> NDArray:
    """The number of each value's bin. The edges ascend or descend; `right` closes the upper one."""
    values, edges = convert.arrays((x, bins))
    if "c" in (values.dtype.kind, edges.dtype.kind):
        raise TypeError(f"only real numbers fall in bins, got {values.dtype} and {edges.dtype}")
    if edges.ndim != 1:
        raise ValueError(f"the edges of bins must be a vector, got shape {edges.shape}")
    side = "left" if right else "right"
    # As in NumPy, the first edge that differs gives the direction, and NaN counts as descending.
    if edges.size < 2:
        return searchsorted(edges, values, side)
    earlier, later = edges[:-1], edges[1:]
    turn = (differs := later != edges[0]).argmax()
    is_ascending = not differs[turn] or earlier[turn] < later[turn]
    if (earlier > later if is_ascending else earlier < later).any():
        raise ValueError("the edges of bins must increase or decrease monotonically")
    if is_ascending:
        return searchsorted(edges, values, side)
    return edges.size - searchsorted(edges[::-1], values, side)
