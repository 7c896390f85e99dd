"""The commands of a product with a few rows or columns, whose tiles would be mostly padding."""

from functools import partial

from ..._ir import dtypes
from ..._ir.commands import Commands, Slot, on
from ..._ir.plans import MatmulPlan
from .._gpu import Gpu
from .._kernels.specs import ThinMatmulSpec
from .._launcher import command
from . import portable, tiling
from .tiling import TileOption, Tiling

# For each kernel's most rows: the steps that a thread has under way, and the resident blocks.
KERNELS = {4: (16, 2), 8: (8, 2), 16: (8, 2)}
FEWEST_COLUMNS, LEAST_SPAN = 128, 256


def suits(plan: MatmulPlan) -> bool:
    shorter, longer = sorted((plan.rows, plan.columns))
    is_light = dtypes.widened(plan.dtypes[0]).itemsize <= 4
    is_thin = shorter <= max(KERNELS) and longer >= FEWEST_COLUMNS
    return is_light and is_thin and plan.depth >= LEAST_SPAN


def lower(gpu: Gpu, plan: MatmulPlan) -> Commands:
    if plan.rows > plan.columns:
        return on(lower(gpu, plan.transposed()), Slot(0), Slot(2), Slot(1))
    spec = _spec(plan)
    option = TileOption((spec.rows, spec.columns), spec.resident, slowness=1.0)
    chosen = tiling.choose(gpu, plan, [option], LEAST_SPAN)
    return portable.in_spans(gpu, plan, chosen.span, partial(_command, chosen))


def _spec(plan: MatmulPlan) -> ThinMatmulSpec:
    rows = next(count for count in KERNELS if plan.rows <= count)
    rank, wide = len(plan.batch.shape), tiling.needs_wide_indices(plan)
    along_depth = tiling.along_depth(plan)[1]
    return ThinMatmulSpec(rank, wide, plan.dtypes, rows, along_depth, *KERNELS[rows])


def _command(chosen: Tiling, plan: MatmulPlan) -> Commands:
    spec = _spec(plan)
    tasks, constants = tiling.tasks_and_constants(plan, chosen, spec.wide)
    return command(spec, (tasks, 1), constants)
