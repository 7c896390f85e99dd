"""The matmul for results that would fill little of a tile, such as a batch of small matrices.

Each thread accumulates a *quad*, a register tile of 4 by 4, with no shared memory. A quad's rows
and columns are strided evenly over the result, so that a warp's accesses coalesce.
"""

from typing import Any

import numpy as np

from ...._codegen.source import scalar_function
from ...._ir import dtypes
from ...._ir.expression import conversion
from ..access import divider, index_type, locator, words
from ..primitives import (
    TARGET,
    cuda,
    device,
    guarded_loader,
    guarded_storer,
    pointers,
    unrolled,
)
from ..specs import QUAD, THREADS, SmallMatmulSpec
from .portable import multiply_adder


def _line_reader(spec: SmallMatmulSpec, factor: int) -> Any:
    """Return `read((address, step, first, spacing, lines))`: a quad's elements at one depth."""
    dtype, result, index = spec.dtypes[1 + factor], spec.dtypes[0], index_type(spec.wide)
    load = guarded_loader(dtype)
    convert = scalar_function(TARGET, conversion(dtype, result, dtypes.widened(result)))

    @device
    def read(i: int, address: int, step: int, first: int, spacing: int, lines: int) -> Any:
        line = index(first + i * spacing)
        return convert(load(address + index(line * step), line < lines))

    return unrolled(read, QUAD)


def build(spec: SmallMatmulSpec) -> tuple[Any, tuple[Any, ...]]:
    result, wide, rank = spec.dtypes[0], spec.wide, spec.batch_rank
    summed, index = dtypes.widened(result), index_type(wide)
    divide, locate, multiply_add = divider(wide), locator(rank, wide), multiply_adder(summed)
    read_left, read_right = _line_reader(spec, 0), _line_reader(spec, 1)
    narrow, store = scalar_function(TARGET, conversion(summed, result)), guarded_storer(result)
    zero = summed.type(0)
    zeros = unrolled(device(lambda n: zero), QUAD * QUAD)

    @device
    def update(n: int, sums: Any, a: Any, b: Any) -> Any:
        return multiply_add(a[n >> 2], b[n & 3], sums[n])

    @device
    def write(n: int, sums: Any, out: int, strides: Any, down: Any, across: Any) -> int:
        row, column = index(down[0] + (n >> 2) * down[1]), index(across[0] + (n & 3) * across[1])
        inside = (row < down[2]) & (column < across[2])
        store(out + index(row * strides[0] + column * strides[1]), inside, narrow(sums[n]))
        return 0

    update_all, write_all = unrolled(update, QUAD * QUAD), unrolled(write, QUAD * QUAD)

    @cuda.jit
    def small_matmul(
        sizes: Any, strides: Any, quads: Any, batch_axes: Any, batch_strides: Any, operands: Any
    ) -> None:
        bases = pointers(operands)
        rows, depth, columns, threads = sizes
        thread = index(index(cuda.blockIdx.x) * np.int32(THREADS) + cuda.threadIdx.x)
        if thread >= threads:
            return
        rest, column = divide(thread, quads[0])
        batch, row = divide(rest, quads[1])
        down, across = (row, quads[1][0], rows), (column, quads[0][0], columns)
        out_strides, (left_down, left_across), (right_down, right_across) = strides
        left = bases[1] + locate(batch, batch_axes, batch_strides[1])
        right = bases[2] + locate(batch, batch_axes, batch_strides[2])
        sums = zeros(())
        while depth > 0:
            a = read_left((left, left_down, row, down[1], rows))
            b = read_right((right, right_across, column, across[1], columns))
            sums = update_all((sums, a, b))
            left, right, depth = left + left_across, right + right_down, index(depth - 1)
        out = bases[0] + locate(batch, batch_axes, batch_strides[0])
        write_all((sums, out, out_strides, down, across))

    return small_matmul, (
        *(words(wide, 4), words(wide, 3, 2), words(wide, 2, 3)),
        *(words(wide, rank, 3), words(wide, 3, rank)),
    )
