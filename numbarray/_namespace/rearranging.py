"""Copies that hold an array's elements in other places: shifted, repeated, with fewer or more."""

import itertools
from typing import Any

from .._array import NDArray, execute
from .._logic.shapes import AxesLike, ShapeLike, as_axis, as_shape, integers
from .creation import asarray, empty, empty_like

__all__ = ["roll", "tile"]


def roll(x: Any, /, shift: ShapeLike, axis: AxesLike = None) -> NDArray:
    """The elements, moved `shift` places on and round the end. With no axis, in C order."""
    array = asarray(x)
    if axis is None:
        return roll(array.reshape(-1), shift, 0).reshape(array.shape)
    shifts, axes = integers(shift), integers(axis)
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ValueError(f"shift {shifts} and axis {axes} differ in length")
    totals = [0] * array.ndim
    for places, along in zip(shifts, axes, strict=True):
        totals[as_axis(along, array.ndim)] += places

    result = empty_like(array)
    for moves in itertools.product(*map(_moves, totals, array.shape)):
        source, target = ((*(move[side] for move in moves), ...) for side in range(2))
        execute.copy_into(result[target], array[source])
    return result


def _moves(shift: int, extent: int) -> list[tuple[slice, slice]]:
    """Where each part of a rolled axis comes from, and where it goes."""
    shift %= extent or 1
    if not shift:
        return [(slice(None), slice(None))]
    return [(slice(-shift), slice(shift, None)), (slice(-shift, None), slice(shift))]


def tile(x: Any, /, reps: ShapeLike) -> NDArray:
    """The whole array, repeated `reps` times along each of the last axes."""
    array, counts = asarray(x), as_shape(reps)
    ndim = max(array.ndim, len(counts))
    counts, extents = ((1,) * (ndim - len(sides)) + sides for sides in (counts, array.shape))
    pairs = list(zip(counts, extents, strict=True))
    result = empty([count * extent for count, extent in pairs], array.dtype, device=array.device)
    if result.size:
        # Each axis becomes two: which copy, and where in it. Those of length one are left out.
        sides = [(n, n if inner else 1) for pair in pairs for inner, n in enumerate(pair) if n > 1]
        target, source = ([side[which] for side in sides] for which in range(2))
        execute.copy_into(result.reshape(target), array.reshape(source))
    return result
