"""One card: its properties, each thread's current stream, and its loaded kernels."""

import ctypes
import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar

from .._ir.expression import has_user_operation
from .._runtime import kernel_cache
from ._driver import Driver
from ._kernels.precision_specs import in_single_precision
from ._kernels.specs import Passing, Spec
from ._math_libraries import MathLibraries
from ._ordering import DriverStream, Ordering
from ._quiet import before_importing_numba_cuda

Result = TypeVar("Result")

MOST_FLOAT64_SLOWNESS = 4  # Cards for computing have 2, and those for graphics 32 or 64.
_COMPILER_PACKAGES = (
    *("numba-cuda", "nvidia-nvvm", "nvidia-nvjitlink"),
    *("nvidia-cuda-nvcc-cu12", "nvidia-nvjitlink-cu12"),
)


class _ThreadState(threading.local):
    def __init__(self, default: DriverStream) -> None:
        self.stream = default
        self.outer_streams: list[DriverStream] = []


class Gpu:
    def __init__(self, driver: Driver, index: int) -> None:
        self.driver, self.index = driver, index
        card = driver.properties(index)
        self.name, self.capability = card.name, card.capability
        self.multiprocessors, self.shared_bytes = card.multiprocessors, card.shared_bytes
        self.has_fast_float64 = card.float64_slowness <= MOST_FLOAT64_SLOWNESS
        self._functions: dict[tuple[Spec, Passing], Any] = {}
        self.ordering = Ordering(driver, index)
        self.libraries = MathLibraries(driver, index)
        self.thread = _ThreadState(self.ordering.default)
        self.release_cache: Callable[[], None] = lambda: None  # The pool's, once it has a block.

    @property
    def current_stream(self) -> DriverStream:
        return self.thread.stream

    def is_on_default_stream(self) -> bool:
        return self.thread.stream is self.ordering.default

    def enter_stream(self, stream: DriverStream) -> None:
        self.thread.outer_streams.append(self.thread.stream)
        self.thread.stream = stream

    def leave_stream(self) -> None:
        self.thread.stream = self.thread.outer_streams.pop()

    def with_room(self, call: Callable[..., Result], *arguments: Any) -> Result:
        """Code and threads' stacks need memory too, and the pool may be caching all of it."""
        try:
            return call(*arguments)
        except MemoryError:
            self.release_cache()
        return call(*arguments)

    @cached_property
    def _fingerprint(self) -> bytes:
        target = self.capability, self.driver.version
        return kernel_cache.fingerprint(["cuda/_kernels"], _COMPILER_PACKAGES, target)

    def compile_job(self, spec: Spec, passing: Passing) -> tuple[str, Callable[[], bytes]]:
        """A kernel's key in the cache, and a function that compiles it."""
        spec = spec if self.has_fast_float64 else in_single_precision(spec)
        key = kernel_cache.kernel_key(self._fingerprint, (spec, passing))
        return key, partial(_compile, spec, self.capability, passing)

    def compile_jobs(self, spec: Spec, passing: Passing) -> dict[str, Callable[[], bytes]]:
        is_left = (spec, passing) in self._functions or has_user_operation(spec)
        return {} if is_left else dict([self.compile_job(spec, passing)])

    def function(self, spec: Spec, passing: Passing) -> Any:
        kernel = spec, passing
        if kernel not in self._functions:
            code = kernel_cache.load_or_compile(*self.compile_job(spec, passing))
            name, _, cubin = code.partition(b"\0")
            if kernel not in self._functions:  # Other threads may have waited for the same compile.
                self._functions[kernel] = self.with_room(
                    self.driver.load_function, self.index, cubin, name, spec.shared_bytes
                )
        return self._functions[kernel]

    def function_address(self, spec: Spec, passing: Passing) -> int:
        return ctypes.cast(self.function(spec, passing), ctypes.c_void_p).value or 0


def _compile(spec: Spec, capability: tuple[int, int], passing: Passing) -> bytes:
    before_importing_numba_cuda()
    from ._kernels.compiler import compile_kernel

    name, cubin = compile_kernel(spec, capability, passing)
    return name.encode() + b"\0" + cubin
