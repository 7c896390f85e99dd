"""Launching a matrix product: its loop over tasks, its workspace and its threads."""

import ctypes
from functools import cache
from itertools import accumulate

from .._logic import dtypes
from .._logic.dtypes import DType
from .._logic.expression import ExpressionBuilder, conversion
from .._logic.plans import Loop, MatmulPlan, ReductionPlan
from .._runtime.backend import Launch
from .._runtime.device import Device
from .._runtime.pool import Allocator
from .._runtime.threads import get_num_threads
from . import _matmul_blocks as blocking
from . import _reduce
from ._kernels.specs import CACHE_LINE, MatmulTable, MatmulWalkSpec
from ._loader import bound_kernel, kernel_address
from ._matmul_blocks import Blocks
from ._matmul_kernels import left_copier, out_copier, right_packer, tile_for
from ._steps import count_of, round_up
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
    *dense, part_bytes = accumulate(reversed(shape), int.__mul__, initial=summed.itemsize)
    strides = tuple(reversed(dense))
    partial = plan._replace(
        strides=(strides[-2:], *plan.strides[1:]),
        batch=Loop(plan.batch.shape, (strides[:-2], *plan.batch.strides[1:])),
    )
    multiply = _for_any_threads(device, partial, summed, depth, part_bytes)

    builder = ExpressionBuilder(summed, dtypes.FLOAT64)
    epilogue = builder.finish(builder.cast(0, result))
    kept = Loop(shape, (plan.batch.strides[0] + plan.strides[0], strides)).merged()
    reduced = Loop((parts,), ((part_bytes,),))
    total = ReductionPlan("sum", conversion(summed), epilogue, 1.0, kept, reduced)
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


def _task_loop(plan: MatmulPlan, blocks: Blocks, depth: int, part_bytes: int) -> Loop:
    """Over batches, parts, columns and rows, so that neighbours use the same right blocks."""
    (out, left, right), rows, columns = plan.strides, blocks.task_rows, blocks.task_columns
    counts = count_of(plan.depth, depth), count_of(plan.columns, columns), count_of(plan.rows, rows)
    strides = [
        (part_bytes, columns * out[1], rows * out[0]),
        (depth * left[1], 0, rows * left[0]),
        (depth * right[0], columns * right[1], 0),
        (0, 0, rows),
        (depth, 0, 0),
        (0, columns, 0),
        (0, count_of(depth, blocks.block_depth), 0),
    ]
    batches = [*plan.batch.strides, *[(0,) * len(plan.batch.shape)] * 4]
    pairs = zip(batches, strides, strict=True)
    return Loop(plan.batch.shape + counts, tuple(outer + inner for outer, inner in pairs)).merged()


def _launcher(
    device: Device, plan: MatmulPlan, stored: DType, depth: int, part_bytes: int, threads: int
) -> Launch:
    summed = dtypes.widened(plan.dtypes[0])
    tile, size = tile_for(summed), summed.itemsize
    copy_out = out_copier(stored, summed, plan.strides[0][1])
    copy_left, packer = left_copier(plan), right_packer(plan, tile)
    blocks = blocking.choose_blocks(plan, packer, depth, bool(copy_out), threads)
    rows, columns, block_depth = blocks.task_rows, blocks.task_columns, blocks.block_depth
    loop = _task_loop(plan, blocks, depth, part_bytes)
    tasks, threads = loop.size, min(threads, loop.size)

    reals, panel_columns = size // tile.dtype.itemsize, tile.row_bytes // size
    panel_down = min(tile.row_bytes, round_up(columns * size, tile.vector_bytes))
    right_bytes = count_of(columns, panel_columns) * block_depth * reals * panel_down
    right_bytes = round_up(right_bytes, CACHE_LINE) * blocks.packed
    block_rows = min(rows, blocking.COPIED_ROWS) if copy_left else rows
    left_bytes = block_rows * (round_up(block_depth * size, CACHE_LINE) + CACHE_LINE)
    shared_blocks = count_of(plan.columns, columns) * count_of(depth, block_depth) * blocks.shared
    counter_bytes = shared_blocks * CACHE_LINE
    left_offset = 0 if blocks.shared else right_bytes
    stage_offset = left_offset + left_bytes * bool(copy_left)
    seat_bytes = stage_offset + round_up(rows * columns * size, CACHE_LINE) * bool(copy_out)
    by_panel = abs(plan.strides[2][0]) < abs(plan.strides[2][1])  # A piece has long dense lines.
    out, left, right = plan.strides
    table = MatmulTable(
        multiply=kernel_address(tile),
        copy_out=kernel_address(copy_out) if copy_out else 0,
        copy_left=kernel_address(copy_left) if copy_left else 0,
        pack_right=kernel_address(packer) if blocks.packed else 0,
        rows=plan.rows,
        depth=plan.depth,
        columns=plan.columns,
        out_down=out[0],
        out_across=out[1],
        left_down=left[0],
        left_across=left[1],
        right_down=right[0],
        right_across=right[1],
        itemsize=size,
        reals=reals,
        task_rows=rows,
        task_depth=depth,
        task_columns=columns,
        block_rows=block_rows,
        block_depth=block_depth,
        run_depth=blocks.run_depth,
        panel_columns=panel_columns,
        panel_down=panel_down,
        lookahead=blocks.lookahead,
        shared_start=counter_bytes,
        shared_step=right_bytes,
        piece_depth=block_depth if by_panel else blocking.PIECE_DEPTH,
        piece_columns=panel_columns if by_panel else columns,
        seats_start=counter_bytes + shared_blocks * right_bytes,
        seat_bytes=seat_bytes,
        left_offset=left_offset,
        stage_offset=stage_offset,
        rank=len(loop.shape),
    )
    work = blocking.work(plan)
    run = bound_kernel(MatmulWalkSpec(), (*table, *axis_table(loop)), work >= WORK_WITHOUT_GIL)
    nbytes = table.seats_start + threads * seat_bytes
    if not nbytes and threads == 1:
        return lambda out, left, right: run(0, tasks, out, left, right, 0, 0)
    allocator = Allocator(device._pool, nbytes)
    is_brief = threads > 1 and work < blocking.WORK_WORTH_WAKING
    share_out = run_in_team_if_awake if is_brief else run_in_team

    def launch(out: int, left: int, right: int) -> None:
        workspace = allocator.take()
        if counter_bytes:
            ctypes.memset(workspace.address, 0, counter_bytes)
        share_out(run, tasks, threads, out, left, right, workspace.address)

    return launch
