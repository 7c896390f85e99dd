"""Choosing the kernel of a scan. Each line is summed in order, as in NumPy, by one thread."""

from functools import partial

from .._logic.plans import NonzeroPlan, ScanPlan
from .._runtime.backend import Launch
from ._elementwise import TILE_ELEMENTS
from ._kernels.specs import SCAN_LANES, NonzeroSpec, ScanSpec
from ._loader import bound_kernel
from ._walk import WORK_WITHOUT_GIL, launcher, walker

FEWEST_LANES = 4


def prepare(plan: ScanPlan) -> Launch:
    loop = plan.loop
    *_, lines, length = loop.shape
    *_, between, within = loop.strides[1]
    along = abs(within) <= abs(between) or lines < FEWEST_LANES
    spec, rank = ScanSpec(plan.operation, plan.dtypes, along), len(loop.shape)
    if along:
        tile = max(1, TILE_ELEMENTS // length), length
    else:
        loop, tile = loop.take([*range(rank - 2), -1, -2]), (length, SCAN_LANES)
    work = 2 * loop.size
    return launcher(*walker(spec, loop, rank - 2, *tile, work), work)


def prepare_nonzero(plan: NonzeroPlan) -> Launch:
    return partial(bound_kernel(NonzeroSpec(), (), plan.length >= WORK_WITHOUT_GIL), 0, plan.length)
