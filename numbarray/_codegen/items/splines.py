"""Evaluating a B-spline of any rank at one point. It rounds as SciPy does up to order 1."""

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.items import Interpolation, ItemFunction
from ..._ir.windows import CONSTANT, CUT, MIRROR, NEAREST, REFLECT, WRAP
from ..._scalar.generic import horner
from ..._scalar.primitives import Scalar, floor, from_bits, multiply_add, trunc
from ..source import Source, binary_function, tuple_of
from ..target import Function, Target
from ..windows.borders import extended
from .kit import Kit

FARTHEST = 2.0**52  # Beyond it, a coordinate has no fraction, and might not fit an integer.
MOST_UNROLLED_TAPS = 64
# The words after the first, which is the bits of the constant. The padding is a float's bits too.
PADDING, COORDINATE_STRIDE, MODE, FIRST_AXIS = range(1, 5)
_SUM_PARAMETERS = "total, base, offset, is_inside, chosen, axes, words"


def _moved(x: Scalar, last: Scalar, mode: int) -> Scalar:
    """Where a coordinate beyond the ends is sampled. NaN stands for the constant."""
    if mode == CUT:
        return math.nan
    if (mode == NEAREST) | (mode == CONSTANT):
        return min(max(x, -FARTHEST / 2), FARTHEST / 2) if x == x else x
    if last == 0:
        return 0.0
    # The period is one longer where the ends are the edges of the outer elements.
    gap, is_mirrored = (
        1.0 if (mode == WRAP) | (mode == REFLECT) else 0.0,
        (mode == REFLECT) | (mode == MIRROR),
    )
    period = 2 * (last + gap) if is_mirrored else last + gap
    size = x if x >= 0 else -x if is_mirrored else -gap - x
    whole = period * trunc(size / period) if size >= period else 0.0
    if not is_mirrored:
        return x - whole if x >= 0 else x + (whole + period)
    size -= whole
    if x >= 0:
        return period - size - gap if size >= last + 1 else size
    return period - size if size > last + gap else size - gap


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
def _axis_function(target: Target, order: int, index: Any) -> Function:
    """Return `taps(x, extent, last, mode)`, where `last` is the last position, as a float.

    It gives whether there are any taps, whether all lie in the array, the first's position, and
    their weights.
    """
    move, rounded, source = target.bind(_moved), target.bind(floor), Source(target, "t")
    weights = (
        [["1.0"], ["1.0 - t", "1.0 - (1.0 - t)"]][order]
        if order < 2
        else [source.call(target.bind(horner), "t", source.constant(x)) for x in _weights(order)]
    )
    weigh, shift, before = source.finish(tuple_of(weights)), 0.0 if order & 1 else 0.5, order // 2

    def taps(x: Scalar, extent: int, last: Scalar, mode: int) -> Any:
        is_defined = True
        if not (x >= 0) & (x <= last):
            x = move(x, last, mode)
            is_defined = abs(x) < FARTHEST
            # Farther out, every tap is the same element or the constant.
            far = order + 2.0
            x = (
                min(max(x, x - rounded(x) - far), x - rounded(x) + last + far)
                if is_defined
                else 0.0
            )
        knot = rounded(x + shift) if shift else rounded(x)
        first = index(index(knot) - before)
        is_inner = (first >= 0) & (first < index(extent - order))
        return is_defined, is_inner, first, weigh(x + shift - knot if shift else x - knot)

    return target.jit(taps)


def _tap(kit: Kit, spline: Interpolation, may_be_constant: bool) -> Function:
    target, source = kit.target, Source(kit.target, _SUM_PARAMETERS)
    value = source.call(kit.loader(spline.source), "base", "offset if is_inside else 0")
    value = source.convert(value, spline.source, dtypes.FLOAT64)
    if may_be_constant:
        value = f"{value} if is_inside else {source.call(target.bind(from_bits), 'words[0]')}"
    if spline.order != 1:
        return source.finish(value)
    multiply = binary_function(target, "multiply", dtypes.FLOAT64)
    for axis in range(spline.rank):
        value = source.call(multiply, value, f"chosen[{axis + 1}]")
    return source.finish(f"total + {value}")


def _summer(kit: Kit, spline: Interpolation, is_inner: bool, axis: int = 0) -> Function:
    """Return a function that sums over the taps of this axis and the later ones.

    Order 1 goes on from `total`, and multiplies each value by the weights `chosen` for the earlier
    axes in turn, so that ties round to the same integers as in SciPy.
    """
    if axis == spline.rank:
        return _tap(kit, spline, spline.blends and not is_inner)
    target, index, count = kit.target, spline.index, spline.order + 1
    deeper, fused = _summer(kit, spline, is_inner, axis + 1), target.bind(multiply_add)
    extent, stride, extend = FIRST_AXIS + 3 * axis, FIRST_AXIS + 3 * axis + 1, target.bind(extended)

    @target.jit
    def term(
        total: Scalar,
        base: Any,
        offset: int,
        is_inside: bool,
        chosen: Any,
        axes: Any,
        words: Any,
        k: int,
    ) -> Scalar:
        at, weight = index(axes[axis][2] + k), axes[axis][3][k]
        if not is_inner:
            at = extend(at, index(words[extent]), index(min(index(words[MODE]), MIRROR)))
            is_inside &= at >= 0
        offset = index(offset + at * index(words[stride]))
        value = deeper(
            total if count == 2 else 0.0, base, offset, is_inside, (*chosen, weight), axes, words
        )
        return fused(value, weight, total) if count > 2 else value

    if is_inner:
        source = Source(target, _SUM_PARAMETERS)
        for k in range(count):
            source.assign("total", source.call(term, _SUM_PARAMETERS, str(k)))
        return source.finish("total")

    def add(
        total: Scalar, base: Any, offset: int, is_inside: bool, chosen: Any, axes: Any, words: Any
    ) -> Scalar:
        k = index(0)
        while k < count:
            total = term(total, base, offset, is_inside, chosen, axes, words, k)
            k = index(k + 1)
        return total

    return target.jit(add)


def _coordinates(kit: Kit, spline: Interpolation, source: Source) -> list[str]:
    multiply = binary_function(kit.target, "multiply", dtypes.FLOAT64)

    def number(offset: str, dtype: DType = dtypes.FLOAT64) -> str:
        value = source.call(kit.loader(dtype), "operands[2]", offset)
        return source.convert(value, dtype, dtypes.FLOAT64)

    def index(axis: int) -> str:
        return source.call(np.float64, source.call(spline.index, f"operands[{3 + axis}]"))

    found = []
    for axis in range(spline.rank):
        if isinstance(spline.mapping, np.dtype):
            found.append(number(f"{axis} * words[{COORDINATE_STRIDE}]", spline.mapping))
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

    Operands: the result, the coefficients, the mapping's numbers, and the result's indices. Each
    axis has three words: its extent, its stride, and the bits of its last position.
    """
    spline, target, index = function.option, kit.target, function.option.index
    source, as_float = Source(target, "operands, words"), target.bind(from_bits)
    taps, found = _axis_function(target, spline.order, index), []
    for axis, x in enumerate(_coordinates(kit, spline, source)):
        at = FIRST_AXIS + 3 * axis
        padding, last = (source.call(as_float, f"words[{i}]") for i in (PADDING, at + 2))
        found.append(
            source.call(
                taps,
                f"{x} + {padding}",
                source.call(index, f"words[{at}]"),
                last,
                source.call(index, f"words[{MODE}]"),
            )
        )
    flags = [" & ".join(f"{x}[{i}]" for x in found) for i in range(2)]
    locate = source.finish(tuple_of([*flags, tuple_of(found)]))
    source = Source(target, "x")
    value = source.call(target.bind(_rounder(function.dtype)), "x")
    finish = source.finish(source.convert(value, dtypes.FLOAT64, function.dtype))
    store, at_edge = kit.storer(function.dtype), _summer(kit, spline, False)
    is_few = (spline.order + 1) ** spline.rank <= MOST_UNROLLED_TAPS
    within = _summer(kit, spline, True) if is_few else at_edge

    def interpolate(operands: Any, words: Any, work: Any, lane: int) -> None:
        is_defined, is_inner, axes = locate(operands, words)
        value, is_inside = as_float(words[0]), np.bool_(True)
        if is_defined & is_inner:
            value = within(0.0, operands[1], index(0), is_inside, (1.0,), axes, words)
        elif is_defined:
            value = at_edge(0.0, operands[1], index(0), is_inside, (1.0,), axes, words)
        store(operands[0], 0, finish(value))

    return target.jit(interpolate)
