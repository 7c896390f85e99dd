"""Running the workload in several processes, for the kernels that it leaves in the cache."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Any

from .._fast import entry_points
from .._ir.dtypes import as_dtype
from .._runtime import cache_folder, registry
from .._runtime.compiling import withhold_notice
from .._runtime.device import as_device, default_device
from .._runtime.kernel_cache import counters
from .._runtime.threads import get_num_threads, set_num_threads
from . import workload

USUAL_JOBS = 8  # Each holds a compiler, and for a GPU a context too.


def _start_worker() -> None:
    def end_with_parent(parent: Any) -> None:
        parent.join()
        os._exit(1)

    parent = multiprocessing.parent_process()
    threading.Thread(target=end_with_parent, args=(parent,), daemon=True).start()
    withhold_notice()
    set_num_threads(2)  # The thread pool has kernels too.


def _run(device: str, task: workload.Task) -> int:
    """The number of kernels that the task has compiled."""
    before = counters.compiled
    try:
        with default_device(device) as found:
            workload.run(task)
            found._backend.synchronize(found)
            found._pool.release_cache()
    except Exception as error:
        error.add_note(f"That was in {task.family}, for {task.dtype} on {device}.")
        raise
    return counters.compiled - before


def _build_fast_path() -> int:
    before = counters.compiled
    entry_points.load()
    return counters.compiled - before


def _run_all(jobs: list[tuple[str, workload.Task]], processes: int) -> int:
    from tqdm import tqdm

    compiled, others = 0, set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
    try:
        # A terminal sends Ctrl-C to the workers too. They inherit this, and so ignore it.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            futures = [pool.submit(_build_fast_path), *(pool.submit(_run, *job) for job in jobs)]
        finally:
            signal.signal(signal.SIGINT, handler)
        with tqdm(desc="Compiling", total=len(futures), unit="step", smoothing=0) as bar:
            for future in as_completed(futures):
                compiled += future.result()
                bar.set_postfix(kernels=compiled, refresh=False)
                bar.update()
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        raise
    finally:
        pool.shutdown()
    return compiled


def warm(
    devices: Sequence[str] | None, dtypes: Sequence[str], families: Sequence[str], jobs: int | None
) -> None:
    devices = devices or [name for name in ("cpu", "cuda") if registry.device_count(name)]
    names = list(dict.fromkeys(str(as_device(name)) for name in devices))
    tasks = workload.tasks(families, list(dict.fromkeys(as_dtype(name).name for name in dtypes)))
    if not tasks:
        raise ValueError(f"no kernel of {', '.join(families)} is for {', '.join(dtypes)}")
    if reason := cache_folder.why_unused():
        raise RuntimeError(f"kernels cannot be stored, because {reason}")

    start, began = time.perf_counter(), time.time()
    work = [(name, task) for task in tasks for name in names]
    compiled = _run_all(work, min(jobs or min(get_num_threads(), USUAL_JOBS), len(work)))
    _check_that_they_are_kept(began)
    print(
        f"Compiled {compiled} kernel(s) for {' and '.join(names)} in "
        f"{time.perf_counter() - start:.0f} s, into {cache_folder.location()}"
    )


def _check_that_they_are_kept(began: float) -> None:
    if reason := cache_folder.why_unused():  # The disk may have filled up.
        raise RuntimeError(f"not all kernels were stored, because {reason}")
    folder, bound = cache_folder.location(), cache_folder.bound()
    found = cache_folder.entries(folder) if folder else []
    used = sum(entry.nbytes for entry in found if entry.last_used >= began)
    if used > bound - 2 * bound // cache_folder.SLACK:
        raise RuntimeError("these kernels alone fill the cache: raise NUMBARRAY_CACHE_SIZE")
