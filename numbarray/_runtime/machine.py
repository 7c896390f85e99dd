"""The cores and the memory that this process may use.

proclimits reads a container's limits, and psutil the machine's memory. They are imported on first
use.
"""

import math
import os
import sys

# Dask and joblib set these in their workers, so that together those do not crowd the machine.
OTHERS_THREAD_VARIABLES = "NUMBA_NUM_THREADS", "OMP_NUM_THREADS"


def usable_cores() -> int:
    import proclimits

    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min(cores, math.ceil(proclimits.get_cpu_limit() or cores))


def default_threads() -> int:
    if text := os.environ.get("NUMBARRAY_NUM_THREADS", "").strip():
        if not text.isdecimal() or int(text) < 1:
            raise ValueError(f"NUMBARRAY_NUM_THREADS must be a positive integer, got {text!r}")
        return int(text)
    for name in OTHERS_THREAD_VARIABLES:
        # OpenMP takes a number for each level of nesting. A bad value is for its owner to refuse.
        text = os.environ.get(name, "").partition(",")[0].strip()
        if text.isdecimal() and int(text):
            return min(int(text), usable_cores())
    return usable_cores()


def memory() -> tuple[int, int]:
    """The free and the total bytes, under the tightest of the limits that apply."""
    import proclimits
    import psutil

    host = psutil.virtual_memory()
    bounds = [(host.available, host.total)]
    if budget := proclimits.get_memory_budget():
        bounds.append((budget.available, budget.limit))
    if limit := _address_space_limit():
        bounds.append((max(limit - psutil.Process().memory_info().vms, 0), limit))
    free, total = map(min, zip(*bounds, strict=True))
    return free, total


def _address_space_limit() -> int | None:
    """That of `ulimit -v` or `ulimit -d`, which both count what NumPy allocates."""
    if sys.platform != "linux":  # Windows has neither, and macOS does not enforce them.
        return None
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((limit for limit in limits if limit != resource.RLIM_INFINITY), default=None)
