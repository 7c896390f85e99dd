"""What our own kernels need of numba-cuda beyond `cuda.jit`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, TypeAlias

from numba import cuda, types
from numba.core.compiler_lock import global_compiler_lock
from numba.cuda import dispatcher
from numba.cuda.cudadrv import driver
from numba.cuda.extending import intrinsic

from .specs import resident_threads

__all__ = ["cuda", "intrinsic", "to_cubin", "to_ptx"]

Architecture: TypeAlias = tuple[int, int] | tuple[int, int, str]
TENSOR_MAPS = "tensor_maps"
_WAIT = "griddepcontrol.wait;"
_VERSION_REFUSAL = re.compile(r"Unsupported \.version ([\d.]+); current version is '([\d.]+)'")


@contextmanager
def _compiling_for(capability: Architecture) -> Iterator[None]:
    with global_compiler_lock:
        # Device functions ask the driver for their target, whatever the kernel's is.
        ask_driver = getattr(dispatcher, "get_current_device", None)
        if ask_driver is None:
            raise RuntimeError("this version of numba-cuda finds a function's target in a new way")
        dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)
        try:
            yield
        finally:
            dispatcher.get_current_device = ask_driver


def to_ptx(
    kernel: Any, parameters: tuple[Any, ...], capability: Architecture, bounds: tuple[int, int]
) -> tuple[str, str]:
    """The kernel's entry name and its PTX. It needs no GPU.

    `bounds` are the threads of a block, and the blocks that should fit on a multiprocessor.
    """
    threads, blocks = bounds
    # The assembler ignores a bound that cannot be met, and then nothing caps the registers.
    bounds = threads, min(blocks, resident_threads(capability[:2]) // threads)
    with _compiling_for(capability):
        signature = types.void(*parameters)
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, cc=capability, launch_bounds=bounds)
    (name,) = re.findall(r"\.entry ([\w$]+)", ptx)
    target = "sm_" + "".join(map(str, capability))
    if not re.search(rf"(?m)^\.target {target}\b", ptx):
        raise RuntimeError(f"this version of numba-cuda did not compile for {target}")
    return name, ptx


def with_tensor_maps(ptx: str, nbytes: int) -> str:
    """Turn a kernel's last parameter, an unused word, into aligned bytes named `TENSOR_MAPS`.

    The TMA reads its maps from the parameters, and Numba cannot declare one of that kind.
    """
    declaration = f".param .align 64 .b8 {TENSOR_MAPS}[{nbytes}]"
    ptx, found = re.subn(
        r"\.param \.[ub]64 [\w$]+_param_\d+(?=\s*\)\s*\.maxntid)", declaration, ptx
    )
    if found != 1:
        raise RuntimeError("this version of numba-cuda declares a kernel's parameters in a new way")
    return ptx


def with_wait_at_start(ptx: str) -> str:
    """Make every thread first wait for the previous kernel to end, and for its writes to arrive.

    Here no kernel can forget it, and the compiler cannot move a load ahead of it.
    """
    ptx, found = re.subn(r"\.entry [^{]*\{", rf"\g<0>\n\t{_WAIT}", ptx)
    if found != 1:
        raise RuntimeError("this version of numba-cuda declares a kernel in a new way")
    return ptx


def to_cubin(ptx: str, capability: Architecture) -> bytes:
    """Link here, because a driver refuses PTX from a compiler that is newer than itself."""
    try:
        return _link(ptx, capability)
    except Exception as error:  # Its type varies with the linker and its version.
        refusal = _VERSION_REFUSAL.search(str(error))
        if not refusal:
            raise
    # PyTorch pins the linker but not the compiler. A compiler declares its own version of PTX,
    # whichever instructions it has used, and the linker still refuses any that it does not know.
    declared, known = refusal.groups()
    try:
        return _link(re.sub(r"(?m)^[ \t]*\.version\s+[\d.]+", f".version {known}", ptx), capability)
    except Exception as error:
        raise RuntimeError(
            f"the linker knows PTX {known}, and this kernel's is {declared}: upgrade "
            f"nvidia-nvjitlink, or nvidia-nvjitlink-cu12 for CUDA 12.\n{error}"
        ) from None


def _link(ptx: str, capability: Architecture) -> bytes:
    linker = driver._Linker(cc=capability)
    linker.add_ptx(ptx.encode())
    return bytes(linker.complete().code)
