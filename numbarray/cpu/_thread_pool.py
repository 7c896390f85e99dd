"""The thread pool of CPU kernels. Workers wait in compiled code, so a hand-off needs no GIL."""

import ctypes
import os
import time
from collections.abc import Callable
from functools import cache, partial

from .._runtime.threads import NoThreadError, start_thread
from ._kernels.specs import WORKER_BYTES, ServeSpec, ShareSpec
from ._loader import Walker, bound_kernel

MOST_THREADS = 512
# How long a helper watches for the next job before it sleeps. A round is a microsecond or two.
SPIN_ROUNDS = 256
SPIN_SECONDS = 2e-4  # About the least that those rounds take.

_helpers: dict[int, Callable[[], object]] = {}  # By the worker's number.
_last_brief_job = 0.0  # When it ended.


def _new_pool() -> int:
    """The address of the workers' zeroed records, which outlive the interpreter as they do."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    address = prototype(("PyMem_RawCalloc", ctypes.pythonapi))(MOST_THREADS + 1, WORKER_BYTES)
    if not address:
        raise MemoryError
    return -(-address // WORKER_BYTES) * WORKER_BYTES


_pool = _new_pool()


@cache
def _share() -> Callable[..., object]:
    return bound_kernel(ShareSpec(), (), release_gil=True)


def _start_helpers(threads: int) -> None:
    """A worker that does not start does no harm, since the others take over its tasks."""
    serve = bound_kernel(ServeSpec(), (), release_gil=True)
    for worker in range(len(_helpers) + 1, threads):
        helper = partial(serve, worker, SPIN_ROUNDS, _pool)
        if _helpers.setdefault(worker, helper) is helper:  # Another caller may have been first.
            try:
                start_thread(helper, daemon=True)
            except NoThreadError:
                del _helpers[worker]
                return


def started(threads: int) -> int:
    """The pool's address, once it has so many workers."""
    if len(_helpers) < threads - 1:
        _start_helpers(threads)
    return _pool


def run_in_pool(run: Walker, tasks: int, threads: int, *operands: int | bytes) -> None:
    """Do `run(start, stop, *operands, worker)` on ranges that together cover `range(tasks)`.

    Calls that run at the same time have different numbers as `worker`, all below `threads`.
    Ctrl-C takes effect afterwards, when no worker still writes memory that the caller may free.
    """
    threads = min(threads, tasks, MOST_THREADS)
    if threads == 1:
        run(0, tasks, *operands)
        return
    _share()(tasks, threads, started(threads), len(operands), *run.args, *operands)


def run_in_pool_if_awake(run: Walker, tasks: int, threads: int, *operands: int) -> None:
    """For a job too brief to wake anyone for, unless a stream of them keeps the helpers up."""
    global _last_brief_job
    in_a_row = time.perf_counter() - _last_brief_job < SPIN_SECONDS
    run_in_pool(run, tasks, threads if in_a_row else 1, *operands)
    _last_brief_job = time.perf_counter()


def _forget_helpers() -> None:
    global _pool
    _pool = _new_pool()
    _helpers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_helpers)
