"""The helper threads of CPU kernels. They live in compiled code, so a hand-off needs no GIL."""

import ctypes
import os
import threading
import time
from collections.abc import Callable
from functools import cache

from ._kernels.specs import SEAT_BYTES, ServeSpec, ShareSpec
from ._loader import BoundKernel, bound_kernel

MOST_THREADS = 512
# How long a helper watches for the next job before it sleeps. A round is a microsecond or two.
WATCHFUL_ROUNDS = 256
WATCHFUL_SECONDS = 2e-4  # About the least that those rounds take.

_helpers: dict[int, threading.Thread] = {}  # By seat.
_last_brief_job = 0.0  # When it ended.


def _new_team() -> int:
    """The address of zeroed seats. They are never freed: helpers outlive the interpreter."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    address = prototype(("PyMem_RawCalloc", ctypes.pythonapi))(MOST_THREADS + 1, SEAT_BYTES)
    if not address:
        raise MemoryError
    return -(-address // SEAT_BYTES) * SEAT_BYTES


_team = _new_team()


@cache
def _share() -> Callable[..., object]:
    return bound_kernel(ShareSpec(), (), release_gil=True)


def _start_helpers(threads: int) -> None:
    """A seat that stays empty does no harm, since the others take over its tasks."""
    serve = bound_kernel(ServeSpec(), (), release_gil=True)
    for seat in range(len(_helpers) + 1, threads):
        arguments = seat, WATCHFUL_ROUNDS, _team
        helper = threading.Thread(target=serve, args=arguments, name="numbarray", daemon=True)
        if _helpers.setdefault(seat, helper) is helper:  # Another caller may have been first.
            try:
                helper.start()
            except RuntimeError:  # The system has no more threads, or Python is exiting.
                del _helpers[seat]
                return


def run_in_team(run: BoundKernel, tasks: int, threads: int, *operands: int | bytes) -> None:
    """Do `run(start, stop, *operands, seat)` on ranges that together cover `range(tasks)`.

    Calls that run at the same time have different seats, all below `threads`. Ctrl-C takes
    effect afterwards, when no helper is still writing memory that the caller may free.
    """
    threads = min(threads, tasks, MOST_THREADS)
    if threads == 1:
        run(0, tasks, *operands, 0)
        return
    if len(_helpers) < threads - 1:
        _start_helpers(threads)
    _share()(tasks, threads, _team, len(operands), *run.args, *operands)


def run_in_team_if_awake(run: BoundKernel, tasks: int, threads: int, *operands: int) -> None:
    """For a job too brief to wake anyone for, unless a stream of them keeps the helpers up."""
    global _last_brief_job
    in_a_row = time.perf_counter() - _last_brief_job < WATCHFUL_SECONDS
    run_in_team(run, tasks, threads if in_a_row else 1, *operands)
    _last_brief_job = time.perf_counter()


def _forget_helpers() -> None:
    global _team
    _team = _new_team()
    _helpers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_helpers)
