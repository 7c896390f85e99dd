"""Planning the leaves of triangular solves and factorizations. Outputs are changed in place."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

from .._ir.dense_plans import TriangularPlan
from .._ir.dtypes import INT64
from .._ir.items import ItemFunction
from .._ir.layout import MEMO_SIZE, Layout, Strides, broadcast_strides, dense
from .._ir.shapes import Shape
from .._runtime.launching import lower
from .batches import batch_call
from .call import Call

# What an item takes of each row on the CPU. On a GPU, a thread takes one column.
SOLVED_BYTES, SWAPPED_BYTES = 1 << 10, 16 << 10
LARGEST_FOR_THREAD = 6  # On a GPU, a matrix with more rows is shared by a warp.


def _between(x: Layout, axes: int, batch: Shape) -> Strides:
    """The strides from one matrix to the next, or with one axis from one vector."""
    return broadcast_strides(x.view(x.shape[:-axes], x.strides[:-axes]), batch)


def _workspace(matrices: Layout) -> tuple[int, int]:
    """These items need none, but a GPU gives a warp only to one that asks for some."""
    is_shared = matrices.device.type != "cpu" and matrices.shape[-2] > LARGEST_FOR_THREAD
    return (1, 1) if is_shared else (0, 0)


def _by_columns(
    name: str, x: Layout, others: Strides, words: Sequence[int], nbytes: int, cost: int
) -> Call:
    """An item takes `nbytes` of each row of `x`, whose rows are dense, at a `cost` per column."""
    batch, columns, size = x.shape[:-2], x.shape[-1], x.dtype.itemsize
    width = min(nbytes // size, columns) if x.device.type == "cpu" else 1
    strides = (*x.strides[:-2], width * size), (*others, 0), (*[0] * len(batch), width)
    shape, function = (*batch, -(-columns // width)), ItemFunction(name, x.dtype)
    return batch_call(
        function, [x], shape, strides, (*words, width, columns), cost * width, positions=1
    )


@lru_cache(MEMO_SIZE)
def substitution_call(x: Layout, triangles: Layout, has_unit_diagonal: bool) -> Call:
    """Inputs: the lower triangles, and 0."""
    n, between = x.shape[-2], _between(triangles, 2, x.shape[:-2])
    words = n, x.strides[-2], *triangles.strides[-2:], int(has_unit_diagonal)
    return _by_columns("substitution", x, between, words, SOLVED_BYTES, n * n // 2 + n)


@lru_cache(MEMO_SIZE)
def cholesky_call(a: Layout) -> Call:
    n, function = a.shape[-1], ItemFunction("cholesky_in_place", a.dtype)
    words, cost = (n, a.strides[-2]), n**3 // 6 + 8 * n
    return batch_call(function, [a], a.shape[:-2], [a.strides[:-2]], words, cost, _workspace(a))


@lru_cache(MEMO_SIZE)
def lu_call(panels: Layout, pivots: Layout, first_row: int) -> Call:
    """No panel has fewer rows than columns."""
    (m, n), function = panels.shape[-2:], ItemFunction("lu_in_place", panels.dtype)
    strides, words = (
        (panels.strides[:-2], pivots.strides[:-1]),
        (m, n, panels.strides[-1], first_row),
    )
    outputs, cost = [panels, pivots], m * n * (n // 2 + 8)
    return batch_call(
        function, outputs, panels.shape[:-2], strides, words, cost, _workspace(panels)
    )


@lru_cache(MEMO_SIZE)
def row_swaps_call(x: Layout, pivots: Layout, first_row: int, is_reversed: bool) -> Call:
    """Inputs: the pivots, and 0."""
    swaps, between = pivots.shape[-1], _between(pivots, 1, x.shape[:-2])
    words = x.shape[-2], swaps, first_row, int(is_reversed), pivots.strides[-1]
    return _by_columns("row_swaps", x, between, words, SWAPPED_BYTES, 2 * swaps)


@lru_cache(MEMO_SIZE)
def row_destinations_call(pivots: Layout, rows: int, is_reversed: bool) -> Call:
    """Into a new array, the row to which the swaps take each row. Inputs: the pivots, and 0."""
    batch, swaps = pivots.shape[:-1], pivots.shape[-1]
    out = dense((*batch, rows), INT64, pivots.device)
    strides = out.strides, (*pivots.strides[:-1], 0), (*[0] * len(batch), 1)
    words = rows, swaps, 0, int(is_reversed), pivots.strides[-1]
    function = ItemFunction("row_destination", INT64)
    return batch_call(function, [out], out.shape, strides, words, swaps, positions=1)


@lru_cache(MEMO_SIZE)
def cublas_call(x: Layout, triangles: Layout, is_lower: bool, has_unit_diagonal: bool) -> Call:
    """The input is one triangle, or a dense stack of them, either of which may be transposed."""
    (n, columns), size = x.shape[-2:], x.dtype.itemsize
    step = 0 if triangles.size == n * n else n * n * size
    options = is_lower, has_unit_diagonal, triangles.strides[-1] != size
    plan = TriangularPlan(x.dtype, math.prod(x.shape[:-2]), n, columns, *options, step)
    return Call(x, partial(lower, x.device, "triangular", plan), [None])
