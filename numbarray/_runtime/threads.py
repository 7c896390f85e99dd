"""The number of threads, and a small pool for Python functions that release the GIL.

Numba's own `prange` either aborts under two callers or kills a forked child. Here the caller
works on its own job too, so it never waits for a helper that is busy elsewhere. CPU kernels
have a pool of their own, in `cpu/_thread_pool.py`, which takes over tasks without the GIL.
"""

import operator
import os
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import SupportsIndex

from .machine import default_threads

STACK_BYTES = 16 << 20  # Of our own threads. LLVM recurses deeply.

_thread_count: int | None = None
_stack_size_lock = threading.RLock()
_jobs: "queue.SimpleQueue[_Job]" = queue.SimpleQueue()
_helpers: list[threading.Thread] = []


def start_thread(thread: threading.Thread) -> None:
    """Start one of our threads with room on its stack, whatever size the program has chosen."""
    with _stack_size_lock:
        chosen = threading.stack_size(STACK_BYTES)
        try:
            thread.start()
        finally:
            threading.stack_size(chosen)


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
        start_thread(threading.Thread(target=run, name="numbarray", daemon=False))
    except RuntimeError:  # The system has no more threads, or Python is exiting.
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
    threads = min(get_num_threads(), most_threads, tasks)
    if threads <= 1:
        work(0, tasks)
        return
    while len(_helpers) < threads - 1:
        helper = threading.Thread(target=_serve, args=(_jobs,), name="numbarray", daemon=True)
        try:
            start_thread(helper)
        except RuntimeError:  # The system has no more threads, or Python is exiting.
            break
        _helpers.append(helper)
    job = _Job(work, [(tasks * i // threads, tasks * (i + 1) // threads) for i in range(threads)])
    try:
        for _ in range(min(threads - 1, len(_helpers))):
            _jobs.put(job)
        job.run()
        job.close()  # Twice, because Ctrl-C may strike just as one of them begins.
    finally:
        job.close()
    if job.errors:
        raise job.errors.pop()


def _forget_helpers() -> None:
    global _jobs, _stack_size_lock
    _jobs, _stack_size_lock = queue.SimpleQueue(), threading.RLock()
    _helpers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_helpers)
