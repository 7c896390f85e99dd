"""The loops over a window's taps. They add in SciPy's order, and so round as it does.

They are `while` loops, since a GPU spends several instructions a turn on one over a `range`.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._ir import dtypes
from ..._ir.windows import WindowFunction
from ..source import Source, binary_function
from ..target import Function, Target
from .networks import selection

NEGLIGIBLE = sys.float_info.epsilon  # SciPy leaves out the taps whose weights are no larger.


class Packs(NamedTuple):
    """How a kernel computes on several results at once. A *place* says where their windows lie."""

    read: Function  # (place, offset) -> pack
    plane: Function  # (place, taps, number) -> the offset of one of the window's planes
    spread: Function  # (value) -> pack
    # Gives an operation of the scalar table on packs, by name. Here "less" gives 0 or 1.
    operation: Callable[[str], Function]
    counter: Any = np.int64  # The type that counts taps.


def scalar_operation(target: Target, function: WindowFunction, name: str) -> Function:
    if name != "less":
        return binary_function(target, name, function.staged)
    typed = function.staged.type
    return target.jit(lambda a, b: typed(1 if a < b else 0))


def regular_planes(target: Target) -> Function:
    return target.jit(lambda place, taps, number: number * taps[3])


def _over_taps(target: Target, function: WindowFunction, packs: Packs, step: Function) -> Function:
    """Return `fold(state, place, table, taps, given)`, which calls `step` for each tap in use."""
    read, plane, kind = packs.read, packs.plane, function.table
    entry_dtype = dtypes.BOOL if kind == "mask" else function.staged
    load, itemsize = target.loader(entry_dtype), entry_dtype.itemsize
    entry_of = load if kind else target.jit(lambda table, offset: True)
    tests: dict[str | None, Function] = {
        "sparse weights": lambda entry: abs(entry) > NEGLIGIBLE,
        "heights": lambda entry: entry == entry,
        "mask": lambda entry: entry,
    }
    count = packs.counter
    is_used = target.jit(tests.get(kind, lambda entry: True))

    def fold(state: Any, place: Any, table: Any, taps: Any, given: Any) -> Any:
        at, i = 0, count(0)
        while i < taps[0]:
            row, j = plane(place, taps, i), count(0)
            while j < taps[1]:
                offset, k = row, count(0)
                while k < taps[2]:
                    entry = entry_of(table, at)
                    if is_used(entry):
                        state = step(state, read(place, offset), entry, given)
                    at, offset, k = at + itemsize, offset + taps[5], count(k + 1)
                row, j = row + taps[4], count(j + 1)
            i = count(i + 1)
        return state

    return target.jit(fold)


def _plain(target: Target, function: WindowFunction, packs: Packs) -> Function:
    dtype, spread = function.staged, packs.spread
    is_extreme = function.fold in ("minimum", "maximum")
    combine, start = packs.operation(function.fold if is_extreme else "add"), dtype.type(0)
    if is_extreme:
        ends = (
            (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
        start = dtype.type(ends[function.fold == "minimum"])
    if function.table in (None, "mask"):
        step = target.jit(lambda state, value, entry, _: combine(state, value))
    else:
        apply = packs.operation("add" if is_extreme else "multiply")
        step = target.jit(
            lambda state, value, entry, _: combine(state, apply(value, spread(entry)))
        )
    fold = _over_taps(target, function, packs, step)
    return target.jit(lambda place, table, taps, _: fold(spread(start), place, table, taps, 0))


def symmetry(target: Target, function: WindowFunction) -> Function:
    """Return `find(table, taps)`: 1 for a symmetric line, -1 for an antisymmetric one, or 0."""
    if function.fold != "line":
        return target.jit(lambda table, taps: 0)
    load = target.loader(dtypes.FLOAT64)

    def find(table: Any, taps: Any) -> int:
        first, last = 0, 8 * (taps[2] - 1)
        is_even = is_odd = taps[2] & 1 == 1
        while first < last:
            a, b = load(table, first), load(table, last)
            is_even, is_odd = is_even & (a == b), is_odd & (a == -b)
            first, last = first + 8, last - 8
        return 1 if is_even else -1 if is_odd else 0

    return target.jit(find)


def _line(target: Target, function: WindowFunction, packs: Packs) -> Function:
    read, spread, load = packs.read, packs.spread, target.loader(dtypes.FLOAT64)
    add, subtract, multiply = map(packs.operation, ("add", "subtract", "multiply"))

    count = packs.counter

    def line(place: Any, table: Any, taps: Any, sign: int) -> Any:
        last, step = count(taps[2] - 1), taps[5]
        first, k, near, far = count(last >> 1 if sign else last), count(0), 0, last * step
        total = multiply(read(place, first * step), spread(load(table, 8 * first)))
        while k < first and sign > 0:
            pair = add(read(place, near), read(place, far))
            total = add(total, multiply(pair, spread(load(table, 8 * k))))
            k, near, far = count(k + 1), near + step, far - step
        while k < first:
            value = read(place, near)
            value = subtract(value, read(place, far)) if sign else value
            total = add(total, multiply(value, spread(load(table, 8 * k))))
            k, near, far = count(k + 1), near + step, far - step
        return total

    return target.jit(line)


def _by_bisection(target: Target, function: WindowFunction, packs: Packs) -> Function:
    """The key of a rank is the largest that has at most so many below it. It is found by bits."""
    add, multiply, less = map(packs.operation, ("add", "multiply", "less"))
    step = target.jit(lambda count, value, entry, trial: add(count, less(value, trial)))
    count_below, spread = _over_taps(target, function, packs, step), packs.spread
    keys = function.staged if function.carrier.kind == "f" else function.carrier
    typed, bits = function.staged.type, 8 * keys.itemsize
    lowest = typed(np.iinfo(keys).min)

    def select(place: Any, table: Any, taps: Any, _: int) -> Any:
        found, limit = spread(lowest), spread(typed(taps[6] + 1))
        for bit in range(bits):
            size = spread(typed(np.int64(1) << (bits - 1 - bit)))
            below = count_below(spread(typed(0)), place, table, taps, add(found, size))
            found = add(found, multiply(size, less(below, limit)))
        return found

    return target.jit(select)


def _by_network(target: Target, function: WindowFunction, packs: Packs) -> Function:
    assert function.network
    (rank, positions), source = function.network, Source(target, "place, table, taps, _")
    smaller, larger = packs.operation("minimum"), packs.operation("maximum")
    wires: dict[int, str] = {}

    def value(wire: int) -> str:
        """A tap is read only when it is first compared, so that fewer are held at once."""
        offset = "{} * taps[3] + {} * taps[4] + {} * taps[5]".format(*positions[wire])
        return wires.get(wire) or source.call(packs.read, "place", offset)

    comparisons, result = selection(len(positions), rank)
    for low, high, needs_low, needs_high in comparisons:
        a, b = value(low), value(high)
        if needs_low:
            wires[low] = source.call(smaller, a, b)
        if needs_high:
            wires[high] = source.call(larger, a, b)
    return source.finish(value(result))


def folder(target: Target, function: WindowFunction, packs: Packs) -> Function:
    """Return `fold(place, table, taps, sign)`, where `sign` is what `symmetry` has found."""
    if function.fold == "rank":
        return (_by_network if function.network else _by_bisection)(target, function, packs)
    return (_line if function.fold == "line" else _plain)(target, function, packs)
