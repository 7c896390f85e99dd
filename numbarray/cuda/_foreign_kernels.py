"""What users' kernels have in common, whether they are PTX or Numba's.

They reach an array through its `__cuda_array_interface__`, which computes what is pending and
orders the current queue after all other work on the array, as its next writer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._runtime.device import Device
from ._ordering import Marker, Queue


def device_of(value: Any) -> Device | None:
    """The device of one of our arrays, whose class this layer cannot import, or else None."""
    device = getattr(value, "device", None)
    return device if type(device) is Device and hasattr(value, "__dlpack__") else None


@contextmanager
def current_queue(gpu: Any, queue: Queue) -> Iterator[None]:
    gpu.enter_queue(queue)
    try:
        yield
    finally:
        gpu.leave_queue()


def link_streams(gpu: Any, first: int, then: int) -> None:
    """Make later work on one stream wait for what another has so far. The host does not wait."""
    if first != then:
        marker = Marker(gpu.driver, gpu.index)
        marker.record(first)
        marker.precede(then)
