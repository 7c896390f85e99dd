"""Describing a blocked matrix product to its walker: the tasks, and the workspace's layout."""

from .._ir import dtypes
from .._ir.plans import Loop, MatmulPlan
from ._kernels.specs import CACHE_LINE, MatmulTable, PackSpec, Spec
from ._loader import KernelAddress
from ._matmul_blocks import Blocks
from ._matmul_kernels import left_copier
from ._steps import count_of, round_up

PIECE_DEPTH = 32  # Rows of a shared block that a thread claims for packing at a time.


def task_loop(plan: MatmulPlan, blocks: Blocks, part_bytes: int) -> Loop:
    """Over batches, parts, columns and rows, so that neighbours use the same right blocks."""
    (out, left, right), rows, columns = plan.strides, blocks.task_rows, blocks.task_columns
    depth = blocks.task_depth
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


def walker_table(
    plan: MatmulPlan,
    blocks: Blocks,
    packer: PackSpec,
    copy_out: Spec | None,
    rank: int,
    is_mirrored: bool,
) -> MatmulTable:
    tile, size, copy_left = packer.tile, dtypes.widened(plan.dtypes[0]).itemsize, left_copier(plan)
    rows, depth, columns = blocks.task_rows, blocks.task_depth, blocks.task_columns
    block_depth = blocks.block_depth
    reals, panel_columns = size // tile.dtype.itemsize, tile.row_bytes // size
    panel_down = min(tile.row_bytes, round_up(columns * size, tile.vector_bytes))
    right_bytes = count_of(columns, panel_columns) * block_depth * reals * panel_down
    right_bytes = round_up(right_bytes, CACHE_LINE) * blocks.packed
    left_bytes = blocks.block_rows * (round_up(block_depth * size, CACHE_LINE) + CACHE_LINE)
    shared_blocks = count_of(plan.columns, columns) * count_of(depth, block_depth) * blocks.shared
    counter_bytes = shared_blocks * CACHE_LINE
    left_offset = 0 if blocks.shared else right_bytes
    stage_offset = left_offset + left_bytes * bool(copy_left)
    worker_bytes = stage_offset + round_up(rows * columns * size, CACHE_LINE) * bool(copy_out)
    by_panel = abs(plan.strides[2][0]) < abs(plan.strides[2][1])  # A piece has long dense lines.
    out, left, right = plan.strides
    return MatmulTable(
        multiply=KernelAddress(tile),
        copy_out=KernelAddress(copy_out) if copy_out else 0,
        copy_left=KernelAddress(copy_left) if copy_left else 0,
        pack_right=KernelAddress(packer) if blocks.packed else 0,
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
        may_be_symmetric=int(is_mirrored),
        task_rows=rows,
        task_depth=depth,
        task_columns=columns,
        block_rows=blocks.block_rows,
        block_depth=block_depth,
        run_depth=blocks.run_depth,
        panel_columns=panel_columns,
        panel_down=panel_down,
        lookahead=blocks.lookahead,
        shared_start=counter_bytes,
        shared_step=right_bytes,
        piece_depth=block_depth if by_panel else PIECE_DEPTH,
        piece_columns=panel_columns if by_panel else columns,
        workers_start=counter_bytes + shared_blocks * right_bytes,
        worker_bytes=worker_bytes,
        left_offset=left_offset,
        stage_offset=stage_offset,
        rank=rank,
    )
