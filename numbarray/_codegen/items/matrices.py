"""What the item functions of linear algebra share.

As NumPy does, they compute in double precision. Their words are three extents, and then the two
strides of each input. Outputs are dense, and the last is a byte of status.
"""

from typing import Any

import numpy as np

from ..._ir import dtypes
from ..._ir.items import ItemFunction
from ..._scalar import complex_arithmetic
from ..._scalar.primitives import Scalar, fabs, from_bits, to_bits
from ..target import Function
from .kit import Kit

SUCCEEDED, FAILED = np.uint8(1), np.uint8(2)  # A scalar readback is quicker if it is not 0.


def _unit_scale(largest: Scalar) -> Scalar:
    """The power of two that brings `largest` near 1, so that no square overflows or vanishes."""
    exponent = min(max(to_bits(np.float64(largest)) >> 52, 1), 2045)
    return from_bits(np.int64((2046 - exponent) << 52))


class Matrices:
    """Each attribute is a compiled function, or a constant, for one item function."""

    def __init__(self, kit: Kit, function: ItemFunction) -> None:
        jit, bind, dtype, lanes = kit.target.jit, kit.target.bind, function.dtype, kit.lanes
        wide, absolute = dtypes.promote(dtype, dtypes.FLOAT64), bind(fabs)
        widen, fixed, put, real = wide.type, function.extents, kit.put, dtypes.component(dtype)
        load, store, store_real = kit.loader(dtype), kit.storer(dtype), kit.storer(real)
        store_byte, itemsize, real_size = kit.storer(dtypes.UINT8), dtype.itemsize, real.itemsize
        self.zero, self.one, self.unit_scale = widen(0), widen(1), bind(_unit_scale)
        self.extents = jit((lambda _: fixed) if fixed else lambda x: (x[0], x[1], x[2]))
        if dtype.kind == "c":
            self.conj = bind(complex_arithmetic.conjugate)
            self.divide = bind(complex_arithmetic.divide)
            self.modulus = bind(complex_arithmetic.absolute)
            self.size = jit(lambda z: absolute(z.real) + absolute(z.imag))  # As LAPACK pivots.
            self.square = jit(lambda z: z.real * z.real + z.imag * z.imag)
        else:
            self.conj, self.divide = jit(lambda x: x), jit(lambda a, b: a / b)
            self.size = self.modulus = absolute
            self.square = jit(lambda x: x * x)
        self.total = kit.across_lanes(lambda a, b: a + b, wide)
        self.real_total = kit.across_lanes(lambda a, b: a + b, dtypes.FLOAT64)
        # NaN wins, and so every lane gets the same.
        self.larger = jit(larger := lambda a, b: a if (a > b) | (a != a) else b)
        self.greatest = kit.across_lanes(larger, dtypes.FLOAT64)
        self.least_index = kit.across_lanes(lambda a, b: min(a, b), dtypes.INT64)
        # The first row from `start` on that belongs to a lane.
        self.own_row = jit(lambda start, lane: start + ((lane - start) & (lanes - 1)))
        self.store = jit(lambda out, index, value: store(out, index * itemsize, value))
        self.store_real = jit(lambda out, index, value: store_real(out, index * real_size, value))

        element = jit(lambda source, steps, i, j: widen(load(source, i * steps[0] + j * steps[1])))
        self._jit, self._order = jit, fixed and fixed[1]

        def read(work: Any, first: int, source: Any, strides: Any, shape: Any, lane: int) -> None:
            """Put a matrix in the columns from `first` on."""
            if lanes > 1 and 2 * shape[1] < shape[0]:  # The lanes take the longer side.
                for i in range(lane, shape[0], lanes):
                    for j in range(shape[1]):
                        put(work, i, first + j, element(source, strides, i, j))
                return
            for j in range(lane, shape[1], lanes):
                for i in range(shape[0]):
                    put(work, i, first + j, element(source, strides, i, j))

        def put_identity(work: Any, first: int, rows: int, columns: int, lane: int) -> None:
            for i in range(lane, rows, lanes):
                for j in range(columns):
                    put(work, i, first + j, widen(1.0 if i == j else 0.0))

        def report(status: Any, has_failed: bool, lane: int) -> None:
            if lane == 0:
                store_byte(status, 0, FAILED if has_failed else SUCCEEDED)

        self.read, self.put_identity, self.report = jit(read), jit(put_identity), jit(report)

    def for_each_column(self, step: Function) -> Function:
        """Return `run(state, n, given)`, in which `state = step(state, k, n, given)` for k up to n.

        Compilers do not unroll nested triangular loops, and a matrix then cannot be in registers.
        So where n is compiled in, the steps are written out.
        """
        step = self._jit(step)

        def loop(state: Any, n: int, given: Any) -> Any:
            for k in range(n):
                state = step(state, k, n, given)
            return state

        def steps(start: int, stop: int) -> Function:
            if stop - start == 1:
                return self._jit(lambda state, n, given: step(state, start, n, given))
            first, second = steps(start, (start + stop) // 2), steps((start + stop) // 2, stop)
            return self._jit(lambda state, n, given: second(first(state, n, given), n, given))

        return steps(0, self._order) if self._order else self._jit(loop)
