"""Cutting a matrix product into blocks for threads, and giving each its packing buffers."""

from collections.abc import Callable
from functools import cache

from .._logic import dtypes
from .._logic.plans import Loop, MatmulPlan
from .._runtime.backend import Launch
from .._runtime.device import Device
from .._runtime.pool import Allocator
from .._runtime.threads import get_num_threads, run_in_parallel
from ._kernels import processor
from ._kernels.specs import MatmulSpec
from ._loader import words
from ._walk import walker

PRODUCTS_PER_THREAD = 1 << 22
STAGED_BLOCK = 384, 512  # The most rows and columns of a result that is summed in scratch.


def _round_up(count: int, step: int) -> int:
    return -(-count // step) * step


def _block(plan: MatmulPlan, spec: MatmulSpec, threads: int) -> tuple[int, int]:
    """Rows and columns of one task. Each packs its own operands, so squarer is cheaper."""
    tasks = max(1, threads // plan.batch.size)
    down = min(
        (count for count in range(1, tasks + 1) if tasks % count == 0),
        key=lambda count: plan.columns * count + plan.rows * (tasks // count),
    )
    rows = _round_up(-(-plan.rows // down), spec.tile_rows)
    columns = _round_up(-(-plan.columns // (tasks // down)), spec.tile_columns)
    if spec.staged:
        return min(rows, STAGED_BLOCK[0]), min(columns, STAGED_BLOCK[1])
    return rows, columns


def prepare(device: Device, plan: MatmulPlan) -> Launch:
    result, (out, left, right) = plan.dtypes[0], plan.strides
    staged = dtypes.is_half(result) or out[1] != result.itemsize
    spec = MatmulSpec(plan.dtypes, staged, *processor.vector_registers())
    # To the walker, a product is a loop over the result with two more operands that never move.
    matrices = (out, (left[0], 0), (0, right[1]))
    loop = Loop(
        (*plan.batch.shape, plan.rows, plan.columns),
        tuple(batch + matrix for batch, matrix in zip(plan.batch.strides, matrices, strict=True))
        + ((0,) * (len(plan.batch.shape) + 2),) * 2,
    )
    products = loop.size * plan.depth
    most_threads = max(1, products // PRODUCTS_PER_THREAD)

    @cache
    def schedule(threads: int) -> tuple[Callable[..., object], int, bytes, Allocator]:
        rows, columns = _block(plan, spec, threads)
        run, tasks = walker(spec, loop, len(loop.shape) - 2, rows, columns, products // 8)
        *offsets, nbytes = spec.workspace(rows, plan.depth, columns)
        parameters = words((plan.depth, left[1], right[0], *offsets))
        return run, tasks, parameters, Allocator(device._pool, nbytes)

    def launch(*operands: int) -> None:
        threads = min(most_threads, get_num_threads())
        run, tasks, parameters, allocator = schedule(threads)
        if threads == 1:
            workspace = allocator.take()
            run(0, tasks, *operands, parameters, workspace.address)
            return
        # All taken first, so that running out of memory leaves the result unwritten.
        workspaces = [allocator.take() for _ in range(min(threads, tasks))]
        unused = [workspace.address for workspace in workspaces]
        run_in_parallel(
            lambda start, stop: run(start, stop, *operands, parameters, unused.pop()),
            tasks,
            threads,
        )

    return launch
