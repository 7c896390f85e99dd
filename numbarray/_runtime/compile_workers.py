"""Compiling many kernels at once, in other processes, which leave them in the kernel cache.

Numba holds the GIL, so threads would not do. Nor would `multiprocessing`, which runs the user's
script again in each worker. A kernel that fails here is compiled again by its first launch, which
reports the error.
"""

import io
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from .._ir.dtypes import as_dtype
from . import kernel_cache
from .compiling import withhold_notice
from .threads import get_num_threads, start_thread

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


def _feed(worker: Any, jobs: deque[Job], busy: threading.Lock, note: Callable[[], object]) -> None:
    with suppress(Exception), worker:
        is_ready = worker.stdout.read(1)
        while is_ready:
            with busy:
                _Pickler(message := io.BytesIO()).dump(jobs.pop())
                worker.stdin.write(message.getvalue())
                worker.stdin.flush()
                if is_ready := worker.stdout.read(1):
                    kernel_cache.counters.compiled += 1
                    note()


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
    jobs = deque((key, job) for key, job in kernels.items() if kernel_cache.can_add(key))
    if len(jobs) < 2:
        return
    count = min(get_num_threads() - 1, MOST_WORKERS, len(jobs) // KERNELS_PER_WORKER)
    workers: list[tuple[Any, threading.Lock]] = []
    with _progress_bar(len(jobs)) as bar:
        try:
            # Without them, this thread does all the work. A frozen program's executable is itself.
            with suppress(OSError, RuntimeError):
                for _ in range(count if sys.executable and not hasattr(sys, "frozen") else 0):
                    workers.append((_start_worker(), threading.Lock()))
                    given = workers[-1][0], jobs, workers[-1][1], bar.update
                    start_thread(threading.Thread(target=_feed, args=given, daemon=True))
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
