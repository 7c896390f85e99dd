"""Lowering the plans of sparse matrices."""

from collections.abc import Callable

from .._ir.commands import Command, CommandList, Commands, Scratch, Slot, arrays, slots
from .._ir.sparse import RowProductPlan, TileProductPlan
from ._kernels import processor
from ._kernels.sparse_specs import (
    PanelProductSpec,
    RowLengthSpec,
    RowProductSpec,
    VectorProductSpec,
    bitmap_bytes,
)
from ._kernels.specs import CACHE_LINE, Spec
from ._steps import round_up
from ._tasks import for_current_threads, tasks_for

MOST_PANEL_BYTES = 256  # Half of AVX2's registers.
ROWS_PER_TASK = 16
GATHER_COST = 3  # Of an entry in a product with a dense array, besides that array's columns.
ENTRY_COST = 16  # Of a factor's entry in a sparse product, beside an element of a cheap operation.
COLUMNS_PER_ENTRY = 8  # The most in all the workers' dense rows, for each entry of the factors.


def lower_tile_product(plan: TileProductPlan) -> Commands:
    size, kinds = plan.dtype.itemsize, (plan.dtype, plan.stored, plan.index_dtype)
    grid = tasks_for(plan.tiles, plan.tiles * plan.tile_length * (plan.columns + GATHER_COST))
    if plan.columns == 1:
        is_cached = plan.depth * size <= processor.level2_bytes()
        return Command(VectorProductSpec(*kinds), arrays(7), (0, 1), grid, (plan.tiles, is_cached))
    width = min(1 << (plan.columns.bit_length() - 1), MOST_PANEL_BYTES // size)
    return Command(PanelProductSpec(*kinds, width), arrays(7), (0, 1), grid, (plan.columns * size,))


def lower_row_product(plan: RowProductPlan) -> Commands:
    (rows, columns), dtype = plan.shape, plan.dtype
    spec: Spec
    if dtype is None:
        spec, outputs, count, levels = RowLengthSpec(plan.index_dtype), 1, 5, []
    else:
        spec, outputs, count = RowProductSpec(dtype, plan.index_dtype), 2, 9
        levels = bitmap_bytes(columns)
    row_bytes = columns * (plan.index_dtype if dtype is None else dtype).itemsize
    worker_bytes = sum(levels) + round_up(row_bytes, CACHE_LINE)
    table = rows, ROWS_PER_TASK, columns, worker_bytes, *levels
    grid = tasks_for(-(-rows // ROWS_PER_TASK), ENTRY_COST * plan.entries)

    def with_workers(threads: int) -> Commands:
        tasks, operands = grid._replace(most_threads=threads), (*slots(count), Slot(-1))
        step = Command(spec, arrays(count + 1), (*range(outputs), count), tasks, table, operands)
        return CommandList((step,), (Scratch(threads * worker_bytes),))

    affordable = max(1, COLUMNS_PER_ENTRY * plan.entries // columns)
    return for_current_threads(min(grid.most_threads, affordable), with_workers)


LOWERINGS: dict[str, Callable[..., Commands]] = {
    "tile_product": lower_tile_product,
    "row_product": lower_row_product,
}
