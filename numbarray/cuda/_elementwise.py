"""Choosing the elementwise kernel: vectors, single elements, or tiles through shared memory."""

from functools import partial

from .._ir.commands import CommandList, Commands, Slot, if_aligned, on
from .._ir.plans import ADDRESS_ROLES, ElementwisePlan
from . import _geometry as geometry
from . import _tiles
from ._gpu import Gpu
from ._kernels.specs import THREADS, VECTOR_BYTES, Access, ElementwiseSpec, Tile, TiledSpec
from ._launcher import command

VECTORS_PER_THREAD = 2
AMPLE_BYTES = 32  # If one vector of each operand moves so many, a second only slows a thread down.
SINGLES_PER_THREAD, MANY_SINGLES = 8, 5
LONG_FUNCTIONS = frozenset(["pow", "sin", "cos", "tan"])
WIDEST_VECTOR = 8  # Elements; the expression is compiled once for each that a thread holds.
CUT_MULTIPLE = 16  # A loop is cut at a multiple of this, so that both halves are aligned alike.


def lower(gpu: Gpu, plan: ElementwisePlan) -> Commands:
    if tiling := _tiles.for_transposed_inputs(plan):
        return _tiled(gpu, plan, *tiling)
    return _halves(gpu, plan) or _vectors(gpu, plan) or _singles(gpu, plan)


def _halves(gpu: Gpu, plan: ElementwisePlan) -> Commands | None:
    """Cut the outermost axis if that leads to 32-bit indices, as 64 halve a stencil's speed."""
    if not geometry.needs_wide_indices(plan.loop) or set(plan.roles) & set(ADDRESS_ROLES):
        return None
    (extent, *inner), outer_strides = plan.loop.shape, [x[0] for x in plan.loop.strides]

    def part(length: int) -> ElementwisePlan:
        return plan._replace(loop=plan.loop._replace(shape=(length, *inner)))

    if geometry.needs_wide_indices(part(2 * CUT_MULTIPLE).loop):
        return None
    cut = extent // (2 * CUT_MULTIPLE) * CUT_MULTIPLE
    moved = [Slot(number, cut * stride) for number, stride in enumerate(outer_strides)]
    return CommandList((lower(gpu, part(cut)), on(lower(gpu, part(extent - cut)), *moved)))


def _vectors(gpu: Gpu, plan: ElementwisePlan) -> Commands | None:
    loop, roles = plan.loop, plan.roles
    widest = max(d.itemsize for d, role in zip(plan.dtypes, roles, strict=True) if role == "array")
    width = min(VECTOR_BYTES // widest, WIDEST_VECTOR)
    accesses: list[Access] = []
    for role, dtype, strides in zip(roles, plan.dtypes, loop.strides, strict=True):
        strides = strides if loop.size > 1 else (dtype.itemsize,)
        access = geometry.vector_access(loop.shape, strides, dtype, width)
        # Neighbouring threads would touch elements a vector apart. That is cheap only for an
        # input that is broadcast, and so stays in the cache.
        is_output = len(accesses) < len(plan.expression.outputs)
        if role == "array" and access == "single" and (is_output or all(strides)):
            return None
        accesses.append(access if role == "array" else role)
    streamed = [d.itemsize for d, a in zip(plan.dtypes, accesses, strict=True) if a == "dense"]
    is_ample = widest >= 4 and width * sum(streamed) >= AMPLE_BYTES
    # While a thread works through a long function, it has no loads under way.
    is_long = any(step.operation in LONG_FUNCTIONS for step in plan.expression.steps)
    groups = 1 if is_ample and not is_long else VECTORS_PER_THREAD
    return _linear(gpu, plan, accesses, width, groups)


def _singles(gpu: Gpu, plan: ElementwisePlan) -> Commands:
    if tiling := _tiles.for_ragged_rows(plan):
        return _tiled(gpu, plan, *tiling)
    accesses = [
        geometry.single_access(plan.loop.shape, strides, dtype) if role == "array" else role
        for role, dtype, strides in zip(plan.roles, plan.dtypes, plan.loop.strides, strict=True)
    ]
    is_light = max(dtype.itemsize for dtype in plan.dtypes) <= 4 and len(plan.loop.shape) <= 4
    groups = SINGLES_PER_THREAD // (1 if is_light else 2)
    # A stencil has enough loads under way with fewer elements, and then needs fewer registers.
    return _linear(
        gpu, plan, accesses, 1, groups // (1 + (accesses.count("single") >= MANY_SINGLES))
    )


def _linear(
    gpu: Gpu, plan: ElementwisePlan, accesses: list[Access], width: int, groups: int
) -> Commands:
    loop = plan.loop
    wide = geometry.needs_wide_indices(loop)
    spec = ElementwiseSpec(plan.expression, tuple(accesses), width, groups, len(loop.shape), wide)
    constants = loop.size, geometry.divisors(loop.shape, wide), geometry.innermost_first(loop)
    kernel = command(spec, (-(-loop.size // (THREADS * width * groups)), 1), constants)
    alignments = geometry.alignments(accesses, plan.dtypes, width)
    return if_aligned(kernel, alignments, partial(_singles, gpu, plan))


def _tiled(gpu: Gpu, plan: ElementwisePlan, row_axis: int, tile: Tile) -> Commands:
    loop, roles = plan.loop, plan.roles
    rows, columns = loop.shape[row_axis], loop.shape[-1]
    reach = columns + (0 if tile.is_one_run else max(tile.skew - 1, 0))
    tiles = loop._replace(shape=(*loop.shape[:-1], reach)).tiled(row_axis, tile.rows, tile.columns)
    accesses: list[Access] = [
        "scalar" if role == "scalar" else "transposed" if axis == row_axis else "single"
        for role, axis in zip(roles, _tiles.transposed_axes(plan), strict=True)
    ]
    wide = geometry.needs_wide_indices(loop)
    spec = TiledSpec(plan.expression, tuple(accesses), tile, len(tiles.shape), wide)
    constants = (
        *(rows, *geometry.divisors((columns,), wide)),
        *(geometry.divisors(tiles.shape, wide), geometry.innermost_first(tiles)),
        [(strides[row_axis], strides[-1]) for strides in loop.strides],
    )
    return command(spec, (tiles.size, 1), constants)
