"""Choosing the elementwise kernel: vectors, single elements, or tiles through shared memory."""

from functools import cache, partial

from .._logic.plans import ElementwisePlan
from .._runtime.backend import Launch
from . import _geometry as geometry
from ._gpu import Gpu
from ._kernels.specs import THREADS, VECTOR_BYTES, Access, ElementwiseSpec, TiledSpec

VECTORS_PER_THREAD = 2
SINGLES_PER_THREAD = 8
WIDEST_VECTOR = 8  # Elements; the expression is compiled once for each that a thread holds.
SHORTEST_TILE_SIDE = 12  # With a shorter axis, a warp's accesses share cache lines anyway.


def prepare(gpu: Gpu, plan: ElementwisePlan) -> Launch:
    return _tiled(gpu, plan) or _vectors(gpu, plan) or _singles(gpu, plan)


def _vectors(gpu: Gpu, plan: ElementwisePlan) -> Launch | None:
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
    return _linear(gpu, plan, accesses, width, VECTORS_PER_THREAD)


def _singles(gpu: Gpu, plan: ElementwisePlan) -> Launch:
    accesses = [
        geometry.single_access(plan.loop.shape, strides, dtype) if role == "array" else role
        for role, dtype, strides in zip(plan.roles, plan.dtypes, plan.loop.strides, strict=True)
    ]
    is_light = max(dtype.itemsize for dtype in plan.dtypes) <= 4 and len(plan.loop.shape) <= 4
    return _linear(gpu, plan, accesses, 1, SINGLES_PER_THREAD // (1 if is_light else 2))


def _linear(
    gpu: Gpu, plan: ElementwisePlan, accesses: list[Access], width: int, groups: int
) -> Launch:
    loop = plan.loop
    wide = geometry.needs_wide_indices(loop)
    spec = ElementwiseSpec(plan.expression, tuple(accesses), width, groups, len(loop.shape), wide)
    return gpu.launcher(
        spec,
        (-(-loop.size // (THREADS * width * groups)), 1),
        (loop.size, geometry.divisors(loop.shape, wide), geometry.innermost_first(loop)),
        [access == "scalar" for access in accesses],
        [geometry.alignment(a, d, width) for a, d in zip(accesses, plan.dtypes, strict=True)],
        cache(partial(_singles, gpu, plan)),
        range(len(plan.expression.outputs)),
    )


def _tiled(gpu: Gpu, plan: ElementwisePlan) -> Launch | None:
    """Tiles, if some input is densest along another axis than the output."""
    loop, roles, outputs = plan.loop, plan.roles, len(plan.expression.outputs)
    crossed = [loop.crossed_axis(i) if i >= outputs else None for i in range(len(roles))]
    row_axis = next((axis for axis in crossed if axis is not None), None)
    if row_axis is None or "position" in roles:
        return None
    rows, columns = loop.shape[row_axis], loop.shape[-1]
    staged = sum(
        d.itemsize for d, axis in zip(plan.dtypes, crossed, strict=True) if axis == row_axis
    )
    if min(rows, columns) < SHORTEST_TILE_SIDE or staged > 32:
        return None

    def cost(tile: tuple[int, int]) -> float:
        """Padding is wasted work, and a short side wastes part of each cache line at its ends."""
        padded = -(-rows // tile[0]) * -(-columns // tile[1])
        return padded * (1 + 4 / min(tile))

    area = 4096 if staged <= 4 else 2048 if staged <= 8 else 1024
    tile = min(
        ((side, area // side) for side in (64, 32, 128, 16, 256) if area // side >= 16), key=cost
    )
    tiles = loop.tiled(row_axis, *tile)
    accesses: list[Access] = [
        "scalar" if role == "scalar" else "crossed" if axis == row_axis else "single"
        for role, axis in zip(roles, crossed, strict=True)
    ]
    wide = geometry.needs_wide_indices(loop)
    spec = TiledSpec(plan.expression, tuple(accesses), *tile, len(tiles.shape), wide)
    constants = (
        *(rows, columns, geometry.divisors(tiles.shape, wide), geometry.innermost_first(tiles)),
        [(strides[row_axis], strides[-1]) for strides in loop.strides],
    )
    return gpu.launcher(
        spec,
        (tiles.size, 1),
        constants,
        [role == "scalar" for role in roles],
        written=range(outputs),
    )
