"""Eigenvalues and singular values by Jacobi's rotations.

They are as accurate as LAPACK's on any matrix, which closed forms for 3 by 3 are not.
"""

from typing import Any

import numpy as np

from ..._ir.items import ItemFunction
from ..._scalar.primitives import copysign, fabs, sqrt
from ..target import Function
from .householder import factorizer
from .kit import Kit
from .matrices import Matrices

MOST_SWEEPS = 60  # The error is squared by each of the last few, so about ten are enough.
ROUNDING_SQUARED = 2.0**-106
NEGLIGIBLE_SQUARED = 2.0**-240  # Beside a largest element of 1.


class _Rotations:
    def __init__(self, kit: Kit, tools: Matrices) -> None:
        get, put, lanes, jit, bind = kit.get, kit.put, kit.lanes, kit.target.jit, kit.target.bind
        conj, size, square, larger = tools.conj, tools.size, tools.square, tools.larger
        root, with_sign = bind(sqrt), bind(copysign)
        greatest, unit_scale = tools.greatest, tools.unit_scale

        def normalize(work: Any, m: int, n: int, lane: int) -> tuple[float, float]:
            """Return the largest size, and the inverse scale. Only finite numbers are left."""
            largest = np.float64(0)
            for i in range(lane, m, lanes):
                for j in range(n):
                    largest = larger(largest, size(get(work, i, j)))
            largest = greatest(largest)
            scale, is_finite = unit_scale(largest), largest < np.inf
            for i in range(lane, m, lanes):
                for j in range(n):
                    put(work, i, j, get(work, i, j) * scale if is_finite else 0.0)
            return largest, 1 / scale if is_finite else np.nan

        def find(first: float, second: float, between: Any) -> tuple[float, Any, float]:
            """The cosine and sine that make a 2 by 2 matrix diagonal, and the diagonal's change."""
            gap, squared = second - first, square(between)
            ratio = 2 / (gap + with_sign(root(gap * gap + 4 * squared), gap))
            cosine = 1 / root(1 + ratio * ratio * squared)
            return cosine, between * (cosine * ratio), ratio * squared

        def turn(work: Any, i: int, p: int, q: int, cosine: float, sine: Any) -> None:
            left, right = get(work, i, p), get(work, i, q)
            put(work, i, p, left * cosine - right * conj(sine))
            put(work, i, q, left * sine + right * cosine)

        def swap(work: Any, rows: int, p: int, q: int, is_wanted: bool, lane: int) -> None:
            for i in range(lane, rows, lanes):
                left, right = get(work, i, p), get(work, i, q)
                put(work, i, p, right if is_wanted else left)
                put(work, i, q, left if is_wanted else right)

        self.normalize, self.find = jit(normalize), jit(find)
        self.turn, self.swap = jit(turn), jit(swap)


def build_eigh(kit: Kit, function: ItemFunction) -> Function:
    """Two-sided. The vectors are in the columns after the matrix."""
    tools, get, put, sync, lanes = Matrices(kit, function), kit.get, kit.put, kit.sync, kit.lanes
    extents, read, put_identity, report = (
        tools.extents,
        tools.read,
        tools.put_identity,
        tools.report,
    )
    conj, square, store, store_real = tools.conj, tools.square, tools.store, tools.store_real
    rotations, absolute = _Rotations(kit, tools), kit.target.bind(fabs)
    normalize, find, turn = rotations.normalize, rotations.find, rotations.turn
    has_vectors = function.name == "eigh"
    source = 2 + has_vectors

    @kit.target.jit
    def sweep(work: Any, n: int, lane: int) -> bool:
        has_turned = False
        for p in range(n - 1):
            for q in range(p + 1, n):
                first, second, between = get(work, p, p).real, get(work, q, q).real, get(work, p, q)
                if (
                    square(between)
                    > ROUNDING_SQUARED * absolute(first * second) + NEGLIGIBLE_SQUARED
                ):
                    cosine, sine, change = find(first, second, between)
                    sync()
                    for i in range(lane, n, lanes):
                        if i == p:
                            put(work, p, p, first - change)
                            put(work, q, q, second + change)
                            put(work, p, q, 0.0)
                            put(work, q, p, 0.0)
                        elif i != q:
                            turn(work, i, p, q, cosine, sine)
                            put(work, p, i, conj(get(work, i, p)))
                            put(work, q, i, conj(get(work, i, q)))
                        if has_vectors:
                            turn(work, i, n + p, n + q, cosine, sine)
                    sync()
                    has_turned = True
        return has_turned

    def eigh(operands: Any, words: Any, work: Any, lane: int) -> None:
        _, n, _ = extents(words)
        read(work, 0, operands[source], (words[3], words[4]), (n, n), lane)
        sync()
        for i in range(lane, n, lanes):
            put(work, i, i, get(work, i, i).real)
            for j in range(i + 1, n):
                put(work, i, j, conj(get(work, j, i)))
        sync()
        largest, inverse = normalize(work, n, n, lane)
        if has_vectors:
            put_identity(work, n, n, n, lane)
        sync()
        sweeps = 0
        while sweeps < MOST_SWEEPS and sweep(work, n, lane):
            sweeps += 1
        for j in range(lane, n, lanes):
            value, rank = get(work, j, j).real, 0
            for i in range(n):
                other = get(work, i, i).real
                rank += (other < value) | ((other == value) & (i < j))
            store_real(operands[0], rank, value * inverse)
            if has_vectors:
                for i in range(n):
                    store(operands[1], i * n + rank, get(work, i, n + j) * (inverse / inverse))
        # LAPACK has closed forms up to 2 by 2, which pass a NaN on.
        report(operands[source - 1], (largest != largest) & (n > 2), lane)

    return kit.target.jit(eigh)


def build_svd(kit: Kit, function: ItemFunction) -> Function:
    """One-sided, for at least as many rows as columns. V follows the matrix, and then U.

    U is the Q of the rotated columns, which completes it if some of those are zero.
    """
    tools, get, sync, lanes = Matrices(kit, function), kit.get, kit.sync, kit.lanes
    extents, read, put_identity, report = (
        tools.extents,
        tools.read,
        tools.put_identity,
        tools.report,
    )
    conj, square, store, store_real = tools.conj, tools.square, tools.store, tools.store_real
    total, real_total, factorize = tools.total, tools.real_total, factorizer(kit, tools)
    rotations, root, zero, jit = (
        _Rotations(kit, tools),
        kit.target.bind(sqrt),
        tools.zero,
        kit.target.jit,
    )
    normalize, find, turn, swap = (
        rotations.normalize,
        rotations.find,
        rotations.turn,
        rotations.swap,
    )
    has_vectors = function.name == "svd"
    values, source = (1, 4) if has_vectors else (0, 2)
    last_output = source - 2

    @jit
    def squared_length(work: Any, m: int, j: int, lane: int) -> float:
        found = np.float64(0)
        for i in range(lane, m, lanes):
            found += square(get(work, i, j))
        return real_total(found)

    @jit
    def sweep(work: Any, m: int, n: int, lane: int) -> bool:
        """It puts longer columns first, so they are in order once a sweep changes nothing."""
        has_changed = False
        for p in range(n - 1):
            for q in range(p + 1, n):
                first, second = squared_length(work, m, p, lane), squared_length(work, m, q, lane)
                between = zero
                for i in range(lane, m, lanes):
                    between += conj(get(work, i, p)) * get(work, i, q)
                between = total(between)
                is_large = square(between) > ROUNDING_SQUARED * (m + 4) * first * second
                if is_large & (min(first, second) > NEGLIGIBLE_SQUARED):
                    cosine, sine, _ = find(first, second, between)
                    for i in range(lane, m, lanes):
                        turn(work, i, p, q, cosine, sine)
                        if has_vectors and i < n:
                            turn(work, i, n + p, n + q, cosine, sine)
                    has_changed = True
                swap(work, m, p, q, first < second, lane)
                if has_vectors:
                    swap(work, n, n + p, n + q, first < second, lane)
                has_changed |= first < second
        return has_changed

    @jit
    def store_vectors(operands: Any, work: Any, shape: Any, factor: float, lane: int) -> None:
        m, n, q = shape
        factorize(work, m, n, 2 * n, q, lane)
        sync()
        for j in range(lane, q, lanes):
            signed = -factor if j < n and get(work, j, j).real < 0 else factor
            for i in range(m):
                store(operands[0], i * q + j, get(work, i, 2 * n + j) * signed)
        for i in range(n):
            for j in range(lane, n, lanes):
                store(operands[last_output], i * n + j, conj(get(work, j, n + i)) * factor)

    def svd(operands: Any, words: Any, work: Any, lane: int) -> None:
        m, n, q = extents(words)
        read(work, 0, operands[source], (words[3], words[4]), (m, n), lane)
        sync()
        largest, inverse = normalize(work, m, n, lane)
        if has_vectors:
            put_identity(work, n, n, n, lane)
        sweeps = 0
        while sweeps < MOST_SWEEPS and sweep(work, m, n, lane):
            sweeps += 1
        for j in range(n):
            length = root(squared_length(work, m, j, lane))
            if lane == 0:
                store_real(operands[values], j, length * inverse)
        if has_vectors:
            store_vectors(operands, work, (m, n, q), inverse / inverse, lane)
        report(operands[source - 1], largest != largest, lane)

    return jit(svd)
