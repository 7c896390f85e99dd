"""The number of threads, and a small pool for Python functions that release the GIL.

Numba's own `prange` either aborts under two callers or kills a forked child. Here the caller
works on its own job too, so it never waits for a helper that is busy elsewhere. CPU kernels
have a pool of their own, in `cpu/_thread_pool.py`, which takes over tasks without the GIL.
"""

import _thread
import operator
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import starmap
from typing import SupportsIndex, TypeVar

from .machine import default_threads

Result = TypeVar("Result")

STACK_BYTES = 16 << 20  # Of our own threads. LLVM recurses deeply.

_thread_count: int | None = None
_stack_size_lock = threading.RLock()
_jobs: "queue.SimpleQueue[_Job]" = queue.SimpleQueue()
_helper_count = 0


class NoThreadError(RuntimeError):
    """The system has no more threads, or Python is exiting."""


def away_from_signals(work: Callable[[], Result]) -> Result:
    """Call `work` outside the main thread, where no signal handler runs. Ctrl-C ends only the wait.

    This is for the standard library's locks. An exception at the wrong point of `Thread.start` or
    `Popen.wait` leaves one held for good, or releases it twice.
    """
    if threading.get_ident() != threading.main_thread().ident or sys.is_finalizing():
        return work()
    results: list[Result] = []
    errors: list[BaseException] = []
    done = threading.Lock()
    done.acquire()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        done.release()

    # No handler runs after a step of a loop, so a RuntimeError there is the start's own.
    starting = starmap(_thread.start_new_thread, [(run, ())])
    try:
        for _ in starting:
            break
    except RuntimeError:
        return work()
    done.acquire()
    if errors:
        raise errors.pop()
    return results[0]


def start_thread(run: Callable[[], object], name: str = "numbarray", *, daemon: bool) -> None:
    """Start one of our threads with room on its stack, whatever size the program has chosen.

    The main thread never holds it, because the callback that runs when it dies would drop Ctrl-C.
    """
    if sys.is_finalizing():  # Python 3.11 would wait for ever for the thread to begin.
        raise NoThreadError("no thread can start while Python exits")

    def start() -> None:
        with _stack_size_lock:
            chosen = threading.stack_size(STACK_BYTES)
            try:
                threading.Thread(target=run, name=name, daemon=daemon).start()
            except RuntimeError as error:
                raise NoThreadError(*error.args) from None
            finally:
                threading.stack_size(chosen)

    away_from_signals(start)


@contextmanager
def running_meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Do optional work, which releases the GIL, in another thread during a `with` block."""
    done = threading.Lock()
    done.acquire()

    def run() -> None:
        with suppress(Exception):  # Whoever needs the work done does it again, and gets the error.
            work()
        done.release()

    try:
        start_thread(run, daemon=False)
    except NoThreadError:
        done.release()
    try:
        yield
    finally:
        done.acquire()


def set_num_threads(count: SupportsIndex) -> None:
    """Set the most threads that one CPU operation may use."""
    global _thread_count
    if operator.index(count) < 1:
        raise ValueError(f"the number of threads must be at least 1, got {count}")
    _thread_count = operator.index(count)


def get_num_threads() -> int:
    """The most threads that one CPU operation may use."""
    global _thread_count
    if _thread_count is None:
        _thread_count = default_threads()
    return _thread_count


class _Job:
    def __init__(self, work: Callable[[int, int], object], ranges: list[tuple[int, int]]) -> None:
        self._work: Callable[[int, int], object] | None = work
        self._ranges = ranges
        self._running: list[threading.Lock] = []
        self.errors: list[BaseException] = []

    def run(self) -> None:
        while work := self._work:
            try:
                start, stop = self._ranges.pop()
            except IndexError:
                return
            work(start, stop)

    def assist(self) -> None:
        with (running := threading.Lock()):
            self._running.append(running)
            try:
                self.run()
            except BaseException as error:
                self.errors.append(error)

    def close(self) -> None:
        """Wait for the helpers, even through Ctrl-C: they use memory that the caller may free."""
        self._work = None
        while self._running:
            try:
                with self._running[0]:
                    pass
                del self._running[0]
            except BaseException as interruption:
                self.errors.append(interruption)


def _serve(jobs: "queue.SimpleQueue[_Job]") -> None:
    while True:
        jobs.get().assist()


def run_in_parallel(work: Callable[[int, int], object], tasks: int, most_threads: int) -> None:
    """Call `work(start, stop)` on ranges that together cover `range(tasks)`."""
    global _helper_count
    threads = min(get_num_threads(), most_threads, tasks)
    if threads <= 1:
        work(0, tasks)
        return
    with suppress(NoThreadError):
        while _helper_count < threads - 1:
            start_thread(partial(_serve, _jobs), daemon=True)
            _helper_count += 1
    job = _Job(work, [(tasks * i // threads, tasks * (i + 1) // threads) for i in range(threads)])
    try:
        for _ in range(min(threads - 1, _helper_count)):
            _jobs.put(job)
        job.run()
        job.close()  # Twice, because Ctrl-C may strike just as one of them begins.
    finally:
        job.close()
    if job.errors:
        raise job.errors.pop()


def _forget_helpers() -> None:
    global _jobs, _stack_size_lock, _helper_count
    _jobs, _stack_size_lock, _helper_count = queue.SimpleQueue(), threading.RLock(), 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_helpers)
