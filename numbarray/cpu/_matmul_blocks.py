"""Cutting a matrix product into tasks for threads, and those into blocks for caches.

Only the parts and runs of the depth decide how a sum is rounded, and they follow from the
product alone. Everything else may follow the number of threads and the size of the cache.
"""

from typing import NamedTuple

from .._ir import dtypes
from .._ir.plans import MatmulPlan
from ._kernels import processor
from ._kernels.specs import CACHE_LINE, PackSpec
from ._matmul_kernels import can_skip, left_copier
from ._steps import count_of, even_step, round_up

# Work is counted in vector multiply-adds.
WORK_PER_THREAD = 1 << 15  # With less, a thread that is awake costs more than it saves.
WORK_WORTH_WAKING = 1 << 20  # With less, a lone product is over before a sleeping thread arrives.
WORK_PER_LINE = 8  # To fetch a cache line of an operand.

LONGEST_RUN = 384  # Real terms that are summed in registers before they join the result.
LEVEL2_SHARE = 0.5  # Of that cache, for a block of the right matrix.
COPIED_ROWS = 48  # Of the left matrix at a time: whole tiles, and whole transposed squares.
STAGED_BYTES = 1 << 20  # The most that a task sums in scratch.

# Packing the right matrix does not pay if it is small, or if few rows of the left one use it.
UNPACKED_BYTES = 32 << 10
UNPACKED_ALIGNED_BYTES = 128 << 10  # If its rows are whole vectors, so loads do not straddle lines.
FEW_ROWS = 12
STREAMED_RUN = 32  # Rows of a large unpacked matrix that are read side by side.
LOOKAHEAD_BYTES = 256

# Threads pack one copy of the right matrix together if its size is in this range.
SHARED_BYTES = 1 << 20, 32 << 20

# A task costs as much as if it had this many more rows or columns, to fetch and pack its factors.
PACKING_ROWS, FETCHING_ROWS = 32, 16
COPYING_COLUMNS, FETCHING_COLUMNS = 48, 24
STRAGGLING = 0.125  # How much of a task the last thread is expected to finish after the others.

WANTED_TASKS = 32  # Fixed, so that the result's bits do not depend on the number of threads.
SMALLEST_TASK = 96, 2048  # Rows and columns; a result with too few of these has its depth cut.
READS_PER_PARTIAL_SUM = 16  # The least, so that adding up the parts takes little of the time.


class Blocks(NamedTuple):
    task_rows: int
    task_depth: int
    task_columns: int
    block_rows: int
    block_depth: int
    run_depth: int
    lookahead: int
    packed: bool  # Whether the right matrix is.
    shared: bool  # Whether all the threads use one packed copy of it.


def work(plan: MatmulPlan) -> int:
    """An estimate of the product's work."""
    summed, vector_bytes = dtypes.widened(plan.dtypes[0]), processor.vector_registers()[0]
    vectors = count_of(plan.columns * summed.itemsize, vector_bytes)
    arithmetic = plan.rows * plan.depth * vectors * (2 if summed.kind == "c" else 1)
    elements = (plan.rows + plan.columns) * plan.depth + plan.rows * plan.columns
    return plan.batch.size * (arithmetic + elements * summed.itemsize // CACHE_LINE * WORK_PER_LINE)


def most_threads(plan: MatmulPlan) -> int:
    return max(1, work(plan) // WORK_PER_THREAD)


def part_depth(plan: MatmulPlan) -> int:
    """The depth of one task. If it is not the whole, the parts' results are added afterwards."""
    rows, depth, columns = plan[:3]
    tasks = plan.batch.size * count_of(rows, SMALLEST_TASK[0]) * count_of(columns, SMALLEST_TASK[1])
    parts = min(
        WANTED_TASKS // tasks,
        most_threads(plan) // tasks,
        depth * (rows + columns) // (READS_PER_PARTIAL_SUM * rows * columns),
    )
    return round_up(count_of(depth, parts), 16) if parts > 1 else depth


def choose_blocks(
    plan: MatmulPlan, packer: PackSpec, depth: int, staged: bool, threads: int
) -> Blocks:
    """`depth` is that of a task, and `staged` is whether a task sums in scratch."""
    summed, tile = dtypes.widened(plan.dtypes[0]), packer.tile
    size, reals = summed.itemsize, summed.itemsize // tile.dtype.itemsize
    panel, products = tile.row_bytes // size, plan.batch.size * count_of(plan.depth, depth)
    cache = int(processor.level2_bytes() * LEVEL2_SHARE) // (size * reals)  # In packed elements.

    run = even_step(depth, LONGEST_RUN // reals, 16)
    down = abs(plan.strides[2][0])
    small = UNPACKED_BYTES if down % tile.vector_bytes else UNPACKED_ALIGNED_BYTES
    is_compact = depth * down <= small or down <= tile.row_bytes
    packed = not (can_skip(packer, plan.columns) and (is_compact or plan.rows <= FEW_ROWS))
    streamed = not (packed or is_compact)
    if streamed:
        run = STREAMED_RUN
    widest = cache // (run + 2 * plan.rows if streamed else run)

    packed_bytes = depth * round_up(plan.columns, panel) * size * reals
    shared = packed and threads > products == 1
    shared = shared and SHARED_BYTES[0] <= packed_bytes <= SHARED_BYTES[1]
    rows, columns = plan.rows, even_step(plan.columns, widest, panel)
    if threads > 1:
        extra_rows = PACKING_ROWS if packed and not shared else FETCHING_ROWS
        extra_columns = COPYING_COLUMNS if left_copier(plan) else FETCHING_COLUMNS
        unit, extra = (tile.rows, max(1, panel // 2)), (extra_rows, extra_columns)
        rows, columns = _quickest_task(plan, products, threads, columns, unit, extra)
    columns = min(columns, plan.columns)
    if staged:
        rows = even_step(rows, STAGED_BYTES // (columns * size), tile.rows)
    rows = min(rows, plan.rows)

    # A narrow block has room for several runs, so the left matrix is read in longer lines.
    runs = 1 if streamed else max(1, cache // (run * (max(columns, panel) + COPIED_ROWS)))
    return Blocks(
        task_rows=rows,
        task_depth=depth,
        task_columns=columns,
        block_rows=min(rows, COPIED_ROWS) if left_copier(plan) else rows,
        block_depth=min(depth, runs * run),
        run_depth=run,
        lookahead=LOOKAHEAD_BYTES if streamed else 0,
        packed=packed,
        shared=shared and rows < plan.rows,
    )


def _quickest_task(
    plan: MatmulPlan,
    products: int,
    threads: int,
    widest: int,
    unit: tuple[int, int],
    extra: tuple[int, int],
) -> tuple[int, int]:
    """The rows and columns that end soonest. Small tasks share out evenly, but fetch more."""

    def duration(task: tuple[int, int]) -> float:
        rows, columns = task
        tasks = products * count_of(plan.rows, rows) * count_of(plan.columns, columns)
        cost = rows * columns + extra[0] * columns + extra[1] * rows
        return (count_of(tasks, threads) + STRAGGLING) * cost

    def cuts(total: int, fewest: int, step: int) -> set[int]:
        counts = range(fewest, fewest + count_of(4 * threads, products))
        return {round_up(count_of(total, count), step) for count in counts}

    heights = sorted(cuts(plan.rows, 1, unit[0]))
    widths = sorted(cuts(plan.columns, count_of(plan.columns, widest), unit[1]))
    return min(((rows, columns) for rows in heights for columns in widths), key=duration)
