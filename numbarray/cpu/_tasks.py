"""A CPU command's grid, which is a range of tasks, and running it on one thread or several."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .._ir.commands import Command, CommandList, Commands, Setting
from .._runtime.threads import get_num_threads
from ._loader import bound_kernel
from ._thread_pool import run_in_pool, run_in_pool_if_awake

# Work is counted in elements of a cheap operation.
WORK_PER_THREAD = 1 << 19  # With less, waking a thread costs more than it saves.
WORK_WITHOUT_GIL = 1 << 13  # With less, taking the GIL back can cost more than the kernel.


class Tasks(NamedTuple):
    stop: int
    releases_gil: bool
    most_threads: int = 1
    wakes_threads: bool = True  # If not, it is shared only with workers that are awake already.
    start: int = 0  # Tasks that several threads share start at 0.


def tasks_for(count: int, work: int) -> Tasks:
    """So many tasks, on as many threads as `work` is worth."""
    return Tasks(count, work >= WORK_WITHOUT_GIL, max(1, min(count, work // WORK_PER_THREAD)))


def for_current_threads(most_threads: int, lower: Callable[[int], Commands]) -> Commands:
    """Commands whose blocks or scratch depend on the number of threads, which users may change."""
    if most_threads == 1:
        return lower(1)
    setting = Setting(get_num_threads, threads := get_num_threads())
    again = partial(for_current_threads, most_threads, lower)
    return CommandList((lower(min(most_threads, threads)),), (), setting, again)


def launcher(command: Command) -> Callable[..., object]:
    stop, releases_gil, most_threads, wakes_threads, start = command.grid
    run = bound_kernel(command.kernel, command.constants, releases_gil)
    if most_threads < 2:
        return partial(run, start, stop)
    share_out = run_in_pool if wakes_threads else run_in_pool_if_awake
    return lambda *operands: share_out(run, stop, min(most_threads, get_num_threads()), *operands)
