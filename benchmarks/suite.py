"""The asv suite: every case's time, peak memory and first call, on one CPU thread or a GPU.

asv's own environments have no CUDA extra. Run the GPU's cases in one that has, with
`asv run --python=same --bench Cuda`.
"""

import tempfile
from typing import ClassVar

import numbarray as na

from .cases import CASES
from .first_call import first_calls
from .libraries import numbarray_library
from .timing import Stopwatch, median_seconds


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
    def setup(self, name: str) -> None:
        super().setup(name)
        na.set_num_threads(1)
        self.scope = numbarray_library(self.device).scope(self.case)
        self._call()

    def _call(self) -> None:
        self.case.evaluate(self.scope)
        self.controls.synchronize()

    def track_time(self, name: str) -> float:
        """Not a `time_` method: after a `setup`, asv times single calls, which blurs small ones."""
        stopwatch = Stopwatch(self.case.statement, self.scope, self.controls.synchronize)
        return median_seconds({name: stopwatch}, self.device)[name]

    def peakmem_process(self, name: str) -> None:
        self._call()

    def track_peak_allocated(self, name: str) -> int:
        """The pool's peak above the inputs: the result, and any scratch space."""
        self.controls.reset_peak_memory_stats()
        before = self.controls.memory_allocated()
        self._call()
        return self.controls.max_memory_allocated() - before

    track_time.unit = "seconds"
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
