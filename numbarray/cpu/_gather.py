"""Choosing the kernel of a gather or a scatter, and its tiles."""

from .._ir.commands import Commands, on, slots
from .._ir.plans import IndexPlan, Loop
from ._elementwise import TILE_ELEMENTS
from ._kernels.specs import IndexSpec
from ._walk import walk, with_extra_operand, with_rows

SCATTERED_COST = 4  # Of an element that is reached by itself, beside one in a run.


def lower(plan: IndexPlan, scatters: bool) -> Commands:
    shape, strides = with_rows(plan.loop)
    loop, itemsize = with_extra_operand(Loop(shape, strides)), plan.dtype.itemsize
    has_runs = [operand[-1] for operand in strides] == [itemsize, itemsize, 0]
    spec = IndexSpec(plan.dtype, plan.index_dtype, scatters, plan.operation, has_runs)
    # Tiles of whole rows, or of part of one, keep the loop's order.
    columns = min(shape[-1], TILE_ELEMENTS)
    work = loop.size * (1 if has_runs else SCATTERED_COST)
    tile = len(shape) - 2, TILE_ELEMENTS // columns, columns
    command = walk(spec, ("array", "array", "array", "scalar"), 1, loop, tile, work)
    if scatters and not plan.is_distinct:  # The last of several values for a slot must stay.
        command = command._replace(grid=command.grid._replace(most_threads=1))
    return on(command, *slots(3), (plan.extent, plan.step))
