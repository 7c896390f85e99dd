"""What users' kernels have in common, whether they are PTX or Numba's.

They reach an array through its `_launch_interface`. That computes what is pending, and orders the
current stream after all other work on the array, as its next writer. Unlike the CUDA array
interface it is no export, because we know the one stream that will use it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._runtime.device import Device
from ._ordering import DriverEvent, DriverStream


def device_of(value: Any) -> Device | None:
    """The device of one of our arrays, whose class this layer cannot import, or else None."""
    device = getattr(value, "device", None)
    return device if type(device) is Device and hasattr(value, "__dlpack__") else None


@contextmanager
def on_stream(gpu: Any, stream: DriverStream) -> Iterator[None]:
    gpu.enter_stream(stream)
    try:
        yield
    finally:
        gpu.leave_stream()


def link_streams(gpu: Any, first: int, then: int) -> None:
    """Make later work on one stream wait for what another has so far. The host does not wait."""
    if first != then:
        event = DriverEvent(gpu.driver, gpu.index)
        event.record(first)
        event.precede(then)
