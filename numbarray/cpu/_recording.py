"""A CPU command as instructions of a routine, which do what `_tasks.launcher` does."""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .._ir.commands import Command
from .._ir.symbols import Graph, Word
from .._runtime.threads import get_num_threads
from ._kernels.specs import WalkSpec
from ._loader import KernelAddress, kernel_address, kernel_at
from ._thread_pool import run_in_pool, run_in_pool_if_awake
from ._walk import single_tile


def record(graph: Graph, command: Command, operands: Sequence[Any]) -> None:
    stop, releases_gil, most_threads, wakes_threads, start = command.grid
    words: list[Word] = [
        x._address if role == "array" else graph.block(x) if role == "scalar" else x
        for role, x in zip(command.roles, operands, strict=True)
    ]
    constants = [int(x) if type(x) is KernelAddress else x for x in command.constants]
    if most_threads >= 2:
        table = kernel_address(command.kernel), releases_gil, *constants
        job = graph.block([graph.block(table), stop, most_threads, len(words), *words])
        graph.call_python(_SHARERS[bool(wakes_threads)], job)
    elif command.kernel == WalkSpec(False) and stop == 1:  # One tile needs no walker.
        kernel, strides, rows, columns = single_tile(constants)
        graph.call_c(kernel, (graph.block([*words, *strides]), rows, columns), releases_gil)
    else:
        arguments = graph.block([graph.block(constants), *words, 0])
        graph.call_c(kernel_address(command.kernel), (arguments, start, stop), releases_gil)


def _share_out(run_tasks: Callable[..., None], job: int) -> None:
    words = _WORDS.from_address(job)
    table, tasks, most_threads, count = words[:4]
    run_tasks(kernel_at(table), tasks, min(most_threads, get_num_threads()), *words[4 : 4 + count])


_WORDS = ctypes.c_int64 * 1024  # More than any job has.
_SHARERS = partial(_share_out, run_in_pool_if_awake), partial(_share_out, run_in_pool)
