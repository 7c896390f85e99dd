"""Gaussian elimination with partial pivoting, and Cholesky's factorization. A lane updates rows."""

from typing import Any

import numpy as np

from ..._ir.items import ItemFunction
from ..._scalar.primitives import exp, log, sqrt
from ..target import Function
from .kit import Kit
from .matrices import Matrices

SAFE_FACTOR = 2.0**500  # No product of two numbers between this and its inverse leaves the range.


def _row_swapper(kit: Kit) -> Function:
    get, put, lanes = kit.get, kit.put, kit.lanes

    def by_selection(work: Any, k: int, best: int, n: int, columns: int, lane: int) -> None:
        for i in range(k + 1, n):
            for j in range(k, columns):
                upper, lower = get(work, k, j), get(work, i, j)
                put(work, k, j, lower if i == best else upper)
                put(work, i, j, upper if i == best else lower)

    def by_index(work: Any, k: int, best: int, n: int, columns: int, lane: int) -> None:
        for j in range(k + lane, columns, lanes):
            upper, lower = get(work, k, j), get(work, best, j)
            put(work, k, j, lower)
            put(work, best, j, upper)

    return kit.target.jit(by_selection if kit.in_registers else by_index)


def _row_subtracter(kit: Kit) -> Function:
    get, put = kit.get, kit.put

    def subtract(work: Any, i: int, factor: Any, k: int, start: int, stop: int) -> None:
        for j in range(start, stop):
            put(work, i, j, get(work, i, j) - factor * get(work, k, j))

    one_by_one = kit.target.jit(subtract)

    def in_fours(work: Any, i: int, factor: Any, k: int, start: int, stop: int) -> None:
        """No load may pass a store, so each of a warp's steps would wait for the last."""
        j = np.int32(start)
        while j + 4 <= stop:
            a = get(work, i, j) - factor * get(work, k, j)
            b = get(work, i, j + 1) - factor * get(work, k, j + 1)
            c = get(work, i, j + 2) - factor * get(work, k, j + 2)
            d = get(work, i, j + 3) - factor * get(work, k, j + 3)
            put(work, i, j, a)
            put(work, i, j + 1, b)
            put(work, i, j + 2, c)
            put(work, i, j + 3, d)
            j = np.int32(j + 4)
        one_by_one(work, i, factor, k, j, stop)

    return one_by_one if kit.lanes == 1 else kit.target.jit(in_fours)


def _eliminator(kit: Kit, tools: Matrices) -> Function:
    """Return `eliminate(work, n, columns, lane)`: whether it is singular, and the swaps' count."""
    get, sync, lanes = kit.get, kit.sync, kit.lanes
    swap_rows, subtract = _row_swapper(kit), _row_subtracter(kit)
    size, divide, greatest, least = tools.size, tools.divide, tools.greatest, tools.least_index

    def clear_column(state: Any, k: int, n: int, given: Any) -> tuple[bool, int]:
        (is_singular, swaps), (work, columns, lane) = state, given
        best, largest = np.int64(k), np.float64(-1)
        for i in range(k + lane, n, lanes):
            found = size(get(work, i, k))
            best, largest = (np.int64(i), found) if found > largest else (best, largest)
        best = least(best if largest == greatest(largest) else np.int64(n))
        sync()
        swap_rows(work, k, best, n, columns, lane)
        sync()
        pivot = get(work, k, k)
        for i in range(k + 1 + lane, n, lanes):
            # A true division, so that equal rows cancel exactly.
            factor = pivot if pivot == 0 else divide(get(work, i, k), pivot)
            subtract(work, i, factor, k, k + 1, columns)
        sync()
        return is_singular | (pivot == 0), swaps + (best != k)

    clear = tools.for_each_column(clear_column)
    return kit.target.jit(
        lambda work, n, columns, lane: clear((False, 0), n, (work, columns, lane))
    )


def build_solve(kit: Kit, function: ItemFunction) -> Function:
    tools, get, put, sync, lanes = Matrices(kit, function), kit.get, kit.put, kit.sync, kit.lanes
    extents, read, put_identity, divide = (
        tools.extents,
        tools.read,
        tools.put_identity,
        tools.divide,
    )
    eliminate, subtract = _eliminator(kit, tools), _row_subtracter(kit)
    store, report = tools.store, tools.report

    def read_right_side(operands: Any, words: Any, work: Any, n: int, r: int, lane: int) -> None:
        read(work, n, operands[3], (words[5], words[6]), (n, r), lane)

    def make_right_side(operands: Any, words: Any, work: Any, n: int, r: int, lane: int) -> None:
        put_identity(work, n, n, r, lane)

    def substitute(out: Any, step: int, n: int, given: Any) -> Any:
        (work, r, lane), k = given, n - 1 - step
        for j in range(lane, r, lanes):
            solved = divide(get(work, k, n + j), get(work, k, k))
            put(work, k, n + j, solved)
            store(out, k * r + j, solved)
        sync()
        for i in range(lane, k, lanes):
            subtract(work, i, get(work, i, k), k, n, n + r)
        sync()
        return out

    substitute_all = tools.for_each_column(substitute)
    augment = kit.target.jit(make_right_side if function.name == "inv" else read_right_side)

    def solve(operands: Any, words: Any, work: Any, lane: int) -> None:
        _, n, r = extents(words)
        read(work, 0, operands[2], (words[3], words[4]), (n, n), lane)
        augment(operands, words, work, n, r, lane)
        sync()
        report(operands[1], eliminate(work, n, n + r, lane)[0], lane)
        substitute_all(operands[0], n, (work, r, lane))

    return kit.target.jit(solve)


def build_determinant(kit: Kit, function: ItemFunction) -> Function:
    tools, get, sync, bind = Matrices(kit, function), kit.get, kit.sync, kit.target.bind
    extents, read, eliminate = tools.extents, tools.read, _eliminator(kit, tools)
    modulus, divide, size, one = tools.modulus, tools.divide, tools.size, tools.one
    store, store_real, report = tools.store, tools.store_real, tools.report
    logarithm, exponential, is_split = bind(log), bind(exp), function.name == "slogdet"
    source = 2 + is_split

    @kit.target.jit
    def split(value: Any) -> tuple[Any, float]:
        length = modulus(value)
        if length == np.inf:
            return (-one if value.real < 0 else one), length
        return (value if length == 0 else divide(value, one * length)), logarithm(length)

    @kit.target.jit
    def in_range(value: Any, exponent: float) -> tuple[Any, float]:
        if (size(value) > SAFE_FACTOR) | (size(value) < 1 / SAFE_FACTOR):
            sign, more = split(value)
            return sign, exponent + more
        return value, exponent

    def determinant(operands: Any, words: Any, work: Any, lane: int) -> None:
        _, n, _ = extents(words)
        read(work, 0, operands[source], (words[3], words[4]), (n, n), lane)
        sync()
        is_singular, swaps = eliminate(work, n, n, lane)
        product, exponent = -one if swaps & 1 else one, 0.0  # Times the exponential of that.
        for k in range(n):
            pivot, exponent = in_range(get(work, k, k), exponent)
            product, exponent = in_range(product * pivot, exponent)
        if is_singular:
            product, exponent = one - one, 0.0
        if is_split or exponent != 0:
            product, more = split(product)
            exponent += more
        report(operands[source - 1], False, lane)
        if lane == 0:
            if is_split:
                store_real(operands[1], 0, exponent)
            elif exponent != 0:
                product *= exponential(exponent)
            store(operands[0], 0, product)

    return kit.target.jit(determinant)


def build_cholesky(kit: Kit, function: ItemFunction) -> Function:
    tools, get, put, sync, lanes = Matrices(kit, function), kit.get, kit.put, kit.sync, kit.lanes
    extents, read, store, report = tools.extents, tools.read, tools.store, tools.report
    conj = tools.conj
    zero, one, root, subtract = tools.zero, tools.one, kit.target.bind(sqrt), _row_subtracter(kit)

    def find_column(is_indefinite: bool, k: int, n: int, given: Any) -> bool:
        out, work, lane = given
        sync()
        square = get(work, k, k).real
        diagonal = root(square)
        inverse = 1 / diagonal
        for i in range(k + 1 + lane, n, lanes):  # The factor's column is kept as a row too.
            put(work, i, k, get(work, i, k) * inverse)
            put(work, k, i, conj(get(work, i, k)))
        sync()
        for i in range(k + 1 + lane, n, lanes):
            subtract(work, i, get(work, i, k), k, k + 1, i + 1)
        for j in range(lane, n, lanes):
            store(out, k * n + j, get(work, k, j) if j < k else one * diagonal if j == k else zero)
        return is_indefinite | (square <= 0)  # As in NumPy, a NaN goes into the result.

    find_all = tools.for_each_column(find_column)

    def cholesky(operands: Any, words: Any, work: Any, lane: int) -> None:
        _, n, _ = extents(words)
        read(work, 0, operands[2], (words[3], words[4]), (n, n), lane)
        report(operands[1], find_all(False, n, (operands[0], work, lane)), lane)

    return kit.target.jit(cholesky)
