"""Choosing the kernel of a gather or a scatter."""

from collections.abc import Callable
from functools import partial

from .._logic import dtypes
from .._logic.layout import dense_strides
from .._logic.plans import IndexPlan, Loop
from .._runtime.backend import Launch
from .._runtime.device import Device
from .._runtime.pool import Allocator
from . import _geometry as geometry
from ._gpu import Gpu
from ._kernels.specs import THREADS, VECTOR_BYTES, ContestSpec, IndexSpec
from ._scratch import filled_scratch

VECTORS_PER_THREAD = 2
SINGLES_PER_THREAD = 8


def gather(gpu: Gpu, plan: IndexPlan) -> Launch:
    move = _mover(gpu, plan, False, None)
    return lambda out, source, indices: move(out, source, indices, 0)


def scatter(gpu: Gpu, device: Device, plan: IndexPlan) -> Launch:
    shape, (target, values, indices) = plan.loop
    # Along any other axis, elements go to different addresses whatever their index.
    axes = [axis for axis in range(len(shape)) if indices[axis] or not target[axis]]
    if plan.operation or plan.is_distinct or not any(values[axis] for axis in axes):
        move = _mover(gpu, plan, True, None)
        return lambda *operands: move(*operands, 0)

    entrants = Loop(shape, (target, indices)).take(axes)
    flag_strides = dict(zip(axes, dense_strides(entrants.shape, 1), strict=True))
    move = _mover(gpu, plan, True, tuple(flag_strides.get(a, 0) for a in range(len(shape))))
    flag_winners = _contest(gpu, device, plan, entrants)
    take_flags = Allocator(device._pool, entrants.size).take

    def launch(target: int, values: int, indices: int) -> None:
        flags = take_flags()
        flag_winners(flags.address, indices)
        move(target, values, indices, flags.address)

    return launch


def _contest(gpu: Gpu, device: Device, plan: IndexPlan, loop: Loop) -> Callable[[int, int], None]:
    wide, table_bits = geometry.needs_wide_indices(loop), (2 * loop.size - 1).bit_length()
    take_table = filled_scratch(gpu, device, (8 if wide else 4) << table_bits, 0xFF)
    constants = (
        *(loop.size, table_bits, (plan.extent, plan.step)),
        *(geometry.divisors(loop.shape, wide), geometry.innermost_first(loop)),
    )
    enter, judge = (
        gpu.launcher(
            ContestSpec(plan.index_dtype, len(loop.shape), wide, judges),
            (-(-loop.size // THREADS), 1),
            constants,
            [False] * 3,
            written=(0, 1),
        )
        for judges in (False, True)
    )

    def flag_winners(flags: int, indices: int) -> None:
        table = take_table()
        enter(flags, table.address, indices)
        judge(flags, table.address, indices)

    return flag_winners


def _mover(
    gpu: Gpu,
    plan: IndexPlan,
    scatters: bool,
    flags: tuple[int, ...] | None,
    widest: int = VECTOR_BYTES,
) -> Launch:
    """Runs that one index serves move as the widest words that their strides allow."""
    shape, itemsize = plan.loop.shape, plan.dtype.itemsize
    strides = (*plan.loop.strides, flags or (0,) * len(shape))
    nbytes, dtype, width = itemsize, plan.dtype, None
    if not plan.operation and [s[-1] for s in strides] == [itemsize, itemsize, 0, 0]:
        steps = (shape[-1] * itemsize, plan.step, *strides[0][:-1], *strides[1][:-1])
        nbytes = widest
        while nbytes > itemsize and any(step % nbytes for step in steps):
            nbytes //= 2
    if nbytes > itemsize:
        dtype, width = (dtypes.UINT32, nbytes // 4) if nbytes >= 4 else (dtypes.UINT16, 1)
        shape = (*shape[:-1], shape[-1] * itemsize // nbytes)
        strides = tuple((*s[:-1], s[-1] and nbytes) for s in strides)
    loop = Loop(shape, strides).merged()
    wide = geometry.needs_wide_indices(loop)
    groups = VECTORS_PER_THREAD if nbytes == VECTOR_BYTES else SINGLES_PER_THREAD
    spec = IndexSpec(
        *(dtype, width, plan.index_dtype, groups, len(loop.shape), wide),
        *(scatters, plan.operation, flags is not None),
    )
    slots = plan.extent, plan.step
    return gpu.launcher(
        spec,
        (-(-loop.size // (THREADS * groups)), 1),
        (loop.size, slots, geometry.divisors(loop.shape, wide), geometry.innermost_first(loop)),
        [False] * 4,
        [nbytes, nbytes] if width else [],
        partial(_mover, gpu, plan, scatters, flags, nbytes // 2),
    )
