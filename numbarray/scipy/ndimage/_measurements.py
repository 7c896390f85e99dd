"""Sums over the parts of an image that have the same label."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._api.creation.basic import zeros
from ..._api.manipulation.joining import stack
from ..._core import capture, convert, execute, transfer, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.shapes import broadcast_shapes
from ..._ops import counting, elementwise, ranges, sorting
from . import _arguments as arguments

# Gives each part's sum of some values, or with None its number of elements.
Summer = Callable[[NDArray | None], NDArray]


def _by_bins(labels: NDArray, index: NDArray) -> Summer:
    """Each element is added in order to its label's bin, or to one more if that is not wanted."""
    wanted = sorting.sort(index)
    found = sorting.searchsorted(wanted, labels)
    is_wanted = wanted.take(found, mode="clip") == labels
    bins = elementwise.apply("where", (is_wanted, found, index.size))
    own = sorting.searchsorted(wanted, index)
    return lambda values: counting.totals(bins, values, index.size + 1).take(own, mode="clip")


def _by_ranges(labels: NDArray, index: NDArray) -> Summer:
    """A sort brings each label's elements together. Atomic additions would have no fixed order."""
    order = sorting.sort(labels, is_argsort=True)
    ordered = labels.take(order, mode="clip")
    starts, stops = (sorting.searchsorted(ordered, index, side) for side in ("left", "right"))

    def total(values: NDArray | None) -> NDArray:
        if values is None:
            return stops - starts
        sums = zeros(index.size, dtypes.FLOAT64, device=index.device)
        gathered = values.take(order, mode="clip").astype(dtypes.FLOAT64, copy=False)
        ranges.fold_in_any_order("add", sums, gathered, (starts, stops))
        return sums

    return total


def _summer(image: NDArray, labels: Any, index: Any) -> Summer:
    if labels is None:
        return lambda x: (
            convert.on_device(image.size, dtypes.INT64, image.device) if x is None else x.sum()
        )
    marks = convert.on_device(labels, None, image.device)
    shape = broadcast_shapes(image.shape, marks.shape)
    marks = views.broadcast_to(marks, shape)
    if index is None or not np.ndim(index):
        chosen = marks > 0 if index is None else marks == index
        return lambda x: (
            chosen if x is None else elementwise.apply("where", (chosen, x, x.dtype.type(0)))
        ).sum()
    if image.dtype.kind == "c":
        raise TypeError(f"sums by label are real, but the input has dtype {image.dtype}")
    wanted = convert.on_device(index, None, image.device)
    if not (wanted.size and marks.size):
        return lambda _: zeros(wanted.shape, device=image.device)
    # Labels keep their dtype, which sorts faster than a wider one. An index that it lacks has none.
    narrow = wanted.astype(marks.dtype)
    is_possible = narrow == wanted
    total = (_by_bins if image.device.type == "cpu" else _by_ranges)(
        marks.reshape(-1), narrow.reshape(-1)
    )

    def of_each(values: NDArray | None) -> NDArray:
        flat = None if values is None else views.broadcast_to(values, shape).reshape(-1)
        return elementwise.apply("where", (is_possible, total(flat).reshape(wanted.shape), 0))

    return of_each


def sum_labels(input: Any, labels: Any = None, index: Any = None) -> NDArray:
    """The sum over the elements of each label in `index`, or else over all that are labelled."""
    image = arguments.as_image(input, labels, index)
    return _summer(image, labels, index)(image)


def sum(input: Any, labels: Any = None, index: Any = None) -> NDArray:
    """The older name of `sum_labels`."""
    return sum_labels(input, labels, index)


def mean(input: Any, labels: Any = None, index: Any = None) -> NDArray:
    """The mean of the elements that `sum_labels` adds. It is NaN where there are none."""
    image = arguments.as_image(input, labels, index)
    total = _summer(image, labels, index)
    return total(image) / total(None).astype(dtypes.FLOAT64)


def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The coordinates' mean, weighted by the input: a tuple, or a list with one for each label."""
    image = arguments.as_image(input, labels, index)
    total, centres = _summer(image, labels, index), []
    mass = total(image)
    for axis, extent in enumerate(image.shape):
        positions = execute.iota(extent, dtypes.FLOAT64, image.device)
        centres.append(
            total(image * positions.reshape(extent, *[1] * (image.ndim - 1 - axis))) / mass
        )
    if not mass.ndim:
        return tuple(centres)
    table = stack(centres).T
    # A 0-d array for each of many coordinates would cost a launch, but reading them stops a replay.
    return list(map(tuple, table if capture.is_on() else transfer.values_of(table)))
