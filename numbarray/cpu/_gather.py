"""Choosing the kernel of a gather or a scatter, and its tiles."""

from functools import partial

from .._logic.plans import IndexPlan, Loop
from .._runtime.backend import Launch
from ._elementwise import TILE_ELEMENTS
from ._kernels.specs import IndexSpec
from ._loader import words
from ._walk import launcher, walker, with_rows

SCATTERED_COST = 4  # Of an element that is reached by itself, beside one in a run.


def prepare(plan: IndexPlan, scatters: bool) -> Launch:
    shape, strides = with_rows(plan.loop)
    loop, itemsize = Loop(shape, (*strides, (0,) * len(shape))), plan.dtype.itemsize
    has_runs = [operand[-1] for operand in strides] == [itemsize, itemsize, 0]
    spec = IndexSpec(plan.dtype, plan.index_dtype, scatters, plan.operation, has_runs)
    # Tiles of whole rows, or of part of one, keep the loop's order.
    columns = min(shape[-1], TILE_ELEMENTS)
    work = loop.size * (1 if has_runs else SCATTERED_COST)
    run, tasks = walker(spec, loop, len(shape) - 2, TILE_ELEMENTS // columns, columns, work)
    in_order = scatters and not plan.is_distinct
    launch = partial(run, 0, tasks) if in_order else launcher(run, tasks, work)
    slots = words((plan.extent, plan.step))
    return lambda *operands: launch(*operands, slots)
