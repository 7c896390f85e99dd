"""The leaves of the recursive LU, Cholesky and triangular solves. They work in place.

Each is built on one step, which subtracts a combination of dense vectors from another. The lanes
share a vector's elements, and a CPU vectorizes over them. They compute in the matrix's own dtype.
"""

from typing import Any

import numpy as np

from ..._ir import dtypes
from ..._ir.items import ItemFunction
from ..._scalar.primitives import multiply_add, sqrt
from ..target import Function
from .kit import Kit
from .matrices import Matrices

GROUP = 4  # Vectors that are subtracted in one pass.


def _combination_subtracter(kit: Kit, function: ItemFunction, of_factor: Function) -> Function:
    """Return `subtract(y, length, vectors, apart, factors, step, count, lane)`.

    `apart` and `step` are the bytes between vectors and between factors.
    """
    load, store, lanes = kit.reloader(function.dtype), kit.storer(function.dtype), kit.lanes
    size, add_product = function.dtype.itemsize, kit.target.bind(multiply_add)
    if function.dtype.kind == "c":
        add_product = kit.target.jit(lambda a, b, total: a * b + total)
    negated = kit.target.jit(lambda factors, offset: -of_factor(load(factors, offset)))

    def subtract(
        y: Any,
        length: int,
        vectors: Any,
        apart: int,
        factors: Any,
        step: int,
        count: int,
        lane: int,
    ) -> None:
        grouped = count & -GROUP
        for p in range(0, grouped, GROUP):
            a, b = negated(factors, p * step), negated(factors, (p + 1) * step)
            c, d = negated(factors, (p + 2) * step), negated(factors, (p + 3) * step)
            first = vectors + p * apart
            second, third, fourth = first + apart, first + 2 * apart, first + 3 * apart
            for i in range(lane, length, lanes):
                at = i * size
                total = add_product(a, load(first, at), load(y, at))
                total = add_product(c, load(third, at), add_product(b, load(second, at), total))
                store(y, at, add_product(d, load(fourth, at), total))
        for p in range(grouped, count):
            a, first = negated(factors, p * step), vectors + p * apart
            for i in range(lane, length, lanes):
                store(y, i * size, add_product(a, load(first, i * size), load(y, i * size)))

    return kit.target.jit(subtract)


def _divider(kit: Kit, function: ItemFunction, divide: Function) -> Function:
    """Return `divide_all(y, length, divisor, lane)`. No reciprocal is taken, which may overflow."""
    load, store, lanes = kit.reloader(function.dtype), kit.storer(function.dtype), kit.lanes
    size = function.dtype.itemsize

    def divide_all(y: Any, length: int, divisor: Any, lane: int) -> None:
        for i in range(lane, length, lanes):
            store(y, i * size, divide(load(y, i * size), divisor))

    return kit.target.jit(divide_all)


def _swapper(kit: Kit, function: ItemFunction) -> Function:
    """Return `swap(first, second, step, length, lane)`, for two vectors."""
    load, store, lanes = kit.reloader(function.dtype), kit.storer(function.dtype), kit.lanes

    def swap(first: Any, second: Any, step: int, length: int, lane: int) -> None:
        for i in range(lane, length, lanes):
            upper, lower = load(first, i * step), load(second, i * step)
            store(first, i * step, lower)
            store(second, i * step, upper)

    return kit.target.jit(swap)


def build_substitution(kit: Kit, function: ItemFunction) -> Function:
    """Solve a lower triangle for some columns of a matrix with dense rows.

    Operands: those columns, the triangle, and the number of the first column.
    """
    subtract = _combination_subtracter(kit, function, kit.target.jit(lambda x: x))
    divide_all = _divider(kit, function, Matrices(kit, function).divide)
    load = kit.loader(function.dtype)

    def substitute(operands: Any, words: Any, work: Any, lane: int) -> None:
        x, triangle, first_column = operands[0], operands[1], operands[2]
        n, pitch, down, across, has_unit_diagonal = words[0], words[1], words[2], words[3], words[4]
        width = min(words[5], words[6] - first_column)
        for i in range(n):
            subtract(x + i * pitch, width, x, pitch, triangle + i * down, across, i, lane)
            if not has_unit_diagonal:
                divide_all(x + i * pitch, width, load(triangle, i * (down + across)), lane)

    return kit.target.jit(substitute)


def build_cholesky(kit: Kit, function: ItemFunction) -> Function:
    """Factorize an upper triangle with dense rows. A diagonal that is not positive is a failure."""
    tools, sync, size = Matrices(kit, function), kit.sync, function.dtype.itemsize
    subtract = _combination_subtracter(kit, function, tools.conj)
    real = function._replace(dtype=dtypes.component(function.dtype))
    divide_parts, parts = (
        _divider(kit, real, Matrices(kit, real).divide),
        size // real.dtype.itemsize,
    )
    load, store = kit.reloader(function.dtype), kit.storer(function.dtype)
    root, element = kit.target.bind(sqrt), function.dtype.type

    def cholesky(operands: Any, words: Any, work: Any, lane: int) -> None:
        n, pitch = words[0], words[1]
        for j in range(n):
            column = operands[0] + j * size
            row = column + j * pitch
            subtract(row, n - j, column, pitch, column, pitch, j, lane)
            sync()
            diagonal = root(load(row, 0).real)
            divide_parts(row + size, (n - j - 1) * parts, diagonal, lane)
            sync()
            if lane == 0:
                store(row, 0, element(diagonal))

    return kit.target.jit(cholesky)


def _pivot_finder(kit: Kit, function: ItemFunction) -> Function:
    """Return `find(column, start, stop, lane)`, the row of the first element of greatest size."""
    tools, load, lanes = Matrices(kit, function), kit.reloader(function.dtype), kit.lanes
    magnitude, greatest, least = tools.size, tools.greatest, tools.least_index
    size = function.dtype.itemsize

    def find(column: Any, start: int, stop: int, lane: int) -> int:
        best, largest = np.int64(start), np.float64(-1)
        for i in range(start + lane, stop, lanes):
            found = np.float64(magnitude(load(column, i * size)))
            if found > largest:
                best, largest = np.int64(i), found
        return least(best if largest == greatest(largest) else np.int64(stop))

    return kit.target.jit(find)


def build_lu(kit: Kit, function: ItemFunction) -> Function:
    """Factorize a panel with dense columns, each of which takes all its updates in its own turn.

    Operands: the panel and its int32 pivots, which count from the row in the last word.
    """
    subtract = _combination_subtracter(kit, function, kit.target.jit(lambda x: x))
    divide_all = _divider(kit, function, Matrices(kit, function).divide)
    find_pivot, swap, sync = _pivot_finder(kit, function), _swapper(kit, function), kit.sync
    load, store = kit.reloader(function.dtype), kit.storer(function.dtype)
    store_pivot, size = kit.storer(dtypes.INT32), function.dtype.itemsize

    @kit.target.jit
    def solve_group(column: Any, panel: Any, pitch: int, first: int, stop: int) -> None:
        for i in range(first + 1, stop):
            total = load(column, i * size)
            for p in range(first, i):
                total -= load(panel, p * pitch + i * size) * load(column, p * size)
            store(column, i * size, total)

    def lu(operands: Any, words: Any, work: Any, lane: int) -> None:
        panel, m, n, pitch = operands[0], words[0], words[1], words[2]
        for j in range(n):
            column = panel + j * pitch
            for first in range(0, j, GROUP):
                stop = min(first + GROUP, j)
                if lane == 0:
                    solve_group(column, panel, pitch, first, stop)
                sync()
                below, factors = panel + (first * pitch + stop * size), column + first * size
                rest = column + stop * size
                subtract(rest, m - stop, below, pitch, factors, size, stop - first, lane)
                sync()
            best = find_pivot(column, j, m, lane)
            sync()
            swap(panel + j * size, panel + best * size, pitch, n, lane)
            sync()
            pivot = load(column, j * size)
            if pivot != 0:
                divide_all(column + (j + 1) * size, m - j - 1, pivot, lane)
            if lane == 0:
                store_pivot(operands[1], j * 4, np.int32(best + words[3]))
            sync()

    return kit.target.jit(lu)


def _pivot_reader(kit: Kit) -> Function:
    """Return `read(pivots, words, turn)`: the two rows to swap, which are always in range.

    The first five words: the rows, the swaps, the row of the first, whether they are undone in
    reverse, and the pivots' stride.
    """
    load = kit.loader(dtypes.INT32)

    def read(pivots: Any, words: Any, turn: int) -> tuple[Any, Any]:
        k = words[1] - 1 - turn if words[3] else turn
        return words[2] + k, min(max(np.int64(load(pivots, k * words[4])), 0), words[0] - 1)

    return kit.target.jit(read)


def build_row_swaps(kit: Kit, function: ItemFunction) -> Function:
    """Operands: some columns of a dense matrix, the pivots, and the number of the first column."""
    read, swap, size = _pivot_reader(kit), _swapper(kit, function), function.dtype.itemsize

    def swap_rows(operands: Any, words: Any, work: Any, lane: int) -> None:
        x, width, pitch = operands[0], min(words[5], words[6] - operands[2]), words[6] * size
        for turn in range(words[1]):
            row, other = read(operands[1], words, turn)
            if row != other:
                swap(x + row * pitch, x + other * pitch, size, width, lane)

    return kit.target.jit(swap_rows)


def build_row_destination(kit: Kit, function: ItemFunction) -> Function:
    """Follow one row through all the swaps. Operands: where it ends, the pivots, and the row."""
    read, store = _pivot_reader(kit), kit.storer(dtypes.INT64)

    def follow(operands: Any, words: Any, work: Any, lane: int) -> None:
        place = np.int64(operands[2])
        for turn in range(words[1]):
            row, other = read(operands[1], words, turn)
            place = other if place == row else row if place == other else place
        store(operands[0], 0, place)

    return kit.target.jit(follow)


BUILDERS: dict[str, Any] = {
    "substitution": build_substitution,
    "cholesky_in_place": build_cholesky,
    "lu_in_place": build_lu,
    "row_swaps": build_row_swaps,
    "row_destination": build_row_destination,
}
