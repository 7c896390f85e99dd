"""Times first calls in a new process, with a kernel cache folder of the caller's choice."""

import json
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numbarray as na

from .case import Case
from .libraries import numbarray_library


class FirstCall(NamedTuple):
    seconds: float
    compiled: int
    loaded: int


def first_calls(cases: list[Case], device: str, cache: str) -> list[FirstCall]:
    """Run each case once, in order, in one new process."""
    # This process's path comes first, so that under asv the child runs the commit being measured.
    path = os.pathsep.join([*sys.path, str(Path(__file__).parent.parent)])
    child = subprocess.run(
        [sys.executable, "-m", __name__, device],
        input=pickle.dumps(cases),
        capture_output=True,
        env=os.environ | {"NUMBARRAY_CACHE_DIR": cache, "PYTHONPATH": path},
    )
    if child.returncode:
        errors = child.stderr.decode(errors="replace")
        raise RuntimeError(f"the new process ended with status {child.returncode}\n{errors}")
    return [FirstCall(*values) for values in json.loads(child.stdout.splitlines()[-1])]


def _first_call(case: Case, device: str) -> FirstCall:
    library = numbarray_library(device)
    scope = library.scope(case)
    before, start = na.kernel_stats(), time.perf_counter()
    case.evaluate(scope)
    library.synchronize()
    seconds, after = time.perf_counter() - start, na.kernel_stats()
    return FirstCall(seconds, *(after[key] - before[key] for key in ("compiled", "loaded")))


if __name__ == "__main__":
    na.set_num_threads(1)
    print(json.dumps([_first_call(case, sys.argv[1]) for case in pickle.load(sys.stdin.buffer)]))
