"""Launching a window function. A thread takes whole tiles."""

import math
from typing import Any

from .._ir.commands import Command, CommandList, Commands, Scratch, Slot, arrays, on, slots
from .._ir.windows import WindowFunction, WindowPlan
from ._kernels import processor
from ._kernels.specs import (
    CACHE_LINE,
    WindowEmitSpec,
    WindowFoldSpec,
    WindowStageSpec,
    WindowWalkSpec,
)
from ._loader import KernelAddress
from ._steps import round_up
from ._tasks import for_current_threads, tasks_for

# Each tap waits for the one before, so a pack is several vectors. A network needs the registers.
VECTORS_A_PACK = 4


def lanes(function: WindowFunction) -> int:
    vectors = 1 if function.network else VECTORS_A_PACK
    return vectors * processor.vector_registers()[0] // function.staged.itemsize


def _loop_kernels(function: WindowFunction) -> list[KernelAddress]:
    """Each is told only what it depends on, so that other functions can share it."""
    is_rank, dtype = function.fold == "rank", function.carrier
    plain = WindowFunction("rank" if is_rank else "sum", dtype, dtype, dtype)
    plain = plain._replace(network=function.network and (0, ()))
    emitted = plain._replace(fold="mean") if function.fold == "mean" else plain
    specs = (
        WindowStageSpec(plain._replace(source=function.source)),
        WindowFoldSpec(function._replace(source=dtype, result=dtype), lanes(function)),
        WindowEmitSpec(emitted._replace(result=function.result)),
    )
    return list(map(KernelAddress, specs))


def lower(plan: WindowPlan) -> Commands:
    whole, plane, row = (pitch * plan.function.staged.itemsize for pitch in plan.pitches)
    worker_bytes = whole + row + round_up(8 * plan.pitches[2], CACHE_LINE)
    table: list[Any] = [*(word for axis in plan.axes for word in axis), *plan.taps, *plan.border]
    table += *_loop_kernels(plan.function), worker_bytes, whole, plane, row
    work = math.prod(axis.outputs for axis in plan.axes) * (2 + math.prod(plan.taps[:3]) // 2)
    grid = tasks_for(math.prod(axis.tiles for axis in plan.axes), work)

    def on_threads(threads: int) -> Commands:
        tasks = grid._replace(most_threads=threads)
        launch = on(Command(WindowWalkSpec(), arrays(4), (0, 3), tasks, table), *slots(3), Slot(-1))
        return CommandList((launch,), (Scratch(threads * worker_bytes),))

    return for_current_threads(grid.most_threads, on_threads)
