"""Running a two-dimensional loop kernel over the tiles of a loop of any rank."""

from functools import partial

from .._logic.plans import Loop
from .._runtime.backend import Launch
from .._runtime.threads import get_num_threads
from ._kernels.specs import Spec, WalkSpec
from ._loader import BoundKernel, bound_kernel, kernel_address
from ._team import run_in_team

# Work is counted in elements of a cheap operation.
WORK_PER_THREAD = 1 << 19  # With less, waking a thread costs more than it saves.
WORK_WITHOUT_GIL = 1 << 13  # With less, taking the GIL back can cost more than the kernel.


def with_rows(loop: Loop) -> Loop:
    """The same loop with at least two axes."""
    if len(loop.shape) > 1:
        return loop
    return Loop((1, *loop.shape), tuple((0, *strides) for strides in loop.strides))


def walker(
    spec: Spec, loop: Loop, row_axis: int, rows: int, columns: int, work: int, streams: bool = False
) -> tuple[BoundKernel, int]:
    """Return `run(start, stop, *operands)` over tiles of `rows` by `columns`, and their number."""
    tiles = loop.tiled(row_axis, rows, columns)
    table = [
        *(kernel_address(spec), len(loop.strides), len(tiles.shape)),
        *(rows, loop.shape[row_axis], columns, loop.shape[-1]),
        *(strides[row_axis] for strides in loop.strides),
        *(strides[-1] for strides in loop.strides),
        *axis_table(tiles),
    ]
    return bound_kernel(WalkSpec(streams), table, work >= WORK_WITHOUT_GIL), tiles.size


def axis_table(loop: Loop) -> list[int]:
    """Each axis's extent and strides, innermost first, as the kernels' `advance` reads them."""
    axes = list(zip(loop.shape, *loop.strides, strict=True))
    return [word for axis in reversed(axes) for word in axis]


def launcher(run: BoundKernel, tasks: int, work: int) -> Launch:
    """Run all the tasks, on as many threads as `work` is worth."""
    most_threads = min(tasks, work // WORK_PER_THREAD)
    if most_threads < 2:
        return partial(run, 0, tasks)

    def launch(*operands: int | bytes) -> None:
        run_in_team(run, tasks, min(most_threads, get_num_threads()), *operands)

    return launch
