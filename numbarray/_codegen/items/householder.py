"""The QR factorization by Householder's reflections, with LAPACK's signs.

A lane touches only its own rows, so the lanes meet only in sums.
"""

from typing import Any

import numpy as np

from ..._ir.items import ItemFunction
from ..._scalar.primitives import copysign, sqrt
from ..target import Function
from .kit import Kit
from .matrices import Matrices


def factorizer(kit: Kit, tools: Matrices) -> Function:
    """Return `factorize(work, m, n, first, q, lane)`.

    It leaves R in the upper triangle of the m by n matrix, and `q` columns of Q from the column
    `first` on. The column after those is scratch.
    """
    get, put, lanes, jit, bind = kit.get, kit.put, kit.lanes, kit.target.jit, kit.target.bind
    conj, size, square, divide = tools.conj, tools.size, tools.square, tools.divide
    total, real_total, greatest, larger = (
        tools.total,
        tools.real_total,
        tools.greatest,
        tools.larger,
    )
    own_row, unit_scale, put_identity = tools.own_row, tools.unit_scale, tools.put_identity
    zero, one, root, with_sign = tools.zero, tools.one, bind(sqrt), bind(copysign)

    @jit
    def shared(work: Any, i: int, j: int, lane: int) -> Any:
        return total(get(work, i, j) if own_row(i, lane) == i else zero)

    @jit
    def make_reflector(work: Any, m: int, k: int, lane: int) -> Any:
        """The reflection is 1 - weight v v*. It puts v, whose first element is 1, below R."""
        head, largest = shared(work, k, k, lane), np.float64(0)
        for i in range(own_row(k + 1, lane), m, lanes):
            largest = larger(largest, size(get(work, i, k)))
        largest = greatest(largest)
        if (largest == 0) & (head.imag == 0):
            return zero
        scale, rest = unit_scale(larger(largest, size(head))), np.float64(0)
        for i in range(own_row(k + 1, lane), m, lanes):
            rest += square(get(work, i, k) * scale)
        head *= scale
        length = -with_sign(root(real_total(rest) + square(head)), head.real)
        inverse = divide(one, head - length)
        for i in range(own_row(k + 1, lane), m, lanes):
            put(work, i, k, get(work, i, k) * scale * inverse)
        if own_row(k, lane) == k:
            put(work, k, k, one * (length / scale))
        return (length - head) * (1 / length)

    @jit
    def reflect(work: Any, m: int, k: int, weight: Any, j: int, lane: int) -> None:
        product = zero
        for i in range(own_row(k, lane), m, lanes):
            product += get(work, i, j) if i == k else conj(get(work, i, k)) * get(work, i, j)
        product = total(product) * weight
        for i in range(own_row(k, lane), m, lanes):
            put(work, i, j, get(work, i, j) - (product if i == k else product * get(work, i, k)))

    def factorize(work: Any, m: int, n: int, first: int, q: int, lane: int) -> None:
        for k in range(min(m, n)):
            weight = make_reflector(work, m, k, lane)
            if own_row(k, lane) == k:
                put(work, k, first + q, weight)
            for j in range(k + 1, n):
                reflect(work, m, k, conj(weight), j, lane)
        put_identity(work, first, m, q, lane)
        for step in range(min(m, n)):
            k = min(m, n) - 1 - step
            weight = shared(work, k, first + q, lane)
            for j in range(k, q):
                reflect(work, m, k, weight, first + j, lane)

    return jit(factorize)


def build_qr(kit: Kit, function: ItemFunction) -> Function:
    tools, get, sync, lanes = Matrices(kit, function), kit.get, kit.sync, kit.lanes
    extents, read, store, report = tools.extents, tools.read, tools.store, tools.report
    factorize, zero = factorizer(kit, tools), tools.zero

    def qr(operands: Any, words: Any, work: Any, lane: int) -> None:
        m, n, q = extents(words)
        read(work, 0, operands[3], (words[3], words[4]), (m, n), lane)
        sync()
        factorize(work, m, n, n, q, lane)
        sync()
        for i in range(m):
            for j in range(lane, q, lanes):
                store(operands[0], i * q + j, get(work, i, n + j))
        for i in range(q):
            for j in range(lane, n, lanes):
                store(operands[1], i * n + j, get(work, i, j) if i <= j else zero)
        report(operands[2], False, lane)

    return kit.target.jit(qr)
