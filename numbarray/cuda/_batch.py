"""Choosing who takes an item of a batch, and where its workspace lies."""

from .._ir import dtypes
from .._ir.commands import CommandList, Commands, Scratch, Slot, on, slots
from .._ir.layout import dense_strides
from .._ir.plans import BatchPlan, Loop
from . import _geometry as geometry
from ._gpu import Gpu
from ._kernels.specs import BatchSpec
from ._launcher import command

# Each has a kernel of its own. The smaller it is, the more warps fit on a multiprocessor.
SHARED_BYTES = 3 << 10, 9 << 10, 18 << 10, 48 << 10
LIGHT_COST = 64


def lower(gpu: Gpu, plan: BatchPlan) -> Commands:
    (rows, columns), loop = plan.workspace, plan.loop
    itemsize = dtypes.promote(plan.function.dtype, dtypes.FLOAT64).itemsize
    # Narrow indices are worth another kernel only where small items would be divided into axes.
    wide = bool(rows) or len(loop.shape) == 1 or geometry.needs_wide_indices(loop)
    pitch = rows | 1  # So that a row's elements are in different banks of shared memory.
    nbytes, given = (
        pitch * columns * itemsize,
        (plan.function, plan.roles, plan.outputs, len(loop.shape), len(plan.words), wide),
    )
    if plan.function.extents or not rows:
        is_light = not rows and plan.cost <= LIGHT_COST and not wide
        spec = BatchSpec(*given, "registers", max(rows * columns, 1), rows, is_light)
    elif nbytes <= SHARED_BYTES[-1]:
        spec = BatchSpec(*given, "shared", min(x for x in SHARED_BYTES if x >= nbytes) // itemsize)
    else:
        spec = BatchSpec(*given, "scratch")
        loop = Loop(loop.shape, (*loop.strides, dense_strides(loop.shape, nbytes)))
    axes, strides = geometry.divisors(loop.shape, wide), geometry.innermost_first(loop)
    blocks = -(-loop.size * spec.lanes // spec.threads)
    launch = command(spec, (blocks, 1), (loop.size, axes, strides, plan.words, pitch))
    if spec.place != "scratch":
        return launch
    return CommandList(
        (on(launch, *slots(len(plan.roles)), Slot(-1)),), (Scratch(loop.size * nbytes),)
    )
