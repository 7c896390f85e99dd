"""Launching a matrix product: its loop over tasks, its workspace and its threads."""

import ctypes
from functools import partial

from .._ir import dtypes
from .._ir.commands import Command, CommandList, Commands, HostFunction, Scratch, Slot, on
from .._ir.dtypes import DType
from .._ir.layout import dense_strides
from .._ir.plans import SMALLEST_TILED_RESULT, Loop, MatmulPlan, sum_of_parts
from .._runtime.buffers import NO_BUFFER
from . import _matmul_blocks as blocking
from . import _matmul_narrow as narrow
from . import _matmul_symmetric as symmetric
from . import _reduce
from ._kernels.specs import MatmulWalkSpec
from ._matmul_kernels import out_copier, right_packer, tile_for
from ._matmul_table import task_loop, walker_table
from ._steps import count_of
from ._tasks import WORK_WITHOUT_GIL, Tasks, for_current_threads
from ._walk import axis_table

OUT, LEFT, RIGHT, SCRATCH = Slot(0), Slot(1), Slot(2), Slot(-1)


def lower(plan: MatmulPlan) -> Commands:
    if narrow.fits(plan):
        return narrow.lower(plan)
    if plan.rows * plan.columns < SMALLEST_TILED_RESULT and narrow.fits(plan.transposed()):
        return on(narrow.lower(plan.transposed()), OUT, RIGHT, LEFT)
    down, across = plan.strides[0]
    if down == plan.dtypes[0].itemsize != across:  # Tiles are stored by rows, so transpose it.
        return on(lower(plan.transposed()), OUT, RIGHT, LEFT)
    depth, is_mirrored = blocking.part_depth(plan), symmetric.may_be_symmetric(plan)
    if depth < plan.depth:
        multiply = _in_parts(plan, depth, is_mirrored)
    else:
        multiply = _for_any_threads(plan, plan.dtypes[0], depth, 0, is_mirrored)
    return CommandList((multiply, symmetric.mirror(plan))) if is_mirrored else multiply


def _in_parts(plan: MatmulPlan, depth: int, is_mirrored: bool) -> Commands:
    """Multiply each part of the depth into a result of its own, and then add those in order."""
    result, summed = plan.dtypes[0], dtypes.widened(plan.dtypes[0])
    shape, parts = (*plan.batch.shape, plan.rows, plan.columns), count_of(plan.depth, depth)
    strides = dense_strides(shape, summed.itemsize)
    part_bytes = shape[0] * strides[0]
    by_parts = plan._replace(
        strides=(strides[-2:], *plan.strides[1:]),
        batch=Loop(plan.batch.shape, (strides[:-2], *plan.batch.strides[1:])),
    )
    multiply = _for_any_threads(by_parts, summed, depth, part_bytes, is_mirrored)

    kept = Loop(shape, (plan.batch.strides[0] + plan.strides[0], strides)).merged()
    total = sum_of_parts(summed, result, kept, Loop((parts,), ((part_bytes,),)))
    steps = on(multiply, SCRATCH, LEFT, RIGHT), on(_reduce.lower(total), OUT, SCRATCH)
    return CommandList(steps, (Scratch(parts * part_bytes),))


def _for_any_threads(
    plan: MatmulPlan, stored: DType, depth: int, part_bytes: int, is_mirrored: bool
) -> Commands:
    """Parts of `depth` are stored as the dtype `stored`, and `part_bytes` apart."""
    blocked = partial(_blocked, plan, stored, depth, part_bytes, is_mirrored)
    return for_current_threads(blocking.most_threads(plan), blocked)


def _blocked(
    plan: MatmulPlan, stored: DType, depth: int, part_bytes: int, is_mirrored: bool, threads: int
) -> Commands:
    summed = dtypes.widened(plan.dtypes[0])
    packer = right_packer(plan, tile_for(summed))
    copy_out = out_copier(stored, summed, plan.strides[0][1])
    blocks = blocking.choose_blocks(plan, packer, depth, bool(copy_out), threads)
    loop, work = task_loop(plan, blocks, part_bytes), blocking.work(plan)
    table = walker_table(plan, blocks, packer, copy_out, len(loop.shape), is_mirrored)
    threads = min(threads, loop.size)
    grid = Tasks(loop.size, work >= WORK_WITHOUT_GIL, threads, work >= blocking.WORK_WORTH_WAKING)
    multiply = Command(MatmulWalkSpec(), ("array",) * 4, (0, 3), grid, (*table, *axis_table(loop)))
    if not (workspace_bytes := table.workers_start + threads * table.worker_bytes):
        return on(multiply, OUT, LEFT, RIGHT, NO_BUFFER)
    steps = [on(multiply, OUT, LEFT, RIGHT, SCRATCH)]
    if table.shared_start:  # The shared blocks' counters start from zero.
        zero = Command(HostFunction(ctypes.memset), ("array", "position", "position"), (0,))
        steps.insert(0, on(zero, SCRATCH, 0, table.shared_start))
    return CommandList(tuple(steps), (Scratch(workspace_bytes),))
