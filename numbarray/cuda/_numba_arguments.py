"""One of our arrays as an argument of a user's `cuda.jit` kernel, on any of Numba's streams."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .._runtime.interrupts import finalizer
from ._driver import LEGACY_STREAM
from ._foreign_kernels import link_streams, on_stream


class NumbaArgument:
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
        ours = next((x for x in gpu.ordering.streams() if x.handle == handle), None)
        if ours is None:
            proxy = next((step for step in after_launch if isinstance(step, _ProxyStream)), None)
            if proxy is None:
                after_launch.append(proxy := _ProxyStream(gpu, handle))
            ours = proxy.stream
        with on_stream(gpu, ours):
            address = array._launch_interface["data"][0]
        link_streams(gpu, ours.handle, handle)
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


class _ProxyStream:
    """A stream of ours that stands for another library's stream during one launch.

    The arrays' blocks record it as their writer, and it ends when the kernel does. So only work on
    those blocks waits for the kernel, and the stream may be destroyed at any time.
    """

    def __init__(self, gpu: Any, stream: int) -> None:
        self._gpu, self._theirs = gpu, stream
        self.stream = gpu.ordering.new_stream()
        # Numba skips the steps after a launch that raises.
        self._finalizer = finalizer(lambda stream: stream.is_open and stream.close(), self.stream)

    def __call__(self) -> None:
        if self.stream.is_open:
            link_streams(self._gpu, self._theirs, self.stream.handle)
            self.stream.close()
