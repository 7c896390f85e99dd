"""The commands of the products that use no tensor cores, and so serve every card and dtype."""

from collections.abc import Callable
from functools import partial

from ..._ir import dtypes
from ..._ir.commands import (
    CommandList,
    Commands,
    EnoughMemory,
)
from ..._ir.plans import MatmulPlan
from .. import _geometry as geometry
from .._gpu import Gpu
from .._kernels.specs import QUAD, THREADS, MatmulSpec, SmallMatmulSpec
from .._launcher import command
from . import tiling
from .tiling import TileOption, Tiling

SMALL_TILE = TileOption((64, 64), resident=2, slowness=1.4)
LARGE_TILE = TileOption((128, 128), resident=2, slowness=1.0)  # 64 sums in a thread's registers.
SLICE_DEPTH = 16
LEAST_SPAN = 256
SMALL_SIDE = 32


def suits_small_kernel(gpu: Gpu, plan: MatmulPlan) -> bool:
    shorter, longer = sorted((plan.rows, plan.columns))
    is_large_batch = longer <= SMALL_SIDE and plan.batch.size >= 4 * gpu.multiprocessors
    return shorter <= SMALL_SIDE and (plan.depth <= SMALL_SIDE or is_large_batch)


def small(gpu: Gpu, plan: MatmulPlan) -> Commands:
    down, across = -(-plan.rows // QUAD), -(-plan.columns // QUAD)
    threads = plan.batch.size * down * across
    wide = tiling.needs_wide_indices(plan) or threads >= geometry.NARROW_LIMIT
    spec = SmallMatmulSpec(len(plan.batch.shape), wide, plan.dtypes)
    constants = (
        *((plan.rows, plan.depth, plan.columns, threads), plan.strides),
        *(geometry.divisors((down, across), wide), geometry.divisors(plan.batch.shape, wide)),
        geometry.innermost_first(plan.batch),
    )
    return command(spec, (-(-threads // THREADS), 1), constants)


def tiled(gpu: Gpu, plan: MatmulPlan) -> Commands:
    chosen = _choose(gpu, plan, LEAST_SPAN)
    return in_spans(gpu, plan, chosen.span, partial(_command, gpu, chosen, False))


def in_spans(
    gpu: Gpu, plan: MatmulPlan, span: int, multiply: Callable[[MatmulPlan], Commands]
) -> Commands:
    """`tiling.over_spans`, or one span if the pool has no room for the sums of several."""
    product = tiling.over_spans(gpu, plan, span, multiply)
    if span >= plan.depth:
        return product
    return CommandList((product,), (), EnoughMemory(), partial(in_one_span, gpu, plan))


def in_one_span(gpu: Gpu, plan: MatmulPlan, repairs: bool = False) -> Commands:
    return _command(gpu, _choose(gpu, plan, plan.depth), repairs, tiling.whole_depth(plan))


def _choose(gpu: Gpu, plan: MatmulPlan, least_span: int) -> Tiling:
    is_light = dtypes.widened(plan.dtypes[0]).itemsize <= 4
    options = [SMALL_TILE, LARGE_TILE] if is_light else [SMALL_TILE]
    return tiling.choose(gpu, plan, options, least_span)


def _command(gpu: Gpu, chosen: Tiling, repairs: bool, plan: MatmulPlan) -> Commands:
    depth = SLICE_DEPTH if plan.dtypes[0].itemsize <= 8 else SLICE_DEPTH // 2
    rank, wide = len(plan.batch.shape), tiling.needs_wide_indices(plan)
    spec = MatmulSpec(
        rank, wide, plan.dtypes, chosen.tile[0], depth, tiling.along_depth(plan), repairs
    )
    tasks, constants = tiling.tasks_and_constants(plan, chosen, wide)
    return command(spec, (tasks, 1), constants)
