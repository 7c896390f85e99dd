"""Launching the distances between two sets of points. A task is a rectangle of the result."""

from functools import partial
from typing import Any

from .._ir.commands import CommandList, Commands, Scratch, Slot, on, slots
from .._ir.dense_plans import DistancePlan
from .._ir.plans import Loop, Role
from ._elementwise import STREAMED_BYTES
from ._kernels import processor
from ._kernels.distance_specs import DistanceSpec
from ._loader import words
from ._steps import even_step
from ._tasks import WORK_PER_THREAD, for_current_threads
from ._walk import walk

TASK_ROWS = 256  # So many points of the first set share the cost of packing the second.
TASK_COLUMNS = 2048
_ROLES: tuple[Role, ...] = ("array", "array", "array", "array", "scalar", "scalar", "array")


def lower(plan: DistancePlan) -> Commands:
    work = plan.rows * plan.columns * (plan.depth + 4)
    return for_current_threads(max(1, work // WORK_PER_THREAD), partial(_in_tasks, plan, work))


def _in_tasks(plan: DistancePlan, work: int, threads: int) -> Commands:
    metric, rows, columns, depth, (left, right) = plan
    spec = DistanceSpec(
        metric, processor.vector_registers()[0], 8 * rows * columns >= STREAMED_BYTES
    )
    cached = processor.level2_bytes() // 2 // (8 * depth)
    width = even_step(columns, min(cached, TASK_COLUMNS), spec.columns)
    loop = Loop((rows, columns), ((8 * columns, 8), (left[0], 0), (0, right[0]), *[(0, 0)] * 4))
    tile, panel_bytes = (0, even_step(rows, TASK_ROWS, spec.rows), width), 8 * width * depth
    command = walk(spec, _ROLES, 1, loop, tile, work, worker_bytes=panel_bytes)
    threads = min(threads, command.grid.most_threads)
    command = command._replace(grid=command.grid._replace(most_threads=threads), writes=(0, 6))
    step = on(command, *slots(5), words((depth, left[1], right[1])), Slot(-1))
    return CommandList((step,), (Scratch(threads * panel_bytes),))


LOWERINGS: dict[str, Any] = {"distances": lower}
