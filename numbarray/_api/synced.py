"""One logical array with a host side and a device side."""

import enum
from contextlib import nullcontext
from typing import Any

import numpy as np

from .._core import capture, execute, storage, transfer
from .._core.array import NDArray
from .._exchange.versions import check_version
from .._ir import dtypes
from .._ir.layout import dense
from .._ir.shapes import ShapeLike, as_shape
from .._runtime.backend import StreamBackend
from .._runtime.device import DeviceLike, as_device
from ..cuda import Event, Stream
from .creation.basic import asarray

STATE_VERSION = 2


class Head(enum.Enum):
    """Which side of a `SyncedArray` holds its newest values."""

    UNINITIALIZED = enum.auto()
    HEAD_AT_CPU = enum.auto()
    HEAD_AT_GPU = enum.auto()
    SYNCED = enum.auto()


class SyncedArray:
    """Zeros at first. Each side is allocated when first asked for, and copied only when stale.

    Accessors return views of the two buffers. A write through a view counts only while its side
    is the head, so ask for a new writable view after using the other side. It is not thread-safe.
    """

    UNINITIALIZED, HEAD_AT_CPU, HEAD_AT_GPU, SYNCED = Head

    def __init__(self, shape: ShapeLike, dtype: Any, device: DeviceLike = "cuda") -> None:
        self._layout = dense(as_shape(shape), dtypes.as_dtype(dtype), as_device(device))
        self._host: NDArray | None = None
        self._device: NDArray | None = None
        self._is_pinned = False
        self._head, self._copies = Head.UNINITIALIZED, 0
        self._pushed: Event | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of both sides."""
        return self._layout.shape

    @property
    def dtype(self) -> dtypes.DType:
        """The dtype of both sides."""
        return self._layout.dtype

    @property
    def device(self) -> Any:
        """Where the device side is."""
        return self._layout.device

    @property
    def head(self) -> Head:
        """Which side holds the newest values."""
        return self._head

    @property
    def copies(self) -> int:
        """How many transfers there have been, in both directions."""
        return self._copies

    def cpu_data(self) -> np.ndarray:
        """The values on the host, read-only."""
        return transfer.host_view(_view(self._update_host(overwrite=False), writeable=False))

    def gpu_data(self) -> NDArray:
        """The values on the device, read-only."""
        return _view(self._update_device(overwrite=False), writeable=False)

    def mutable_cpu_data(self, overwrite: bool = False) -> np.ndarray:
        """The host side, which becomes the head. With `overwrite`, it may hold stale values."""
        host = self._update_host(overwrite)
        self._head = Head.HEAD_AT_CPU
        return transfer.host_view(host)

    def mutable_gpu_data(self, overwrite: bool = False) -> NDArray:
        """The device side, which becomes the head. With `overwrite`, it may hold stale values."""
        device = self._update_device(overwrite)
        self._head = Head.HEAD_AT_GPU
        return _view(device, writeable=True)

    def set_cpu_data(self, array: Any) -> None:
        """Use `array`'s own memory as the host side, which becomes the head."""
        borrowed = self._borrow(array, "cpu")
        self._finish_push()
        self._host, self._is_pinned, self._head = borrowed, False, Head.HEAD_AT_CPU

    def set_gpu_data(self, array: Any) -> None:
        """Use `array`'s own memory as the device side, which becomes the head."""
        borrowed = self._borrow(array, self.device)
        self._finish_push()
        self._device, self._head = borrowed, Head.HEAD_AT_GPU

    def async_gpu_push(self, stream: Stream | None = None) -> None:
        """Start updating the device side on `stream`, if it is stale. Later accessors wait."""
        if stream is not None and not isinstance(stream, Stream):
            raise TypeError(f"expected a numbarray.cuda.Stream, got {type(stream).__name__}")
        if stream is not None and stream.device is not self.device:
            raise ValueError(f"the stream is on {stream.device}, but the array is on {self.device}")
        with stream or nullcontext():
            if self._head is not Head.HEAD_AT_CPU or not self._is_pinned or self._host is None:
                self._update_device(overwrite=False)
                return
            target = self._device_side()
            storage.expose(target)
            self.device._backend.upload_pinned(
                self.device, target._address, self._host._address, target.nbytes
            )
            self._pushed = Event()._record(stream, self.device)
        self._head, self._copies = Head.SYNCED, self._copies + 1

    def _finish_push(self) -> None:
        if self._pushed:
            self._pushed.synchronize()
            self._pushed = None

    def _borrow(self, array: Any, device: DeviceLike) -> NDArray:
        borrowed = asarray(array, device=device, copy=False)
        if (borrowed.shape, borrowed.dtype) != (self.shape, self.dtype):
            raise ValueError(
                f"expected an array of shape {self.shape} and dtype {self.dtype}, "
                f"got {borrowed.shape} and {borrowed.dtype}"
            )
        if not (borrowed.is_compact() and borrowed.flags.writeable):
            raise ValueError("a borrowed array must be C-contiguous and writeable")
        return _view(borrowed, writeable=True)

    def _host_side(self) -> NDArray:
        if self._host is None:
            backend = self.device._backend
            if isinstance(backend, StreamBackend) and self._layout.size:
                flat = backend.pinned_bytes(self.device, self._layout.nbytes)
                self._host = asarray(flat.view(self.dtype).reshape(self.shape), device="cpu")
                self._is_pinned = True
            else:
                self._host = storage.empty(dense(self.shape, self.dtype, as_device("cpu")))
        return self._host

    def _device_side(self) -> NDArray:
        if self._device is None:
            self._device = storage.empty(self._layout)
        return self._device

    def _update_host(self, overwrite: bool) -> NDArray:
        self._finish_push()
        return self._update(self._host_side(), Head.HEAD_AT_CPU, self._device, overwrite)

    def _update_device(self, overwrite: bool) -> NDArray:
        # Work on the device side waits for a push by itself, as it does for any other stream's.
        return self._update(self._device_side(), Head.HEAD_AT_GPU, self._host, overwrite)

    def _update(
        self, side: NDArray, own_head: Head, other: NDArray | None, overwrite: bool
    ) -> NDArray:
        capture.interrupt("{} keeps track of a SyncedArray", "pass the array that it gives")
        if self._head is Head.UNINITIALIZED:
            execute.fill(side, 0)
            self._head = own_head
        elif self._head not in (own_head, Head.SYNCED) and other is not None and not overwrite:
            transfer.copy_bytes(side, other)
            self._head, self._copies = Head.SYNCED, self._copies + 1
        return side

    def __getstate__(self) -> dict[str, Any]:
        self._finish_push()
        layout = self.shape, self.dtype.name, self.device
        return vars(self) | {"version": STATE_VERSION, "_layout": layout}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version, layout = state.pop("version", 1), state["_layout"]
        check_version(version, STATE_VERSION, "SyncedArray")
        # Format 1 holds the layout itself. In either, the host side comes back as ordinary memory.
        shape, dtype, device = (
            (layout.shape, layout.dtype, layout.device) if version == 1 else layout
        )
        vars(self).update(
            state, _layout=dense(shape, dtypes.as_dtype(dtype), device), _is_pinned=False
        )

    def __repr__(self) -> str:
        return f"SyncedArray({self.shape}, {self.dtype}, device='{self.device}', {self._head.name})"


def _view(array: NDArray, writeable: bool) -> NDArray:
    return storage.over(array._buffer, array._address, array._layout, writeable)
