"""The epilogue of both tensor-core kernels, which stores accumulator fragments.

`mma.sync` and `wgmma` lay their accumulators out alike. A *strip* is a warp's 16 rows of the
result, as a tuple of blocks of 8 columns. Of each block, lane `l` has four sums: columns `2 * (l %
4)` and the next, in row `l // 4` and then in the row 8 below.
"""

from functools import cache
from typing import Any

import numpy as np

from ...._codegen.source import scalar_function
from ...._codegen.target import Function
from ...._ir import dtypes
from ...._ir.dtypes import DType
from ...._ir.expression import conversion
from ..primitives import (
    TARGET,
    address_of,
    cuda,
    device,
    guarded_storer,
    shuffler,
    storer,
    unrolled,
)
from ..tensor_cores import pair_packer


def _pair_writer(result: DType, blocks: int) -> Function:
    """Return `write((strip, address, pitch))`, in which four lanes fill a sector or two."""
    store, itemsize = storer(result, 2), result.itemsize

    @device
    def write(block: int, strip: Any, address: int, pitch: int) -> int:
        at, sums = address + (8 * block + 2 * (cuda.threadIdx.x & 3)) * itemsize, strip[block]
        store(at, (sums[0], sums[1]))
        store(at + 8 * pitch, (sums[2], sums[3]))
        return 0

    return unrolled(write, blocks)


def _half_writer(result: DType, blocks: int) -> Function:
    """The same for 16-bit floats. Four lanes first trade pairs, until each has a block's row."""
    pack, shuffle, store = pair_packer(result), shuffler(dtypes.INT32), storer(dtypes.INT32, 4)

    @device
    def trade(first: int, second: int, bit: int) -> tuple[int, int]:
        is_upper = (cuda.threadIdx.x & bit) != 0
        received = shuffle(first if is_upper else second, np.int32(bit))
        return (received, second) if is_upper else (first, received)

    @device
    def packed(n: int, strip: Any, first_block: int, half: int) -> int:
        sums = strip[first_block + n]
        return pack(sums[2 * half], sums[2 * half + 1])

    pack_four = unrolled(packed, 4)

    @device
    def write(n: int, strip: Any, address: int, pitch: int) -> int:
        first_block, half = (n >> 1) * 4, n & 1
        a, b, c, d = pack_four((strip, first_block, half))
        (a, b), (c, d) = trade(a, b, 1), trade(c, d, 1)
        (a, c), (b, d) = trade(a, c, 2), trade(b, d, 2)
        block = first_block + (cuda.threadIdx.x & 3)
        store(address + 8 * half * pitch + 16 * block, (a, b, c, d))
        return 0

    return unrolled(write, blocks // 2)


@cache
def strip_writer(result: DType, blocks: int) -> Function:
    """Return `write(strip, corner, strides, rows, columns)`; the last two count what is left."""
    narrow = scalar_function(TARGET, conversion(dtypes.widened(result), result))
    store, itemsize = guarded_storer(result), result.itemsize
    write_whole = (_half_writer if dtypes.is_half(result) else _pair_writer)(result, blocks)

    @device
    def write_one(i: int, sums: Any, address: int, strides: Any, rows: int, columns: int) -> int:
        row, column = 8 * (i >> 1), i & 1
        inside = (row < rows) & (column < columns)
        store(address + row * strides[0] + column * strides[1], inside, narrow(sums[i]))
        return 0

    write_four = unrolled(write_one, 4)

    @device
    def write_block(n: int, strip: Any, address: int, strides: Any, rows: int, columns: int) -> int:
        write_four((strip[n], address + 8 * n * strides[1], strides, rows, columns - 8 * n))
        return 0

    write_singly = unrolled(write_block, blocks)

    @device
    def write(strip: Any, corner: int, strides: Any, rows: int, columns: int) -> None:
        row, column = (cuda.threadIdx.x & 31) >> 2, 2 * (cuda.threadIdx.x & 3)
        is_aligned = (strides[1] == itemsize) & ((address_of(corner) | strides[0]) & 15 == 0)
        if is_aligned & (rows >= 16) & (columns >= 8 * blocks):
            write_whole((strip, corner + row * strides[0], strides[0]))
        else:
            address = corner + row * strides[0] + column * strides[1]
            write_singly((strip, address, strides, rows - row, columns - column))

    return write
