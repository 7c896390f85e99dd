"""Letting users' `cuda.jit` kernels take our arrays.

Left alone, numba-cuda 0.30 would take them through DLPack. That tells us nothing once the kernel is
launched, so our later work could overtake it on another stream, and a flipped view would be copied,
and the kernel's writes lost. It has no extension point for all kernels, so two of its functions are
wrapped. Other objects pass through them, and so does everything in a version that lacks them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._runtime.import_hooks import around_imports
from ._driver import LEGACY_STREAM
from ._foreign_kernels import current_queue, device_of, link_streams


def adapt_numba_cuda() -> None:
    """This cannot wait for the first array, because a kernel with a signature compiles sooner."""
    around_imports(
        {
            "numba.cuda.np.arrayobj": _with_row_stack,
            "numba.cuda.typing.typeof": _typing_our_arrays,
            "numba.cuda.dispatcher": _passing_our_arrays,
        }
    )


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
def _typing_our_arrays(module: Any) -> Iterator[None]:
    yield
    original = getattr(module, "_typeof_dlpack", None)
    if original is None:
        return

    def typeof_dlpack(method: Any, context: Any) -> Any:
        array: Any = getattr(method, "__self__", None)
        if device_of(array) is None:
            return original(method, context)
        flags = array.flags
        order = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        item = module.numpy_support.from_dtype(array.dtype)
        return module.types.Array(item, array.ndim, order, readonly=not flags.writeable)

    module._typeof_dlpack = typeof_dlpack


@contextmanager
def _passing_our_arrays(module: Any) -> Iterator[None]:
    yield
    original = getattr(module, "wrap_arg", None)
    if original is None:
        return

    def wrap_arg(value: Any, *rest: Any, **options: Any) -> Any:
        hint = original(value, *rest, **options)  # Such as `cuda.InOut(value)`.
        return hint if device_of(getattr(hint, "value", None)) is None else _Argument(hint.value)

    module.wrap_arg = wrap_arg


class _Argument:
    def __init__(self, array: Any) -> None:
        self._array = array

    def to_device(self, after_launch: list[Callable[[], Any]], stream: Any = 0) -> Any:
        """Order Numba's stream after our work on the array, and describe it as Numba expects."""
        array, device = self._array, self._array.device
        if device.type != "cuda":
            raise TypeError(
                f"a cuda.jit kernel cannot read an array on {device}: pass x.to_device('cuda')"
            )
        gpus = device._backend.gpus
        if len(gpus) > 1:
            _check_selected(device)
        gpu = gpus[device.index]
        handle = int(getattr(stream, "handle", stream) or 0) or LEGACY_STREAM
        queue = next((q for q in gpu.ordering.queues() if q.stream == handle), None)
        if queue is None:
            deputy = next((step for step in after_launch if isinstance(step, _Deputy)), None)
            if deputy is None:
                after_launch.append(deputy := _Deputy(gpu, handle))
            queue = deputy.queue
        with current_queue(gpu, queue):
            address = array.__cuda_array_interface__["data"][0]
        link_streams(gpu, queue.stream, handle)
        layout = SimpleNamespace(
            strides_in_bytes=array.strides,
            is_contiguous_c=array.flags.c_contiguous,
            is_contiguous_f=array.flags.f_contiguous,
        )
        return SimpleNamespace(
            ptr=address, shape=array.shape, size=array.size, dtype=array.dtype, _layout=layout
        )


def _check_selected(device: Any) -> None:
    from numba import cuda

    selected = int(cuda.get_current_device().id)
    if selected != device.index:
        raise ValueError(
            f"Numba launches on cuda:{selected}, but an array is on {device}: "
            f"launch inside 'with numba.cuda.gpus[{device.index}]:', or move it with to_device"
        )


class _Deputy:
    """A queue of ours that stands for another library's stream during one launch.

    The arrays' blocks note it as their writer, and it ends when the kernel does. So only work on
    those blocks waits for the kernel, and the stream may be destroyed at any time.
    """

    def __init__(self, gpu: Any, stream: int) -> None:
        self._gpu, self._stream = gpu, stream
        self.queue = gpu.ordering.new_queue()

    def __call__(self) -> None:
        if self.queue.is_open:
            link_streams(self._gpu, self._stream, self.queue.stream)
            self.queue.close()

    def __del__(self) -> None:
        # Numba skips the steps after a launch that raises.
        if hasattr(self, "queue") and self.queue.is_open:
            self.queue.close()
