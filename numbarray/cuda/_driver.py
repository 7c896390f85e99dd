"""The CUDA driver API, through ctypes. Nothing else in the package calls the driver.

All work happens in each device's primary context, which PyTorch, CuPy and Numba share.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

OUT_OF_MEMORY, DEINITIALIZED = 2, 4
LEGACY_STREAM = 1
_MULTIPROCESSORS, _MAJOR, _MINOR = 16, 75, 76  # CUdevice_attribute
_DEVICE_ORDINAL = 9  # CUpointer_attribute
_DISABLE_TIMING = 2  # CUevent_flags

_FORKED = (
    "CUDA cannot be used in a process that was forked after CUDA had started: "
    "use multiprocessing's 'spawn' start method"
)


class Properties(NamedTuple):
    capability: tuple[int, int]
    multiprocessors: int


class Driver:
    """Methods take a device's index. They leave a context that is current as they found it."""

    def __init__(self) -> None:
        name = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
        try:
            self._library = ctypes.CDLL(name)
        except OSError:
            raise RuntimeError(f"no NVIDIA driver was found ({name} does not load)") from None
        self._process = os.getpid()
        self._contexts: dict[int, c_void_p] = {}
        self.version = self._get(c_int, "cuDriverGetVersion").value
        if self.version < 12000:
            raise RuntimeError(
                f"the NVIDIA driver supports only CUDA {self.version // 1000}, not 12"
            )
        self._call("cuInit", 0)
        # (configuration, function, parameters, None) -> status, in the current context.
        self.launch_kernel = self._library.cuLaunchKernelEx

    def check(self, status: int, action: str) -> None:
        if not status:
            return
        if self.is_forked:
            raise RuntimeError(_FORKED)
        name, text = ctypes.c_char_p(b"unknown"), ctypes.c_char_p(b"")
        self._library.cuGetErrorName(status, byref(name))
        self._library.cuGetErrorString(status, byref(text))
        details = ": ".join((part.value or b"").decode() for part in (name, text))
        kind = MemoryError if status == OUT_OF_MEMORY else RuntimeError
        raise kind(f"{action} failed with CUDA error {status} ({details})")

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._process

    def _call(self, name: str, *arguments: Any) -> None:
        self.check(getattr(self._library, name)(*arguments), name)

    def _get(self, kind: Any, name: str, *arguments: Any) -> Any:
        """Call a function whose first parameter receives the answer."""
        answer = kind()
        self._call(name, byref(answer), *arguments)
        return answer

    @contextmanager
    def context(self, index: int) -> Iterator[None]:
        if self.is_forked:
            raise RuntimeError(_FORKED)
        if index not in self._contexts:
            device = self._get(c_int, "cuDeviceGet", index)
            self._contexts[index] = self._get(c_void_p, "cuDevicePrimaryCtxRetain", device)
        ours, theirs = self._contexts[index], self._get(c_void_p, "cuCtxGetCurrent")
        if theirs.value != ours.value:
            self._call("cuCtxSetCurrent", ours)
        try:
            yield
        finally:
            if theirs.value not in (None, ours.value):
                self._call("cuCtxSetCurrent", theirs)

    def device_count(self) -> int:
        return self._get(c_int, "cuDeviceGetCount").value

    def properties(self, index: int) -> Properties:
        device = self._get(c_int, "cuDeviceGet", index)
        major, minor, multiprocessors = (
            self._get(c_int, "cuDeviceGetAttribute", attribute, device).value
            for attribute in (_MAJOR, _MINOR, _MULTIPROCESSORS)
        )
        return Properties((major, minor), multiprocessors)

    def index_of(self, address: int) -> int:
        index = c_int()
        if self._library.cuPointerGetAttribute(byref(index), _DEVICE_ORDINAL, c_uint64(address)):
            raise ValueError(f"address {address:#x} is not memory that a CUDA device can reach")
        return index.value

    def memory_info(self, index: int) -> tuple[int, int]:
        free, total = c_size_t(), c_size_t()
        with self.context(index):
            self._call("cuMemGetInfo_v2", byref(free), byref(total))
        return free.value, total.value

    def allocate(self, index: int, nbytes: int) -> int:
        with self.context(index):
            return self._get(c_uint64, "cuMemAlloc_v2", c_size_t(nbytes)).value

    def free(self, index: int, address: int) -> None:
        with self.context(index):
            # The driver may, but need not, wait for kernels that still use the block.
            self._call("cuCtxSynchronize")
            self._call("cuMemFree_v2", c_uint64(address))

    def upload(self, index: int, address: int, host_address: int, nbytes: int) -> None:
        with self.context(index):
            self._call(
                "cuMemcpyHtoD_v2", c_uint64(address), c_void_p(host_address), c_size_t(nbytes)
            )

    def download(self, index: int, host_address: int, address: int, nbytes: int) -> None:
        with self.context(index):
            self._call(
                "cuMemcpyDtoH_v2", c_void_p(host_address), c_uint64(address), c_size_t(nbytes)
            )

    def synchronize(self, index: int) -> None:
        with self.context(index):
            self._call("cuCtxSynchronize")

    def order_streams(self, index: int, first: int, second: int) -> None:
        """Make later work on `second` wait for what `first` has pending. The host does not wait."""
        with self.context(index):
            event = self._get(c_void_p, "cuEventCreate", _DISABLE_TIMING)
            try:
                self._call("cuEventRecord", event, c_void_p(first))
                self._call("cuStreamWaitEvent", c_void_p(second), event, 0)
            finally:
                self._call("cuEventDestroy_v2", event)  # It is released once it has happened.

    def load_function(self, index: int, cubin: bytes, name: bytes) -> c_void_p:
        with self.context(index):
            module = self._get(c_void_p, "cuModuleLoadData", cubin)
            return self._get(c_void_p, "cuModuleGetFunction", module, name)
