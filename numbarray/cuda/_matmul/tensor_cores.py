"""The commands of the two tiers of products on tensor cores."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

from ..._ir import dtypes
from ..._ir.commands import (
    CommandList,
    Commands,
    Computed,
    Slot,
    on,
    slots,
)
from ..._ir.plans import Loop, MatmulPlan
from .._gpu import Gpu
from .._kernels.specs import BOX, SLICE_BYTES, AmpereMatmulSpec, HopperMatmulSpec
from .._launcher import command
from . import portable, tiling
from .factors import Factor, over_readable_factors
from .tiling import TileOption, Tiling

AMPERE_TILES = {
    2: [TileOption((128, 256), 1, 1.0), TileOption((64, 64), 3, 2.0)],
    8: [TileOption((128, 128), 1, 1.0), TileOption((64, 64), 2, 1.2)],
}  # By the bytes of an element.
HOPPER_TILES = {
    1: [
        TileOption((128, 256), 1, 1.0),
        TileOption((128, 128), 1, 1.2),
        TileOption((128, 64), 1, 1.7),
    ],
    3: [TileOption((128, 128), 1, 1.0), TileOption((128, 64), 1, 1.3)],
}  # By the number of parts.
AMPERE_STAGES = 4
# With two stages, a slice's copy has only begun when it is waited for. A card whose shared memory
# holds no more of a tile takes this one instead.
FEWEST_AMPERE_STAGES, NARROWER_TILE = 3, (128, 128)
LEAST_SPAN = 512
REMEMBERED_MAPS = 32  # For each factor of a plan; the pool hands out the same few blocks again.


def distinct_matrices(plan: MatmulPlan, operand: int) -> int:
    axes = zip(plan.batch.shape, plan.batch.strides[operand], strict=True)
    return math.prod(extent for extent, stride in axes if stride)


def _stages(gpu: Gpu, tile: tuple[int, int]) -> int:
    return min(AMPERE_STAGES, gpu.shared_bytes // (sum(tile) * SLICE_BYTES))


def ampere(gpu: Gpu, plan: MatmulPlan, has_tall_doubles: bool) -> Commands:
    element = plan.dtypes[0]
    options = [
        x if _stages(gpu, x.shape) >= FEWEST_AMPERE_STAGES else x._replace(shape=NARROWER_TILE)
        for x in AMPERE_TILES[element.itemsize]
    ]
    chosen = tiling.choose(gpu, plan, options, LEAST_SPAN)

    def multiply(plan: MatmulPlan, left: Factor, right: Factor) -> Commands:
        kernel = partial(_ampere, gpu, chosen, has_tall_doubles)
        return tiling.over_spans(gpu, plan, chosen.span, kernel)

    return over_readable_factors(gpu, plan, element, 1, multiply)


def _ampere(gpu: Gpu, chosen: Tiling, has_tall_doubles: bool, plan: MatmulPlan) -> Commands:
    (result, element, _), wide = plan.dtypes, tiling.needs_wide_indices(plan)
    spec = AmpereMatmulSpec(
        *(len(plan.batch.shape), wide, element, result, chosen.tile, tiling.along_depth(plan)),
        stages=_stages(gpu, chosen.tile),
        has_tall_doubles=element == dtypes.FLOAT64 and has_tall_doubles,
    )
    tasks, constants = tiling.tasks_and_constants(plan, chosen, wide)
    return command(spec, (tasks, 1), constants)


def _hopper_tiles(rows: int, parts: int) -> list[TileOption]:
    if rows > BOX or parts > 1:
        return HOPPER_TILES[parts]
    # The right factor comes at the speed of memory, unless the left adds too much cached traffic.
    return [TileOption((BOX, n), 1, max(1, 0.75 * (1 + rows / n))) for n in (64, 128, 256)]


def hopper(gpu: Gpu, plan: MatmulPlan) -> Commands:
    is_split = plan.dtypes[0] == dtypes.FLOAT32
    element, parts = (dtypes.BFLOAT16, 3) if is_split else (plan.dtypes[0], 1)
    chosen = tiling.choose(gpu, plan, _hopper_tiles(plan.rows, parts), LEAST_SPAN)

    def multiply(plan: MatmulPlan, *factors: Factor) -> Commands:
        kernel = partial(_hopper, gpu, chosen, parts, factors)
        return tiling.over_spans(gpu, plan, chosen.span, kernel)

    product = over_readable_factors(gpu, plan, element, parts, multiply)
    if not is_split:
        return product
    return CommandList((product, portable.in_one_span(gpu, plan, repairs=True)))


def _mapper(gpu: Gpu, factor: Factor, parts: int, lines: int) -> Callable[[int], bytes]:
    extents = (*factor.shape[::-1], parts * factor.matrices)
    steps = factor.pitch, factor.matrix_step
    encode = partial(gpu.driver.tensor_map, gpu.index, extents, steps, (BOX, lines, 1))
    return lru_cache(REMEMBERED_MAPS)(encode)


def _hopper(
    gpu: Gpu, chosen: Tiling, parts: int, factors: tuple[Factor, ...], plan: MatmulPlan
) -> Commands:
    (result, element, _), wide = plan.dtypes, tiling.needs_wide_indices(plan)
    spec = HopperMatmulSpec(
        len(plan.batch.shape), wide, element, result, chosen.tile, tiling.along_depth(plan), parts
    )
    out, *in_bytes, starts = plan.batch.strides
    in_matrices = [
        tuple(stride // factor.matrix_step for stride in strides)
        for strides, factor in zip(in_bytes, factors, strict=True)
    ]
    counted = plan._replace(
        strides=(plan.strides[0], (factors[0].matrices, 0), (factors[1].matrices, 0)),
        batch=Loop(plan.batch.shape, (out, *in_matrices, starts)),
    )
    tasks, constants = tiling.tasks_and_constants(counted, chosen, wide)
    blocks = min(tasks, gpu.multiprocessors)
    map_left = _mapper(gpu, factors[0], parts, plan.rows if spec.has_short_boxes else BOX)
    map_right = _mapper(gpu, factors[1], parts, BOX)
    maps = Computed(map_left, Slot(1)), Computed(map_right, Slot(2))
    return on(command(spec, (blocks, 1), constants), *slots(3), *maps)
