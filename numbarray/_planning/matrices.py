"""Planning the factorizations of a batch of matrices: their results, and our own kernels."""

import math
from typing import NamedTuple

from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.items import ItemFunction
from .._ir.layout import Layout, broadcast_strides, dense, of_result
from .._ir.shapes import Shape
from .._runtime.device import Device
from .batches import batch_call
from .call import Call

ITERATIVE = ("eigh", "eigvalsh", "svd", "svdvals")
SMALL, LARGEST = 32, 256  # A GPU's warp takes any number of small matrices, and many larger ones.
LONGEST = 1024  # Of any side that a warp takes.
# On the CPU, LAPACK is quicker for larger ones, and for fewer it saves a compile.
LARGEST_ITERATED_ON_CPU, FEWEST_ON_CPU = 8, 64
FEWEST_FOR_OWN_KERNEL = 512  # So many matrices get a kernel that has their size compiled in.
LARGEST_UNROLLED, REGISTER_BYTES = 8, 640


class Problem(NamedTuple):
    """A function of `linalg`, or the "reflectors" of a raw `qr`, on a batch of m by n matrices.

    `columns` are those of the right side in `solve` and `inv`, and of Q in `qr`. In `svd` they
    count the singular vectors of the longer side.
    """

    name: str
    batch: Shape
    m: int
    n: int
    columns: int
    dtype: DType
    device: Device

    @property
    def matrices(self) -> int:
        return math.prod(self.batch)

    @property
    def results(self) -> list[Layout]:
        name, batch, m, n, columns, dtype, device = self
        real, whole, least = dtypes.component(dtype), dtypes.promote(dtype, complex), min(m, n)
        by_name: dict[str, list[tuple[Shape, DType]]] = {
            "det": [((), dtype)],
            "slogdet": [((), dtype), ((), real)],
            "cholesky": [((n, n), dtype)],
            "qr": [((m, columns), dtype), ((columns, n), dtype)],
            "eigh": [((n,), real), ((n, n), dtype)],
            "eigvalsh": [((n,), real)],
            "svd": [((m, min(m, columns)), dtype), ((least,), real), ((min(n, columns), n), dtype)],
            "svdvals": [((least,), real)],
            "reflectors": [((n, m), dtype), ((least,), dtype)],
            "eig": [((n,), whole), ((n, n), whole)],
            "eigvals": [((n,), whole)],
        }
        parts = by_name.get(name, [((n, columns), dtype)])
        return [of_result(batch + shape, element, device) for shape, element in parts]

    @property
    def workspace(self) -> tuple[int, int]:
        name, _, m, n, columns, *_ = self
        more = {"qr": columns + 1, "eigh": n, "svd": n + columns + 1}
        return m, n + more.get(name, columns)

    @property
    def suits_our_kernels(self) -> bool:
        side, count, is_iterative = min(self.m, self.n), self.matrices, self.name in ITERATIVE
        longest = max(self.m, self.n, self.columns)
        if self.name in ("reflectors", "eig", "eigvals"):
            return False
        if self.device.type == "cpu":
            largest = LARGEST_ITERATED_ON_CPU if is_iterative or self.name == "qr" else SMALL
            return count >= FEWEST_ON_CPU and longest <= largest
        if longest <= SMALL:
            return True
        # cuSOLVER takes one matrix at a time, but with the whole card.
        fewest = longest * side // 64 if is_iterative else longest**2 * side >> 17
        return side <= LARGEST and longest <= LONGEST and count >= 2 + fewest


def matrices_call(problem: Problem, *inputs: Layout) -> Call:
    """The outputs are the problem's results, and a status of 2 for each matrix that has failed."""
    name, batch, m, n, columns, dtype, device = problem
    outputs = [*problem.results, dense(batch, dtypes.UINT8, device)]
    strides = [x.strides[: len(batch)] for x in outputs]
    strides += [broadcast_strides(x.view(x.shape[:-2], x.strides[:-2]), batch) for x in inputs]
    words = m, n, columns, *(stride for x in inputs for stride in x.strides[-2:])
    nbytes = math.prod(problem.workspace) * dtypes.promote(dtype, dtypes.FLOAT64).itemsize
    is_unrolled = (
        problem.matrices >= FEWEST_FOR_OWN_KERNEL
        and max(words[:3]) <= LARGEST_UNROLLED
        and (device.type == "cpu" or nbytes <= REGISTER_BYTES)
    )
    function = ItemFunction(name, dtype, extents=words[:3] if is_unrolled else None)
    cost = math.prod(problem.workspace) * min(m, n) * (32 if name in ITERATIVE else 2) + 16
    return batch_call(function, outputs, batch, strides, words, cost, problem.workspace)
