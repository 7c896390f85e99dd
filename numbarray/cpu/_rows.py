"""Choosing the kernel that folds rows, and what it keeps between its passes."""

import threading
from functools import cache, partial

import numpy as np

from .._ir.commands import Command, Commands, on, slots
from .._ir.dtypes import UINT8
from .._ir.expression import CHEAP_OPERATIONS
from .._ir.passes import passes, varying_values
from .._ir.plans import ADDRESS_ROLES, RowPlan
from .._runtime.buffers import NO_BUFFER, BorrowedBuffer
from .._runtime.host_memory import address_of
from ._elementwise import TILE_ELEMENTS, relative_cost, step_class
from ._kernels.specs import CACHE_LINE, KEPT_STACK_BYTES, RowSpec
from ._steps import round_up
from ._tasks import for_current_threads
from ._walk import walk, with_extra_operand

MOST_KEPT_BYTES = 256 << 10  # More would not stay in the cache from one pass to the next.


def _costly_values(plan: RowPlan) -> frozenset[int]:
    """Those that are slower to compute again, for each element, than to keep."""
    varying, costly = varying_values(plan.expression, plan.varies), set[int]()
    for number, step in enumerate(plan.expression.steps, len(plan.expression.inputs)):
        is_cheap = step.operation in CHEAP_OPERATIONS and costly.isdisjoint(step.arguments)
        if number in varying and not is_cheap:
            costly.add(number)
    return frozenset(costly)


def lower(plan: RowPlan) -> Commands:
    expression, loop, length = plan.expression, plan.loop, plan.loop.shape[-1]
    # A position counts in ones, as an array of bytes would.
    units = [UINT8 if r == "position" else d for r, d in zip(plan.roles, plan.dtypes, strict=True)]
    steps = tuple(map(step_class, (strides[-1] for strides in loop.strides), units))
    positions = tuple(role in ADDRESS_ROLES for role in plan.roles[len(expression.outputs) :])
    spec = RowSpec(
        expression, positions, steps, passes(expression, plan.varies, _costly_values(plan))
    )
    kept_bytes = sum(expression.dtype_of(value).itemsize for value in spec.kept)
    kept_bytes *= round_up(length, CACHE_LINE)
    if kept_bytes > MOST_KEPT_BYTES:
        spec = RowSpec(expression, positions, steps, passes(expression, plan.varies, ()))
    worker_bytes = kept_bytes if KEPT_STACK_BYTES < kept_bytes <= MOST_KEPT_BYTES else 0
    tile = len(loop.shape) - 2, max(1, TILE_ELEMENTS // length), length
    command = walk(
        *(spec, (*plan.roles, "array"), len(expression.outputs), with_extra_operand(loop), tile),
        work=loop.size * relative_cost(expression),
        worker_bytes=worker_bytes,
    )
    if not worker_bytes:
        return on(command, *slots(len(plan.roles)), NO_BUFFER)
    return for_current_threads(command.grid.most_threads, partial(_with_workspace, command))


class _Workspace(threading.local):
    """Room for each worker's kept values, in place of a stack that may be too small for them.

    Like a stack, it belongs to the calling thread, lies outside the pool, and takes memory only
    where it has been touched.
    """

    def __init__(self, workers: int) -> None:
        memory = np.empty(workers * MOST_KEPT_BYTES + CACHE_LINE, UINT8)
        self._address = round_up(address_of(memory), CACHE_LINE)
        self._buffer = BorrowedBuffer(self._address, workers * MOST_KEPT_BYTES, memory, True)


_workspace = cache(_Workspace)


def _with_workspace(command: Command, threads: int) -> Commands:
    last = len(command.roles) - 1
    grid, writes = command.grid._replace(most_threads=threads), (*command.writes, last)
    workspace = _workspace(1 << (threads - 1).bit_length())  # Few sizes, so few are kept.
    return on(command._replace(grid=grid, writes=writes), *slots(last), workspace)
