"""Choosing the kernel of a scan. Each line is summed in order, as in NumPy, by one thread."""

from .._ir.commands import Command, Commands
from .._ir.plans import NonzeroPlan, ScanPlan
from ._elementwise import TILE_ELEMENTS
from ._kernels.specs import SCAN_LANES, NonzeroSpec, ScanSpec
from ._tasks import WORK_WITHOUT_GIL, Tasks
from ._walk import walk

FEWEST_LANES = 4


def lower(plan: ScanPlan) -> Commands:
    loop = plan.loop
    *_, lines, length = loop.shape
    *_, between, within = loop.strides[1]
    along = abs(within) <= abs(between) or lines < FEWEST_LANES
    spec, rank = ScanSpec(plan.operation, plan.dtypes, along), len(loop.shape)
    if along:
        tile = max(1, TILE_ELEMENTS // length), length
    else:
        loop, tile = loop.take([*range(rank - 2), -1, -2]), (length, SCAN_LANES)
    return walk(spec, ("array", "array"), 1, loop, (rank - 2, *tile), 2 * loop.size)


def lower_nonzero(plan: NonzeroPlan) -> Commands:
    grid = Tasks(plan.length, plan.length >= WORK_WITHOUT_GIL)
    return Command(NonzeroSpec(), ("array", "array", "position"), (0,), grid)
