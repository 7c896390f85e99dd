"""Triangular systems, by cuBLAS. It takes a matrix that lies row by row for its transpose."""

import numpy as np

from .._ir.commands import Command, Commands, arrays
from .._ir.dense_plans import TriangularPlan
from .._runtime.host_memory import address_of
from ._gpu import Gpu
from ._ordering import DriverStream

RIGHT_SIDE = 1
_PREFIXES = {"f": "s", "d": "d", "F": "c", "D": "z"}


def lower(gpu: Gpu, plan: TriangularPlan) -> Commands:
    dtype, batch, n, columns, is_lower, has_unit_diagonal, is_transposed, step = plan
    libraries, one, is_vector = gpu.libraries, np.ones(1, dtype), columns == 1
    routine = getattr(
        libraries["cuBLAS"], _PREFIXES[dtype.char] + ("trsv" if is_vector else "trsm")
    )
    # Whether what cuBLAS sees is an upper triangle, and whether it must transpose that.
    form = int(is_lower != is_transposed), int(is_transposed != is_vector), int(has_unit_diagonal)

    def solve(stream: DriverStream, sides: int, triangles: int) -> None:
        handle = libraries.retrying(
            "cuBLAS", gpu.release_cache, libraries.handle, "cuBLAS", stream.handle
        )
        for number in range(batch):
            x, triangle = sides + number * n * columns * dtype.itemsize, triangles + number * step
            if is_vector:
                routine(handle, *form, n, triangle, n, x, 1)
            else:
                factor = address_of(one)
                routine(handle, RIGHT_SIDE, *form, columns, n, factor, triangle, n, x, columns)

    return Command(libraries.on_fixed_stream("cuBLAS", solve), arrays(2), (0,))
