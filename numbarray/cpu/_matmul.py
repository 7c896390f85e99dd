"""Launching a matrix product: its loop over tasks, its workspace and its threads."""

import ctypes
from functools import cache

from .._logic import dtypes
from .._logic.dtypes import DType
from .._logic.layout import dense_strides
from .._logic.plans import Loop, MatmulPlan, sum_of_parts
from .._runtime.backend import Launch
from .._runtime.device import Device
from .._runtime.pool import Allocator
from .._runtime.threads import get_num_threads
from . import _matmul_blocks as blocking
from . import _reduce
from ._kernels.specs import MatmulWalkSpec
from ._loader import bound_kernel
from ._matmul_kernels import out_copier, right_packer, tile_for
from ._matmul_table import task_loop, walker_table
from ._steps import count_of
from ._team import run_in_team, run_in_team_if_awake
from ._walk import WORK_WITHOUT_GIL, axis_table


def prepare(device: Device, plan: MatmulPlan) -> Launch:
    down, across = plan.strides[0]
    if down == plan.dtypes[0].itemsize != across:  # Tiles are stored by rows, so turn it over.
        turned = prepare(device, _transposed(plan))
        return lambda out, left, right: turned(out, right, left)
    depth = blocking.part_depth(plan)
    if depth < plan.depth:
        return _in_parts(device, plan, depth)
    return _for_any_threads(device, plan, plan.dtypes[0], depth, 0)


def _transposed(plan: MatmulPlan) -> MatmulPlan:
    (result, left_type, right_type), (out, left, right) = plan.dtypes, plan.strides
    outs, lefts, rights = plan.batch.strides
    return MatmulPlan(
        *(plan.columns, plan.depth, plan.rows),
        dtypes=(result, right_type, left_type),
        strides=(out[::-1], right[::-1], left[::-1]),
        batch=Loop(plan.batch.shape, (outs, rights, lefts)),
    )


def _in_parts(device: Device, plan: MatmulPlan, depth: int) -> Launch:
    """Multiply each part of the depth into a result of its own, and then add those in order."""
    result, summed = plan.dtypes[0], dtypes.widened(plan.dtypes[0])
    shape, parts = (*plan.batch.shape, plan.rows, plan.columns), count_of(plan.depth, depth)
    strides = dense_strides(shape, summed.itemsize)
    part_bytes = shape[0] * strides[0]
    partial = plan._replace(
        strides=(strides[-2:], *plan.strides[1:]),
        batch=Loop(plan.batch.shape, (strides[:-2], *plan.batch.strides[1:])),
    )
    multiply = _for_any_threads(device, partial, summed, depth, part_bytes)

    kept = Loop(shape, (plan.batch.strides[0] + plan.strides[0], strides)).merged()
    total = sum_of_parts(summed, result, kept, Loop((parts,), ((part_bytes,),)))
    add_up, allocator = _reduce.prepare(device, total), Allocator(device._pool, parts * part_bytes)

    def launch(out: int, left: int, right: int) -> None:
        sums = allocator.take()
        multiply(sums.address, left, right)
        add_up(out, sums.address)

    return launch


def _for_any_threads(
    device: Device, plan: MatmulPlan, stored: DType, depth: int, part_bytes: int
) -> Launch:
    """Parts of `depth` are stored as the dtype `stored`, and `part_bytes` apart."""
    most_threads = blocking.most_threads(plan)

    @cache
    def launcher(threads: int) -> Launch:
        return _launcher(device, plan, stored, depth, part_bytes, threads)

    if most_threads == 1:
        return launcher(1)
    return lambda *operands: launcher(min(most_threads, get_num_threads()))(*operands)


def _launcher(
    device: Device, plan: MatmulPlan, stored: DType, depth: int, part_bytes: int, threads: int
) -> Launch:
    summed = dtypes.widened(plan.dtypes[0])
    packer = right_packer(plan, tile_for(summed))
    copy_out = out_copier(stored, summed, plan.strides[0][1])
    blocks = blocking.choose_blocks(plan, packer, depth, bool(copy_out), threads)
    loop, work = task_loop(plan, blocks, part_bytes), blocking.work(plan)
    table = walker_table(plan, blocks, packer, copy_out, len(loop.shape))
    run = bound_kernel(MatmulWalkSpec(), (*table, *axis_table(loop)), work >= WORK_WITHOUT_GIL)
    tasks, threads = loop.size, min(threads, loop.size)
    allocator = Allocator(device._pool, table.seats_start + threads * table.seat_bytes)
    share_out = run_in_team_if_awake if work < blocking.WORK_WORTH_WAKING else run_in_team

    def in_place(out: int, left: int, right: int) -> None:
        run(0, tasks, out, left, right, 0, 0)

    def alone(out: int, left: int, right: int) -> None:
        workspace = allocator.take()
        run(0, tasks, out, left, right, workspace.address, 0)

    def together(out: int, left: int, right: int) -> None:
        workspace = allocator.take()
        if table.shared_start:
            ctypes.memset(workspace.address, 0, table.shared_start)  # The blocks' counters.
        share_out(run, tasks, threads, out, left, right, workspace.address)

    if threads > 1:
        return together
    return alone if allocator.nbytes else in_place
