"""Letting users' `cuda.jit` kernels take our arrays.

Left alone, numba-cuda 0.30 would take them through DLPack. That tells us nothing once the kernel is
launched, so our later work could overtake it on another stream, and a flipped view would be copied,
and the kernel's writes lost. Typing an array has an official hook. Passing one has none that covers
all kernels, so one function is wrapped, and other objects pass through it.

Numba's entry point `numba_extensions` cannot install these, because numba-cuda loads no entry
points before it compiles or launches a kernel. So import hooks do.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._core.array import NDArray
from .._runtime.import_hooks import Hook
from ..cuda._numba_arguments import NumbaArgument


@contextmanager
def _with_row_stack(module: Any) -> Iterator[None]:
    """The first compile imports a module that reads `np.row_stack`, which NumPy 2.5 has removed."""
    if "row_stack" in vars(np):
        yield
        return
    vars(np)["row_stack"] = lambda arrays: np.vstack(arrays)
    try:
        yield
    finally:
        del vars(np)["row_stack"]


@contextmanager
def _passing_our_arrays(dispatcher: Any) -> Iterator[None]:
    yield
    from numba.cuda import types
    from numba.cuda.extending import typeof_impl
    from numba.cuda.np.numpy_support import from_dtype

    is_patched = _wrap_arguments(dispatcher)

    @typeof_impl.register(NDArray)
    def typeof_array(array: NDArray, context: Any) -> Any:
        if not is_patched:
            raise RuntimeError(_UNKNOWN_VERSION)
        layout = array._layout
        order = "C" if layout.c_contiguous else "F" if layout.f_contiguous else "A"
        return types.Array(
            from_dtype(array.dtype), array.ndim, order, readonly=not array._writeable
        )

    if not is_patched:  # A kernel that has a signature asks for no types, so this is said too.
        warnings.warn(_UNKNOWN_VERSION, RuntimeWarning, stacklevel=1)


def _wrap_arguments(dispatcher: Any) -> bool:
    """Return whether it applied: whether launches still find `wrap_arg` in that module."""
    prepare = getattr(getattr(dispatcher, "_Kernel", None), "_prepare_args", None)
    if prepare is None or "wrap_arg" not in prepare.__code__.co_names:
        return False
    original = dispatcher.wrap_arg

    def wrap_arg(value: Any, *rest: Any, **options: Any) -> Any:
        hint = original(value, *rest, **options)  # Such as `cuda.InOut(value)`.
        array = getattr(hint, "value", None)
        return NumbaArgument(array) if isinstance(array, NDArray) else hint

    dispatcher.wrap_arg = wrap_arg
    return True


_UNKNOWN_VERSION = (
    "this version of numba-cuda passes arguments in a new way, so its kernels cannot safely take "
    "numbarray's arrays: install the version that numbarray's extras name"
)
HOOKS: dict[str, Hook] = {
    "numba.cuda.np.arrayobj": _with_row_stack,
    "numba.cuda.dispatcher": _passing_our_arrays,
}
