"""Streams and events."""

from typing import Any

from .._runtime.controls import DeviceControls, Which
from .._runtime.device import Device, as_device
from .._runtime.interrupts import finalizer
from ._ordering import DriverEvent, DriverStream


def _find_gpu(device: Which) -> tuple[Device, Any]:
    found = as_device(device) if isinstance(device, str) else DeviceControls("cuda").device(device)
    gpus = getattr(found._backend, "gpus", None)
    if gpus is None:
        raise ValueError(f"streams and events need a CUDA device, got {found}")
    return found, gpus[found.index]


class Stream:
    """A queue of GPU work that can overlap with other streams' work.

    Inside `with stream:`, this thread's operations on the stream's device go to it. Operations on
    different streams that touch the same buffer run in the order in which they were called.
    """

    _stream: DriverStream

    def __init__(self, device: Which = None) -> None:
        self.device, gpu = _find_gpu(device)
        self._gpu, self._stream = gpu, gpu.ordering.new_stream()
        self._finalizer = finalizer(self._stream.close)
        self.device._pool.choose = lambda free: gpu.ordering.choose_block(gpu.current_stream, free)

    @property
    def handle(self) -> int:
        """The driver's `CUstream`, valid while this object lives."""
        return self._stream.handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def __enter__(self) -> "Stream":
        self._gpu.enter_stream(self._stream)
        return self

    def __exit__(self, *exception: object) -> None:
        self._gpu.leave_stream()

    def synchronize(self) -> None:
        """Wait until the work enqueued so far is done."""
        self._stream.record_event().wait()

    def query(self) -> bool:
        """Whether the work enqueued so far is done."""
        return self._stream.is_idle()

    def record_event(self) -> "Event":
        """Return a new event at the end of the work enqueued so far."""
        return Event().record(self)

    def wait_event(self, event: "Event") -> None:
        """Make later work on this stream wait for `event`. The host does not wait."""
        event.wait(self)

    def wait_stream(self, other: "Stream") -> None:
        """Make later work on this stream wait for what `other` has enqueued so far."""
        self.wait_event(other.record_event())

    def __repr__(self) -> str:
        return f"<Stream {self.handle:#x} on {self.device}>"


def locate(stream: Stream | None, device: Device | None = None) -> tuple[Device, Any, DriverStream]:
    if stream is None:
        found, gpu = _find_gpu(device)
        return found, gpu, gpu.current_stream
    if not isinstance(stream, Stream):
        raise TypeError(f"expected a numbarray.cuda.Stream or None, got {type(stream).__name__}")
    return stream.device, stream._gpu, stream._stream


class Event:
    """A point in a stream's work, for ordering and timing. Until recorded it counts as done."""

    _event: DriverEvent | None = None
    _device: Device | None = None

    def __init__(self) -> None:
        pass

    def record(self, stream: Stream | None = None) -> "Event":
        """Move this event to the end of `stream`, by default the current one."""
        return self._record(stream, None)

    def _record(self, stream: Stream | None, device: Device | None) -> "Event":
        self._device, gpu, ours = locate(stream, device)
        event = DriverEvent(gpu.driver, gpu.index, timing=True)
        event.record(ours.handle)
        self._event = event
        return self

    def wait(self, stream: Stream | None = None) -> None:
        """Make later work on `stream`, by default the current one, wait for this event."""
        if self._event:
            _, gpu, ours = locate(stream, self._device)
            gpu.driver.enqueue_wait(gpu.index, ours.handle, self._event.handle)

    def synchronize(self) -> None:
        """Wait until the work before this event is done."""
        if self._event:
            self._event.wait()

    def query(self) -> bool:
        """Whether the work before this event is done."""
        return self._event is None or self._event.is_done()

    def elapsed_time(self, end: "Event") -> float:
        """The milliseconds from this event to `end`. It waits for both."""
        if not (self._event and end._event):
            raise ValueError("both events must be recorded before they can be timed")
        if self._device is not end._device:
            raise ValueError(f"cannot time events of two devices, {self._device} and {end._device}")
        self.synchronize()
        end.synchronize()
        return self._event.milliseconds_until(end._event)
