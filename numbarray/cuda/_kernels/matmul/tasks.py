"""The tile scheduler of the tiled matmul kernels, and the parameters that they share.

A *task* is one tile of one result, over one *span* of the K axis. There are several spans only
under split-K. They count as a batch axis, so the batch has a fourth operand: the depth at which a
task starts.
"""

from functools import cache
from typing import Any

import numpy as np

from ...._codegen.target import Function
from ..access import index_type, locator, words
from ..primitives import device
from ..specs import ProductSpec

BAND = 8  # Tasks go through this many rows of tiles together, and so share the L2 cache.


def parameters(spec: ProductSpec) -> tuple[Any, ...]:
    """The types of `sizes, strides, batch_axes, batch_strides`.

    The sizes are the rows, depth and columns, the tiles down and across, the span and the tasks.
    """
    wide, rank = spec.wide, spec.batch_rank
    batch = words(wide, rank, 3), words(wide, 4, rank)
    return words(wide, 7), words(wide, 3, 2), *batch


@cache
def task_finder(height: int, width: int, rank: int, wide: bool) -> Function:
    """Return `find(task, sizes, batch_axes, batch_strides)`.

    It gives each operand's offset for the batch, and the first row, column and depth, and the
    length of the span.
    """
    index, locate = index_type(wide), locator(rank, wide)

    @device
    def find(task: int, sizes: Any, axes: Any, strides: Any) -> Any:
        _, depth, _, down, across, span, _ = sizes
        number, tile = divmod(np.uint32(task), np.uint32(down * across))
        band, within = divmod(tile, np.uint32(BAND * across))
        first_row, batch = index(band) * BAND, index(number)
        column, row = divmod(within, np.uint32(min(BAND, down - first_row)))
        offsets = (
            locate(batch, axes, strides[0]),
            locate(batch, axes, strides[1]),
            locate(batch, axes, strides[2]),
        )
        top, start = index((first_row + np.int32(row)) * height), index(np.int32(column) * width)
        front = locate(batch, axes, strides[3])
        return offsets, top, start, front, min(span, index(depth - front))

    return find
