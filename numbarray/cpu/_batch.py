"""Launching an item function. A thread takes whole items."""

from .._ir.commands import Commands, on, slots
from .._ir.plans import BatchPlan
from ._elementwise import TILE_ELEMENTS
from ._kernels.specs import BatchSpec
from ._loader import words
from ._walk import walk, with_extra_operand, with_rows

# Room for any matrix that is planned for the CPU, so that one kernel serves them all.
MOST_ROWS, MOST_COLUMNS = 32, 64


def lower(plan: BatchPlan) -> Commands:
    loop, count = with_extra_operand(with_rows(plan.loop)), len(plan.roles)
    is_exact = plan.function.extents or not any(plan.workspace)
    workspace = plan.workspace if is_exact else (MOST_ROWS, MOST_COLUMNS)
    assert plan.workspace[0] <= workspace[0] and plan.workspace[1] <= workspace[1]
    items = max(1, TILE_ELEMENTS // plan.cost)
    columns = min(loop.shape[-1], items)
    tile, spec = (
        (len(loop.shape) - 2, items // columns, columns),
        BatchSpec(plan.function, count + 1, workspace, len(plan.words)),
    )
    command = walk(spec, (*plan.roles, "scalar"), plan.outputs, loop, tile, loop.size * plan.cost)
    return on(command, *slots(count), words(plan.words))
