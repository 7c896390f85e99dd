"""A ufunc's `at`: a scatter where there is one, and else a fold of each place's values."""

from functools import lru_cache
from typing import Any, cast

import numpy as np

from .._core import capture, convert, execute, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.indexing import select
from .._ir.layout import MEMO_SIZE, Layout
from .._ir.shapes import MAX_DIMENSIONS
from .._ir.symbols import type_of
from .._planning.gather import update_call
from . import checks, elementwise, folding, gathering, indexing, nonzeros, ranges, sorting


@lru_cache(MEMO_SIZE)
def _fits(name: str, array: Layout, values: Any) -> bool:
    if folding.checks_exponents(name, array.dtype):
        return False
    return folding.keeps_dtype(name, array, values)


def has_cpu_kernel(name: str, array: Any, values: Any) -> bool:
    """Whether the array is on the CPU, and each step may be computed in its dtype."""
    if not isinstance(array, NDArray) or (layout := array._layout).device.type != "cpu":
        return False
    if type(values) is int and layout.dtype.kind in "iu":
        limits = np.iinfo(layout.dtype)
        if not limits.min <= values <= limits.max:
            return False
    if type_of(values) in (int, float, complex):
        return _fits(name, layout, cast(Any, type_of(values)))
    return _fits(name, layout, convert.on_device(values, None, layout.device)._layout)


def _is_plain(array: NDArray, key: Any, values: NDArray) -> bool:
    """Whether the key is integers for the first axis, and nothing needs a copy first."""
    if not isinstance(key, NDArray):
        return False
    target, indices = array._layout, key._layout
    return (
        target.device is indices.device
        and target.device.type == "cpu"
        and indices.dtype.kind in "iu"
        and values._layout.dtype == target.dtype
        and 0 < len(target.shape) <= MAX_DIMENSIONS - len(indices.shape)
        and target.size > 0
        and not capture.is_on()  # That checks the indices afterwards.
        and not (views.may_overlap(values, array) or views.may_overlap(key, array))
    )


def scatter(name: str, array: NDArray, key: Any, operand: Any) -> None:
    """Apply the operation in place, once for each time that `key` selects an element."""
    layout, step = storage.prepare_write(array), folding.step_name(name)
    values = convert.on_device(operand, layout.dtype, layout.device)
    if _is_plain(array, key, values):
        call = update_call(step, layout, key._layout, values._layout)
        gathering.start_check(key, 0, layout.shape[0])()
        execute.run(call, (values, key), array)
        return
    if not indexing.holds_arrays(key):
        array, key = storage.view(array, *select(layout, key)[:2]), True
    gathering.scatter(indexing.selected(array, key), values, step)


def _positions(array: NDArray, key: Any) -> NDArray:
    """Where each element that `key` selects lies in the flattened array."""
    total: Any = 0
    for axis, extent in enumerate(array.shape):
        line = execute.iota(extent, dtypes.INT64, array.device)
        line = line.reshape(extent, *[1] * (array.ndim - 1 - axis))
        total = total * extent + views.broadcast_to(line, array.shape)[key]
    return total


def fold_at(name: str, array: NDArray, key: Any, operands: tuple[Any, ...]) -> None:
    """Apply any operation in place. A stable sort brings each element's values together."""
    storage.prepare_write(array)
    if not array.ndim:
        array, key = array[None], (0, *(key if isinstance(key, tuple) else (key,)))
    positions = values = _positions(array, key)
    for operand in operands:
        values = views.broadcast_to(convert.on_device(operand, None, array.device), positions.shape)
        if folding.checks_exponents(name, dtypes.promote(array.dtype, values.dtype)):
            checks.refuse(values < 0, folding.NEGATIVE_EXPONENT)
    order = sorting.sort(positions, None, is_argsort=True)
    positions, values = (sorting.reordered(x.reshape(-1), order) for x in (positions, values))
    starts, stops = (sorting.searchsorted(positions, positions, x) for x in ("left", "right"))
    # Only the first of an element's repeats does the work, and all of them store its result.
    is_first = starts == execute.iota(len(starts), dtypes.INT64, array.device)
    ends = starts, elementwise.apply("where", (is_first, stops, starts))
    places = nonzeros.coordinates(positions, array.shape)
    running = array[places]
    ranges.fold_in_order(name, running, values, ends, 1 + len(operands))
    array[places] = sorting.reordered(running, starts)
