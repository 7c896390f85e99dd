"""Making arrays over memory: new, shared with another array, or borrowed."""

from functools import lru_cache
from typing import Any

import numpy as np

from .._exchange.foreign import Foreign
from .._ir.errors import UnsupportedError
from .._ir.layout import MEMO_SIZE, Layout
from .._runtime import dry_runs
from .._runtime.backend import KernelBackend
from .._runtime.buffers import Buffer
from .._runtime.device import Device
from .._runtime.pool import Allocator
from . import capture, fusion_report, recording
from .array import NDArray
from .trace import traces


def over(buffer: Buffer, address: int, layout: Layout, writeable: bool) -> NDArray:
    array = object.__new__(NDArray)
    array._buffer = buffer
    array._address = address
    array._layout = layout
    array._writeable = writeable
    return array


@lru_cache(MEMO_SIZE)
def _allocator(layout: Layout) -> Allocator:
    return Allocator(layout.device._pool, layout.nbytes)


def empty(layout: Layout) -> NDArray:
    if dry_runs.running and (dry_run := dry_runs.current()):
        return dry_run.empty(layout)
    buffer = _allocator(layout).take()
    return over(buffer, buffer._address, layout, True)


def view(array: NDArray, layout: Layout, offset: int = 0) -> NDArray:
    is_pending = type(array) is not NDArray
    if is_pending and (pending := recording.view(array, layout, offset)) is not None:
        return pending
    result = over(array._buffer, array._address + offset, layout, array._writeable)
    result._base = getattr(array, "_base", array)
    return result


def borrow(foreign: Foreign) -> NDArray:
    address, layout, writeable, owner = foreign
    if not foreign.is_aligned:
        raise BufferError(
            f"cannot share memory that is not aligned for {layout.dtype}: "
            f"address {address:#x}, strides {layout.strides}"
        )
    device, start, nbytes = layout.device, address + layout.low, layout.high - layout.low
    assert isinstance(device._backend, KernelBackend)  # Only the built-in devices share memory.
    buffer = device._backend.borrow(device, start, nbytes, owner, writeable)
    if traces:
        recording.note_borrowed(buffer)
        capture.note_borrowed(device, buffer, is_numpys=isinstance(owner, np.ndarray))
    return over(buffer, address, layout, writeable)


def is_aligned(array: NDArray) -> bool:
    return Foreign(array._address, array._layout, False, None).is_aligned


def inspect(array: NDArray, cause: str = capture.READ) -> None:
    """Call this before anything but `execute` reads an array's memory."""
    dry_runs.refuse("Python uses an array's memory")
    if capture.captures and capture.before_read(array, cause):
        recording.stop()


def expose(array: NDArray) -> None:
    """Call this before anything but `execute` may write an array's memory."""
    dry_runs.refuse("Python uses an array's memory")
    if traces:
        recording.settle(array, fusion_report.EXPORT)
        capture.before_export(array)


def lend(array: NDArray) -> Foreign:
    expose(array)
    return Foreign(array._address, array._layout, array._writeable, array._buffer)


def prepare_write(array: Any) -> Layout:
    """Every write into an existing array passes here first. Return its layout."""
    if not isinstance(array, NDArray):
        raise UnsupportedError(
            f"the array to write, or out=, must be a numbarray NDArray, got {type(array).__name__}"
        )
    if not array._writeable:
        raise ValueError(f"the destination of shape {array.shape} is read-only")
    return array._layout


def check_out(out: NDArray | None, source: NDArray) -> None:
    """`out`, if it is given, must be writeable and on the device of `source`."""
    if out is not None and prepare_write(out).device is not source._layout.device:
        raise device_mismatch(source.device, out.device)


def device_mismatch(first: Device, second: Device) -> ValueError:
    return ValueError(
        f"operands are on two devices, {first} and {second}: move one with to_device, "
        f"as in x.to_device('{first}'). A NumPy array joins only the default device, or the cpu."
    )
