"""The driver: loading it, its errors, and which context is current.

Calls go through NVIDIA's cuda-bindings. The few that happen for each launch go through ctypes
instead, because it can pass them memory that is already packed. All work happens in each device's
primary context, which PyTorch, CuPy and Numba share.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

INVALID_VALUE, OUT_OF_MEMORY, NOT_INITIALIZED, INVALID_CONTEXT = 1, 2, 3, 201
# The driver is shutting down, the context was destroyed, or a kernel has faulted. After each of
# these, every call in that context fails.
_LASTING = (4, 214, 226, 700, 702, 709, 710, *range(714, 720), 721, 810, 911)
_NOTHING_TO_RESTORE = nullcontext()

_FORKED = (
    "CUDA cannot be used in a process that was forked after CUDA had started: "
    "use multiprocessing's 'spawn' start method"
)


class DeviceLostError(RuntimeError):
    """A context runs nothing more. Finalizers pass over this, since every other call raises it."""


class _Restoring:
    __slots__ = ("_set_current", "_context")

    def __init__(self, set_current: Callable[[int], None], context: int) -> None:
        self._set_current, self._context = set_current, context

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        self._set_current(self._context)


def load_library() -> Any:
    name = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
    try:
        return ctypes.CDLL(name)
    except OSError:
        raise RuntimeError(f"no NVIDIA driver was found ({name} does not load)") from None


def driver_version(library: Any) -> int:
    """It needs no cuda-bindings, because it decides which ones a user should install."""
    version = ctypes.c_int()
    if status := library.cuDriverGetVersion(ctypes.byref(version)):
        raise RuntimeError(f"cuDriverGetVersion failed with CUDA error {status}")
    if version.value < 12000:
        raise RuntimeError(f"the NVIDIA driver supports only CUDA {version.value // 1000}, not 12")
    return version.value


class Library:
    """`library` is the driver as ctypes loads it, and `bindings` is `cuda.bindings.driver`."""

    def __init__(self, library: Any, bindings: Any) -> None:
        self._library, self._bindings = library, bindings
        self._process, self._is_finalizing = os.getpid(), sys.is_finalizing
        self._contexts: dict[int, int] = {}
        self.version = driver_version(library)
        (status,) = bindings.cuInit(0)
        if status == NOT_INITIALIZED:  # As when another library started it before a fork.
            raise RuntimeError(f"cuInit failed with CUDA error {int(status)}. {_FORKED}")
        self.check(status, "cuInit")

    def address_of(self, name: str) -> int:
        """That of one of the driver's functions, or 0 if the library is written in Python."""
        function = getattr(self._library, name)
        is_native = isinstance(function, ctypes._CFuncPtr)  # type: ignore[attr-defined]
        return (is_native and ctypes.cast(function, ctypes.c_void_p).value) or 0

    def check(self, status: int, action: str) -> None:
        if not (status := int(status)):
            return
        if self.is_forked:
            raise RuntimeError(_FORKED)
        details = [self._describe(f"cuGetError{part}", status) for part in ("Name", "String")]
        message = f"{action} failed with CUDA error {status} ({': '.join(details)})"
        if status in _LASTING:
            raise DeviceLostError(
                f"{message}. The cause may be earlier work, of any library. "
                "This process cannot use the GPU again: restart it"
            )
        raise (MemoryError if status == OUT_OF_MEMORY else RuntimeError)(message)

    def _describe(self, function: str, status: int) -> str:
        """Through ctypes, because the bindings refuse a status that is newer than they are."""
        text = ctypes.c_char_p()
        has_failed = getattr(self._library, function)(status, ctypes.byref(text))
        return "unknown" if has_failed or not text.value else text.value.decode()

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._process

    @property
    def is_gone(self) -> bool:
        """Whether finalizers should leave the driver alone: the process's end releases all."""
        return self._is_finalizing() or self.is_forked

    def _call(self, name: str, *arguments: Any) -> Any:
        """The bindings return a status and then the function's results. This gives the last."""
        results = getattr(self._bindings, name)(*arguments)
        if results[0]:
            self.check(results[0], name)
        return results[-1]

    def start_context(self, index: int) -> None:
        """The first call for a device takes some tenths of a second, without the GIL."""
        if index not in self._contexts and not self.is_forked:
            device = self._call("cuDeviceGet", index)
            self._contexts[index] = int(self._call("cuDevicePrimaryCtxRetain", device))

    def context(self, index: int) -> AbstractContextManager[object]:
        """Make the device's context current; a `with` block then puts back what was.

        The current context is also the current device of PyTorch and CuPy. A thread without one
        is on device 0 for them, so only that context may stay, which speeds up later calls.
        """
        if self.is_forked:
            raise RuntimeError(_FORKED)
        if index not in self._contexts:
            self.start_context(index)
        ours, theirs = self._contexts[index], int(self._call("cuCtxGetCurrent"))
        if theirs == ours:
            return _NOTHING_TO_RESTORE
        may_stay = index == 0 and not theirs
        restoring = _NOTHING_TO_RESTORE if may_stay else _Restoring(self._set_current, theirs)
        self._set_current(ours)
        return restoring

    def _set_current(self, context: int) -> None:
        self._call("cuCtxSetCurrent", context)

    def _release(self, index: int, name: str, handle: int, waits: bool) -> None:
        """For finalizers, in any thread. With `waits`, all work that may use it ends first."""
        if self.is_gone:
            return
        try:
            with self.context(index):
                try:
                    if waits:
                        self._call("cuCtxSynchronize")
                except KeyboardInterrupt:  # It is raised when the wait is over.
                    self._call(name, handle)
                    raise
                self._call(name, handle)
        except DeviceLostError:
            pass
