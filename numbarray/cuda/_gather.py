"""Choosing the kernel of a gather or a scatter."""

from functools import partial

from .._ir import dtypes
from .._ir.commands import CommandList, Commands, Scratch, Slot, if_aligned, on, slots
from .._ir.layout import dense_strides
from .._ir.plans import IndexPlan, Loop
from .._runtime.buffers import NO_BUFFER
from . import _geometry as geometry
from ._gpu import Gpu
from ._kernels.specs import THREADS, VECTOR_BYTES, DuplicateSpec, IndexSpec
from ._launcher import command
from ._scratch import with_filled_scratch

VECTORS_PER_THREAD = 2
SINGLES_PER_THREAD = 8


def lower_gather(gpu: Gpu, plan: IndexPlan) -> Commands:
    return on(_mover(gpu, plan, False, None), *slots(3), NO_BUFFER)


def lower_scatter(gpu: Gpu, plan: IndexPlan) -> Commands:
    shape, (target, values, indices) = plan.loop
    # Along any other axis, elements go to different addresses whatever their index.
    axes = [axis for axis in range(len(shape)) if indices[axis] or not target[axis]]
    if plan.operation or plan.is_distinct or not any(values[axis] for axis in axes):
        return on(_mover(gpu, plan, True, None), *slots(3), NO_BUFFER)

    # Of the elements with duplicate indices, only the last is flagged to be stored.
    indexed, flags = Loop(shape, (target, indices)).take(axes), Slot(-1)
    flag_strides = dict(zip(axes, dense_strides(indexed.shape, 1), strict=True))
    move = _mover(gpu, plan, True, tuple(flag_strides.get(a, 0) for a in range(len(shape))))
    steps = on(_flag_last(gpu, plan, indexed), flags, Slot(2)), on(move, *slots(3), flags)
    return CommandList(steps, (Scratch(indexed.size),))


def _flag_last(gpu: Gpu, plan: IndexPlan, loop: Loop) -> Commands:
    """The operands are the flags and the indices."""
    wide, table_bits = geometry.needs_wide_indices(loop), (2 * loop.size - 1).bit_length()
    constants = (
        *(loop.size, table_bits, (plan.extent, plan.step)),
        *(geometry.divisors(loop.shape, wide), geometry.innermost_first(loop)),
    )
    specs = [DuplicateSpec(plan.index_dtype, len(loop.shape), wide, x) for x in (False, True)]
    passes = [command(spec, (-(-loop.size // THREADS), 1), constants) for spec in specs]
    steps = [on(each, Slot(0), Slot(-1), Slot(1)) for each in passes]
    return with_filled_scratch(gpu, (8 if wide else 4) << table_bits, 0xFF, *steps)


def _mover(
    gpu: Gpu,
    plan: IndexPlan,
    scatters: bool,
    flags: tuple[int, ...] | None,
    widest: int = VECTOR_BYTES,
) -> Commands:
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
    constants = (
        *(loop.size, (plan.extent, plan.step)),
        *(geometry.divisors(loop.shape, wide), geometry.innermost_first(loop)),
    )
    kernel = command(spec, (-(-loop.size // (THREADS * groups)), 1), constants)
    narrower = partial(_mover, gpu, plan, scatters, flags, nbytes // 2)
    return if_aligned(kernel, [nbytes, nbytes] if width else [], narrower)
