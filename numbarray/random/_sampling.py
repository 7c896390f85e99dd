"""Permutations and samples, from sorting and gathering."""

import math
import operator
from collections.abc import MutableSequence
from typing import Any, SupportsIndex

import ml_dtypes
import numpy as np

from .._api.indexing.taking import nonzero, take
from .._api.math.cumulative import cumsum
from .._api.sorting.ordering import argsort, searchsorted, sort
from .._api.sorting.sets import unique
from .._core import convert, execute, results, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import FLOAT64, INT64, UINT64
from .._ir.shapes import ShapeLike, as_axis, as_shape
from .._ops import elementwise, sorting
from .._planning import random as plans
from .._planning.sort import random_order_call
from .._runtime.device import Device, DeviceLike, as_device
from ._distributions import device_for, integers, standard
from ._stream import Stream

# A sample of under one in so many is drawn with repeats, which are dropped, and not by shuffling.
SPARSE_RATIO = 8


def _order(stream: Stream, count: int, device: Device) -> NDArray:
    """A permutation. Two of the 64-bit keys are all but never equal."""
    keys = stream.sample(plans.words(UINT64), (count,), UINT64, device)
    return execute.run(random_order_call(keys._layout), (keys,))


def _is_count(value: Any) -> bool:
    return hasattr(value, "__index__") and not getattr(value, "ndim", 0)


def is_foreign(value: Any) -> bool:
    """Whether it holds strings or other things that only NumPy's arrays can."""
    return not isinstance(value, NDArray) and np.asarray(value).dtype.kind in "OSUTMm"


def _population(value: Any, device: Device) -> Any:
    if isinstance(value, (list, tuple)) and any(isinstance(item, NDArray) for item in value[:1]):
        return convert.asarray(value, device=device)
    return np.asarray(value) if is_foreign(value) else convert.asarray(value, device=device)


def _gathered(population: Any, indices: NDArray, axis: int) -> Any:
    if isinstance(population, NDArray):
        return take(population, indices, axis)
    return population.take(np.asarray(indices), axis)


def permutation(stream: Stream, x: Any, axis: SupportsIndex, device: DeviceLike | None) -> Any:
    target = device_for(device, x)
    if _is_count(x):
        return _order(stream, max(operator.index(x), 0), target)
    population = _population(x, target)
    along = as_axis(axis, population.ndim)
    return _gathered(population, _order(stream, population.shape[along], target), along)


def shuffle(stream: Stream, x: Any, axis: SupportsIndex) -> None:
    if isinstance(x, (NDArray, np.ndarray)):
        if not x.ndim:
            raise TypeError("cannot shuffle a 0-d array")
        along = as_axis(axis, x.ndim)
        if isinstance(x, NDArray):
            storage.prepare_write(x)
        device = x.device if isinstance(x, NDArray) else as_device("cpu")
        x[...] = _gathered(x, _order(stream, x.shape[along], device), along)
    elif not isinstance(x, MutableSequence):
        raise TypeError(f"shuffle needs an array or a mutable sequence, got {type(x).__name__}")
    elif axis != 0:
        raise NotImplementedError(f"a {type(x).__name__} has only axis 0 to shuffle along")
    else:
        items = list(x)
        for place, source in enumerate(_order(stream, len(x), as_device("cpu")).tolist()):
            x[place] = items[source]


def permuted(
    stream: Stream, x: NDArray, axis: SupportsIndex | None, out: NDArray | None
) -> NDArray:
    lines = x.reshape(-1) if axis is None else views.swap_axes(x, axis, -1)
    keys = stream.sample(plans.words(UINT64), lines.shape, UINT64, x.device)
    lines = sorting.reordered(lines, argsort(keys))
    result = lines.reshape(x.shape) if axis is None else views.swap_axes(lines, axis, -1).compact()
    return results.deliver(result, out, "safe")


def _probabilities(p: Any, count: int, device: Device) -> NDArray:
    given = convert.asarray(p, device=device)
    if given.shape != (count,):
        raise ValueError(f"p must have shape ({count},), as a has {count} items, got {given.shape}")
    weights = given.astype(FLOAT64, casting="same_kind", copy=False)
    total = float(weights.sum())
    if math.isnan(total):
        raise ValueError("the probabilities contain NaN")
    if count and weights.min() < 0:
        raise ValueError("the probabilities must not be negative")
    precision = given.dtype if dtypes.kind(given.dtype) == "f" else FLOAT64
    if abs(total - 1) > math.sqrt(ml_dtypes.finfo(precision).eps):
        raise ValueError(f"the probabilities sum to {total}, not to 1")
    return weights


def _weighted(stream: Stream, weights: NDArray, wanted: int) -> NDArray:
    # A parallel sum may round the totals either side of a zero weight apart, so those are left out.
    (possible,) = nonzero(weights)
    totals = cumsum(weights[possible])
    points = standard(stream, "uniform", wanted, FLOAT64, None, weights.device)
    points *= totals[-1]
    return possible[searchsorted(totals[:-1], points, "right")]


def _weighted_distinct(stream: Stream, weights: NDArray, wanted: int) -> NDArray:
    """Each item waits an exponential time, at the rate of its weight, and the first ones win."""
    (possible,) = nonzero(weights)
    if possible.size < wanted:
        raise ValueError(f"p has {possible.size} entries that are not zero, fewer than {wanted}")
    fractions = standard(stream, "uniform", possible.size, FLOAT64, None, weights.device)
    waits = -elementwise.apply("log1p", (-fractions,)) / weights[possible]
    return possible[argsort(waits, stable=True)[:wanted]]


def _distinct(stream: Stream, count: int, wanted: int, device: Device) -> NDArray:
    if count <= SPARSE_RATIO * wanted:
        return _order(stream, count, device)[:wanted].copy()
    while True:
        drawn = integers(stream, 0, count, wanted + wanted // 4 + 16, INT64, False, device)
        _, firsts = unique(drawn, return_index=True)
        if firsts.size >= wanted:
            return drawn[sort(firsts)[:wanted]]


def choice(
    stream: Stream,
    a: Any,
    size: ShapeLike | None,
    replace: bool,
    p: Any,
    axis: SupportsIndex,
    device: DeviceLike | None,
) -> Any:
    target = device_for(device, a, p)
    population = None if _is_count(a) else _population(a, target)
    if population is not None and not population.ndim:
        raise ValueError(f"a must be a sequence or an integer, got {a!r}")
    along = 0 if population is None else as_axis(axis, population.ndim)
    count = operator.index(a) if population is None else population.shape[along]
    shape = () if size is None else as_shape(size)
    wanted = math.prod(shape)
    if wanted and count <= 0:
        raise ValueError(f"cannot choose from {count} items")
    if wanted > max(count, 0) and not replace:
        raise ValueError(f"cannot choose {wanted} of {count} items without replacement")

    if p is not None:
        weights = _probabilities(p, count, target)
        indices = (_weighted if replace else _weighted_distinct)(stream, weights, wanted)
    elif replace or not wanted:
        indices = integers(stream, 0, count, wanted, INT64, False, target)
    else:
        indices = _distinct(stream, count, wanted, target)
    indices = indices.reshape(shape)
    return indices if population is None else _gathered(population, indices, along)
