"""Choosing the tiles of a matrix product."""

from .._logic import dtypes
from .._logic.plans import Loop, MatmulPlan
from .._runtime.backend import Launch
from . import _geometry as geometry
from ._gpu import Gpu
from ._kernels.specs import MatmulSpec

LARGE_TILE, SMALL_TILE = 128, 64
DEPTH_STEP = 16


def prepare(gpu: Gpu, plan: MatmulPlan) -> Launch:
    def tiles(side: int) -> tuple[int, int]:
        return -(-plan.rows // side), -(-plan.columns // side)

    # A large tile keeps 64 sums in each thread's registers, and needs enough of them to go round.
    itemsize = dtypes.widened(plan.dtypes[0]).itemsize
    down, across = tiles(LARGE_TILE)
    fills_card = down * across * plan.batch.size >= gpu.multiprocessors
    is_large = itemsize <= 4 and fills_card and min(plan.rows, plan.columns) > SMALL_TILE
    side = LARGE_TILE if is_large else SMALL_TILE
    down, across = tiles(side)

    _, left, right = plan.strides
    along_depth = abs(left[1]) <= abs(left[0]), abs(right[0]) < abs(right[1])
    depth_step = DEPTH_STEP if itemsize <= 8 else DEPTH_STEP // 2
    shapes = (plan.rows, plan.columns), (plan.rows, plan.depth), (plan.depth, plan.columns)
    matrices = [
        Loop(shape, (strides,)) for shape, strides in zip(shapes, plan.strides, strict=True)
    ]
    wide = geometry.needs_wide_indices(plan.batch, *matrices)
    spec = MatmulSpec(plan.dtypes, side, depth_step, along_depth, len(plan.batch.shape), wide)
    constants = (
        *((plan.rows, plan.depth, plan.columns, down, across), plan.strides),
        *(geometry.divisors(plan.batch.shape, wide), geometry.innermost_first(plan.batch)),
    )
    return gpu.launcher(spec, (down * across * plan.batch.size, 1), constants, [False] * 3)
