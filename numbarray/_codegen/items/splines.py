"""Evaluating a B-spline of any rank at one point. It rounds as SciPy does up to order 1."""

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.items import Interpolation, ItemFunction
from ..._ir.windows import CUT, JOINED, MIRROR, REFLECT, WRAP
from ..._scalar.generic import horner
from ..._scalar.primitives import Scalar, floor, from_bits, trunc
from ..source import Source, binary_function, tuple_of
from ..target import Function, Target
from ..windows.borders import extended
from .kit import Kit

FARTHEST = 2.0**52  # Beyond it, a coordinate has no fraction, and might not fit an integer.


def _within(x: Scalar, extent: Scalar, mode: int) -> Scalar:
    """Move a coordinate by whole periods and reflections to the axis, or just past its end."""
    if extent == 1:
        return 0.0
    period = np.float64(2 * extent if mode == REFLECT else 2 * extent - 2)
    size = -x if x < 0 else x
    size -= period * trunc(size / period)
    if mode == MIRROR:
        return period - size if size >= (extent - 1 if x < 0 else extent) else size
    if x < 0:
        return period - size if size > extent else size - 1
    return period - size - 1 if size >= extent else size


def _wrapped(x: Scalar, period: Scalar, slack: float) -> Scalar:
    if period == 0:
        return 0.0
    if x < 0:
        return x + period * (trunc((-slack - x) / period) + 1)
    return x - period * trunc(x / period)


def _moved(x: Scalar, extent: Scalar, mode: int) -> Scalar:
    """Where a coordinate beyond the ends is sampled. NaN stands for the constant."""
    if mode == CUT:
        return math.nan
    if mode in (WRAP, JOINED):
        slack = 1.0 if mode == WRAP else 0.0
        return _wrapped(x, extent - 1 + slack, slack)
    if mode in (REFLECT, MIRROR):
        return _within(x, extent, mode)
    return min(max(x, -FARTHEST / 2), FARTHEST / 2) if x == x else x


def _weights(order: int) -> list[tuple[float, ...]]:
    """Each tap's weight, as a polynomial in how far the point lies between two knots."""

    def coefficient(tap: int, power: int) -> float:
        terms = (
            (-1) ** j * math.comb(order + 1, j) * (order - tap - j) ** (order - power)
            for j in range(order - tap + 1)
        )
        return float(Fraction(math.comb(order, power) * sum(terms), math.factorial(order)))

    return [tuple(coefficient(k, n) for n in range(order, -1, -1)) for k in range(order + 1)]


@cache
def _axis_function(target: Target, order: int) -> Function:
    """Return `taps(x, extent, mode)`: whether there are any, their positions, and their weights."""
    move, rounded, extend = map(target.bind, (_moved, floor, extended))
    count = order + 1

    source = Source(target, "t")
    if order == 1:
        weights = ["1.0 - t", "1.0 - (1.0 - t)"]
    else:
        polynomials = map(source.constant, _weights(order))
        weights = (
            [source.call(target.bind(horner), "t", x) for x in polynomials] if order else ["1.0"]
        )
    weigh = source.finish(tuple_of(weights))
    inner = Source(target, "first").finish(tuple_of(f"first + {k}" for k in range(count)))
    source = Source(target, "first, extent, mode")
    outer = source.finish(
        tuple_of([source.call(extend, f"first + {k}, extent, mode") for k in range(count)])
    )
    shift, before = 0.0 if order & 1 else 0.5, order // 2

    def taps(x: Scalar, extent: int, mode: int) -> Any:
        if not 0 <= x <= extent - 1:
            x = move(x, extent, mode)
        is_defined = abs(x) < FARTHEST
        x = (x if is_defined else 0.0) + shift
        knot = rounded(x)
        first = np.int64(knot) - before
        is_inner = (first >= 0) & (first + order < extent)
        return (
            is_defined,
            inner(first) if is_inner else outer(first, extent, min(mode, MIRROR)),
            weigh(x - knot),
        )

    return target.jit(taps)


def _summer(kit: Kit, spline: Interpolation, axis: int = 0) -> Function:
    """Return `add(total, base, offset, is_inside, chosen, axes, words)`, over this axis and later.

    `chosen` holds the weights of the earlier axes' taps.
    """
    target, count, rank = kit.target, spline.order + 1, spline.rank
    if axis == rank:
        source = Source(target, "total, base, offset, is_inside, chosen, axes, words")
        has_constant = spline.blends
        offset = "offset if is_inside else 0" if has_constant else "offset"
        value = source.call(kit.loader(spline.source), "base", offset)
        value = source.convert(value, spline.source, dtypes.FLOAT64)
        if has_constant:
            value = f"{value} if is_inside else {source.call(target.bind(from_bits), 'words[0]')}"
        multiply = binary_function(target, "multiply", dtypes.FLOAT64)
        for earlier in range(rank if spline.order else 0):
            value = source.call(multiply, value, f"chosen[{earlier + 1}]")
        return source.finish(f"total + ({value})" if spline.order else value)
    deeper, stride = _summer(kit, spline, axis + 1), 2 + 2 * axis

    def add(
        total: Scalar, base: Any, offset: int, is_inside: bool, chosen: Any, axes: Any, words: Any
    ) -> Scalar:
        _, taps, weights = axes[axis]
        for k in range(count):
            at, is_in = offset + taps[k] * words[stride], is_inside & (taps[k] >= 0)
            total = deeper(total, base, at, is_in, chosen + (weights[k],), axes, words)  # noqa: RUF005
        return total

    return target.jit(add)


def _coordinates(kit: Kit, spline: Interpolation, source: Source) -> list[str]:
    multiply = binary_function(kit.target, "multiply", dtypes.FLOAT64)

    def number(offset: str, dtype: DType = dtypes.FLOAT64) -> str:
        value = source.call(kit.loader(dtype), "operands[2]", offset)
        return source.convert(value, dtype, dtypes.FLOAT64)

    def index(axis: int) -> str:
        return source.call(np.float64, f"operands[{3 + axis}]")

    found = []
    for axis in range(spline.rank):
        if isinstance(spline.mapping, np.dtype):
            found.append(number(f"{axis} * words[{2 + 2 * spline.rank}]", spline.mapping))
        elif spline.mapping is None:
            first, scale, last = (number(str(8 * (3 * axis + k))) for k in range(3))
            found.append(f"{source.call(multiply, f'{index(axis)} + {first}', scale)} + {last}")
        else:
            *row, last = (
                number(str(8 * (axis * (spline.mapping + 1) + k)))
                for k in range(spline.mapping + 1)
            )
            terms = [source.call(multiply, index(k), entry) for k, entry in enumerate(row)]
            found.append(" + ".join([last, *terms]))
    return found


def _rounder(dtype: DType) -> Function:
    """Integers are rounded away from zero, and saturate."""
    if dtype.kind == "b":
        return lambda x: trunc(x)
    if dtype.kind not in "iu":
        return lambda x: x
    low, high = float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)
    high = high if dtype.itemsize < 8 else math.nextafter(high, 0)
    return lambda x: min(max(x + 0.5 if x > 0 else x - 0.5, low), high)


def build(kit: Kit, function: ItemFunction) -> Function:
    """The option is an `Interpolation`.

    Operands: the result, the coefficients, the mapping's numbers, and the result's indices. Words:
    the constant's bits, each axis's extent and stride, the padding, the coordinates' stride, and
    the mode.
    """
    spline, target, rank = function.option, kit.target, function.option.rank
    source, taps = Source(target, "operands, words"), _axis_function(target, spline.order)
    found = [
        source.call(
            taps, f"{x} + words[{1 + 2 * rank}]", f"words[{1 + 2 * axis}]", f"words[{3 + 2 * rank}]"
        )
        for axis, x in enumerate(_coordinates(kit, spline, source))
    ]
    locate = source.finish(f"{' & '.join(f'{x}[0]' for x in found)}, {tuple_of(found)}")
    source = Source(target, "x")
    value = source.call(target.bind(_rounder(function.dtype)), "x")
    finish = source.finish(source.convert(value, dtypes.FLOAT64, function.dtype))
    add, as_float, store = _summer(kit, spline), target.bind(from_bits), kit.storer(function.dtype)

    def interpolate(operands: Any, words: Any, work: Any, lane: int) -> None:
        is_defined, axes = locate(operands, words)
        value = (
            add(0.0, operands[1], 0, True, (1.0,), axes, words)
            if is_defined
            else as_float(words[0])
        )
        store(operands[0], 0, finish(value))

    return target.jit(interpolate)
