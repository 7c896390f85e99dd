"""Compiling kernels in other processes, which leave them in the kernel cache.

Numba holds the GIL, so threads would not do. Nor would `multiprocessing`, which runs the user's
script again in each worker. A kernel that fails here is compiled again by its first launch, which
reports the error.
"""

import atexit
import io
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .._ir.dtypes import as_dtype
from . import kernel_cache
from .compiling import wait_for_compiler, withhold_notice
from .threads import NoThreadError, away_from_signals, get_num_threads, start_thread

MOST_WORKERS = 7
KERNELS_PER_WORKER = 4  # Starting one takes about as long as compiling so many.
QUIET_SECONDS = 2  # Before a terminal shows the progress.

Job: TypeAlias = tuple[str, Callable[[], bytes]]  # A kernel's key, and what compiles it.


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """NumPy would unpickle a copy of a dtype, and kernels may tell dtypes by identity."""
        return (as_dtype, (value.name,)) if isinstance(value, np.dtype) else NotImplemented


def serve() -> None:
    """A worker's whole life. It answers with one byte when it is ready for a job."""
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # Whatever a compiler prints must not be taken for an answer.
    import numba  # noqa: F401 (no job waits for this)

    while answers.write(b"."):
        kernel_cache.load_or_compile(*pickle.load(sys.stdin.buffer))


def _send(worker: Any, job: Job) -> None:
    _Pickler(message := io.BytesIO()).dump(job)
    worker.stdin.write(message.getvalue())
    worker.stdin.flush()


def _feed(worker: Any, jobs: deque[Job], busy: threading.Lock, note: Callable[[], object]) -> None:
    with suppress(Exception), worker:
        is_ready = worker.stdout.read(1)
        while is_ready:
            with busy:
                _send(worker, jobs.pop())
                if is_ready := worker.stdout.read(1):
                    kernel_cache.counters.compiled += 1
                    note()


def _spare_workers() -> int:
    """A frozen program's executable is the program itself, so it can start none."""
    has_python = sys.executable and not hasattr(sys, "frozen")
    return min(get_num_threads() - 1, MOST_WORKERS) if has_python else 0


def _missing(kernels: Mapping[str, Callable[[], bytes]]) -> deque[Job]:
    return deque((key, job) for key, job in kernels.items() if kernel_cache.can_add(key))


def _start_worker() -> Any:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def _progress_bar(total: int) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # It would leave a thread behind.

    withhold_notice()
    Bar.set_lock(threading.RLock())  # Its own lock is one of `multiprocessing`'s.
    options = {"delay": QUIET_SECONDS, "leave": False, "disable": None}
    return Bar(desc="numbarray is compiling", total=total, unit="kernel", **options)


def compile_all(kernels: Mapping[str, Callable[[], bytes]]) -> None:
    jobs = _missing(kernels)
    if len(jobs) < 2:
        return
    count = min(_spare_workers(), len(jobs) // KERNELS_PER_WORKER)
    workers: list[tuple[Any, threading.Lock]] = []
    with _progress_bar(len(jobs)) as bar:
        try:
            with suppress(OSError, NoThreadError):  # Without them, this thread does all the work.
                for _ in range(count):
                    workers.append((_start_worker(), threading.Lock()))
                    given = workers[-1][0], jobs, workers[-1][1], bar.update
                    start_thread(partial(_feed, *given), daemon=True)
            while jobs:
                with suppress(Exception):
                    kernel_cache.load_or_compile(*jobs.popleft())
                    bar.update()
            for _, busy in workers:
                with busy:
                    pass
        finally:
            jobs.clear()
            for worker, _ in workers:
                worker.kill()


class BackgroundCompile:
    """A worker that compiles what the cache lacks while the program goes on, if a core is spare.

    Make it in the compiler's thread, so that no fork inherits the open end of its pipe.
    """

    def __init__(self, kernels: Mapping[str, Callable[[], bytes]]) -> None:
        self._worker: Any = None
        self._parent = os.getpid()
        if _spare_workers() and (jobs := _missing(kernels)):
            with suppress(OSError):
                self._worker = _start_worker()
                # If an exit ended it instead, a short program would start it anew in every run.
                atexit.register(wait_for_compiler, self.wait)
                with self._worker.stdin:
                    for job in jobs:
                        _send(self._worker, job)

    def wait(self, timeout: float | None = None) -> bool:
        """Return whether it has ended. A forked child has no worker to wait for."""
        if self._worker and self._parent == os.getpid():
            try:
                away_from_signals(partial(self._worker.wait, timeout))
            except subprocess.TimeoutExpired:
                return False
            self._worker.stdout.close()
        return True
