"""The asv suite: every case's time, peak memory and first call, on one CPU thread or a GPU.

It has a folder to itself, because asv imports every module in that folder. asv's own environments
have no CUDA extra. Run the GPU's cases in one that has, with `asv run --python=same --bench Cuda`.
"""

import sys
import tempfile
import time
import timeit
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numbarray as na

# Only now, and last, so that numbarray is the commit that asv has installed and not the checkout.
sys.path.append(str(Path(__file__).parents[2]))

from benchmarks.cases import CASES
from benchmarks.first_call import first_calls
from benchmarks.libraries import numbarray_library
from benchmarks.timing import BATCH_SECONDS


def _synchronized_time() -> float:
    na.cuda.synchronize()
    return time.perf_counter()


# The thread's own time leaves out what other programs take, which would pass for a slowdown.
CLOCKS = {"cpu": time.thread_time, "cuda": _synchronized_time}


@cache
def _prepared(device: str, name: str) -> tuple[dict[str, Any], timeit.Timer, int]:
    """A case's inputs, its timer, and the calls in a batch. asv sets up before each sample."""
    na.set_num_threads(1)
    case = CASES[device][name]
    scope = numbarray_library(device).scope(case)
    timer = timeit.Timer(case.statement, timer=CLOCKS[device], globals=scope)
    timer.timeit(1)  # Compiles, and fills the memory pool.
    calls, seconds = timer.autorange()
    return scope, timer, max(1, round(calls * BATCH_SECONDS[device] / seconds))


class _OnDevice:
    device: str
    param_names = ("case",)
    timeout = 300

    def setup(self, name: str) -> None:
        self.controls = getattr(na, self.device)
        if not self.controls.is_available():
            raise NotImplementedError(f"no {self.device} device")  # How asv is told to skip.
        self.case = CASES[self.device][name]


class _Warm(_OnDevice):
    rounds, repeat = 3, 5
    _seconds = 0.0

    def setup(self, name: str) -> None:
        super().setup(name)
        self.scope, self._batch, self._calls = _prepared(self.device, name)

    def _call(self) -> None:
        self.case.evaluate(self.scope)
        self.controls.synchronize()

    def timer(self) -> float:
        """The clock that asv reads. With a real one it times single calls, which blurs them."""
        return self._seconds

    def time_call(self, name: str) -> None:
        """Run a batch, and move the clock on by the time of one call."""
        self._seconds += self._batch.timeit(self._calls) / self._calls

    def peakmem_process(self, name: str) -> None:
        self._call()

    def track_peak_allocated(self, name: str) -> int:
        """The pool's peak above the inputs: the result, and any scratch space."""
        self.controls.reset_peak_memory_stats()
        before = self.controls.memory_allocated()
        self._call()
        return self.controls.max_memory_allocated() - before

    track_peak_allocated.unit = "bytes"


class _FirstCall(_OnDevice):
    def track_cold(self, name: str) -> float:
        with tempfile.TemporaryDirectory() as cache:
            return first_calls([self.case], self.device, cache)[0].seconds

    def track_cached(self, name: str) -> float:
        with tempfile.TemporaryDirectory() as cache:
            first_calls([self.case], self.device, cache)
            return first_calls([self.case], self.device, cache)[0].seconds

    track_cold.unit = track_cached.unit = "seconds"


class Cpu(_Warm):
    device = "cpu"
    params: ClassVar = list(CASES[device])


class Cuda(_Warm):
    device = "cuda"
    params: ClassVar = list(CASES[device])


class CpuFirstCall(_FirstCall):
    device, params = Cpu.device, Cpu.params


class CudaFirstCall(_FirstCall):
    device, params = Cuda.device, Cuda.params
