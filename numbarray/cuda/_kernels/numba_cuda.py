"""Every use of numba-cuda beyond `cuda.jit`, with the workarounds that it needs."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba import cuda, types
from numba.core.compiler_lock import global_compiler_lock
from numba.cuda import dispatcher
from numba.cuda.cudadrv import devicearray, driver
from numba.cuda.extending import intrinsic

__all__ = ["cuda", "device_array", "intrinsic", "to_cubin", "to_ptx"]


@contextmanager
def _compiling_for(capability: tuple[int, int]) -> Iterator[None]:
    with global_compiler_lock:
        # Device functions ask the driver for their target, whatever the kernel's is.
        ask_driver = dispatcher.get_current_device
        dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)
        # numba-cuda reads np.row_stack at its first compile, and NumPy 2.5 has removed it.
        lacks_row_stack = "row_stack" not in vars(np)
        if lacks_row_stack:
            vars(np)["row_stack"] = lambda arrays: np.vstack(arrays)
        try:
            yield
        finally:
            dispatcher.get_current_device = ask_driver
            if lacks_row_stack:
                del vars(np)["row_stack"]


def to_ptx(
    kernel: Any, parameters: tuple[Any, ...], capability: tuple[int, int], bounds: tuple[int, int]
) -> tuple[str, str]:
    """The kernel's entry name and its PTX. It needs no GPU."""
    with _compiling_for(capability):
        signature = types.void(*parameters)
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, cc=capability, launch_bounds=bounds)
    (name,) = re.findall(r"\.entry ([\w$]+)", ptx)
    return name, ptx


def to_cubin(ptx: str, capability: tuple[int, int]) -> bytes:
    """Link here, because a driver refuses PTX from a compiler that is newer than itself."""
    linker = driver._Linker(cc=capability)
    linker.add_ptx(ptx.encode())
    return bytes(linker.complete().code)


def device_array(address: int, nbytes: int, owner: object) -> Any:
    """A `DeviceNDArray` of bytes over memory in the current context, which keeps `owner` alive."""
    memory = driver.MemoryPointer(cuda.current_context(), ctypes.c_void_p(address), nbytes, owner)
    return devicearray.DeviceNDArray((nbytes,), (1,), np.uint8, gpu_data=memory)
