"""Cutting a matmul into tasks: tiles of the result, and for split-K, spans of the K axis."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..._ir import dtypes
from ..._ir.commands import (
    CommandList,
    Commands,
    Scratch,
    Slot,
    on,
)
from ..._ir.layout import dense_strides
from ..._ir.plans import Loop, MatmulPlan, sum_of_parts
from .. import _geometry as geometry
from .. import _reduce
from .._gpu import Gpu

SPAN_STEP = 64  # A multiple of every kernel's slice.
PARTIAL_SUM_BYTES = 1 << 20  # The spans' sums may take this, or a quarter of the factors' bytes.


class TileOption(NamedTuple):
    shape: tuple[int, int]
    resident: int  # Blocks that it takes to keep a multiprocessor busy.
    slowness: float  # The time of each multiplication, beside that in the best tile.


class Tiling(NamedTuple):
    tile: tuple[int, int]
    span: int


def _tiles(plan: MatmulPlan, tile: tuple[int, int]) -> tuple[int, int]:
    return -(-plan.rows // tile[0]), -(-plan.columns // tile[1])


def choose(gpu: Gpu, plan: MatmulPlan, options: Sequence[TileOption], least_span: int) -> Tiling:
    """The tiling whose busiest multiprocessor has the least to do."""
    result, left, right = plan.dtypes
    factor_bytes = plan.depth * (plan.rows * left.itemsize + plan.columns * right.itemsize)
    sum_bytes = plan.rows * plan.columns * dtypes.widened(result).itemsize
    room = max(PARTIAL_SUM_BYTES // plan.batch.size, factor_bytes // 4) // sum_bytes

    def costed(option: TileOption) -> tuple[float, Tiling]:
        down, across = _tiles(plan, option.shape)
        tiles = down * across * plan.batch.size
        spans = min(gpu.multiprocessors * option.resident // tiles, plan.depth // least_span, room)
        span = -(-plan.depth // (max(spans, 1) * SPAN_STEP)) * SPAN_STEP
        spans = -(-plan.depth // span)
        rounds = -(-tiles * spans // gpu.multiprocessors)
        # Starting and ending a task costs about half of the least span, and so does adding spans.
        length = rounds * (span + least_span / 2) + (spans > 1) * least_span / 2
        area = option.shape[0] * option.shape[1]
        return length * area * option.slowness, Tiling(option.shape, span)

    return min(map(costed, options))[1]


def whole_depth(plan: MatmulPlan) -> MatmulPlan:
    """The plan as kernels take it: its batch also has the depth at which each task starts."""
    shape, strides = plan.batch
    return plan._replace(batch=Loop(shape, (*strides, (0,) * len(shape))))


def over_spans(
    gpu: Gpu, plan: MatmulPlan, span: int, multiply: Callable[[MatmulPlan], Commands]
) -> Commands:
    """Let `multiply` sum each span into scratch, if there are several, and add those in order."""
    spans = -(-plan.depth // span)
    if spans == 1:
        return multiply(whole_depth(plan))
    result, summed = plan.dtypes[0], dtypes.widened(plan.dtypes[0])
    shape = (*plan.batch.shape, plan.rows, plan.columns)
    span_bytes, *scratch = dense_strides((spans, *shape), summed.itemsize)
    out, left, right = plan.batch.strides
    starts = (span, *[0] * len(out))
    batch = Loop(
        (spans, *plan.batch.shape), ((span_bytes, *scratch[:-2]), (0, *left), (0, *right), starts)
    )
    strides = (tuple(scratch[-2:]), *plan.strides[1:])
    types = (summed, *plan.dtypes[1:])
    sum_spans = multiply(plan._replace(dtypes=types, strides=strides, batch=batch.merged()))

    kept = Loop(shape, (out + plan.strides[0], tuple(scratch))).merged()
    total = sum_of_parts(summed, result, kept, Loop((spans,), ((span_bytes,),)))
    sums = Slot(-1)
    steps = on(sum_spans, sums, Slot(1), Slot(2)), on(_reduce.lower(gpu, total), Slot(0), sums)
    return CommandList(steps, (Scratch(spans * span_bytes, is_optional=True),))


def along_depth(plan: MatmulPlan) -> tuple[bool, bool]:
    _, left, right = plan.strides
    return abs(left[1]) <= abs(left[0]), abs(right[0]) < abs(right[1])


def needs_wide_indices(plan: MatmulPlan) -> bool:
    shapes = (plan.rows, plan.columns), (plan.rows, plan.depth), (plan.depth, plan.columns)
    pairs = zip(shapes, plan.strides, strict=True)
    return geometry.needs_wide_indices(plan.batch, *(Loop(shape, (s,)) for shape, s in pairs))


def tasks_and_constants(plan: MatmulPlan, tiling: Tiling, wide: bool) -> tuple[int, Sequence[Any]]:
    """The number of tasks, and the parameters that every tiled kernel starts with."""
    down, across = _tiles(plan, tiling.tile)
    tasks = down * across * plan.batch.size
    return tasks, (
        (plan.rows, plan.depth, plan.columns, down, across, tiling.span, tasks),
        *(plan.strides, geometry.divisors(plan.batch.shape, wide)),
        geometry.innermost_first(plan.batch),
    )
