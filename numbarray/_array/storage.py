"""Making arrays over memory: new, shared with another array, or borrowed."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from .._exchange.foreign import Foreign
from .._logic.layout import MEMO_SIZE, Layout
from .._runtime.device import Device
from .._runtime.pool import Allocator, BorrowedBuffer, Buffer
from . import explanation, ndarray, recording
from .tape import tapes


def over(buffer: Buffer, address: int, layout: Layout, writeable: bool) -> ndarray.NDArray:
    array = object.__new__(ndarray.NDArray)
    array._buffer = buffer
    array._address = address
    array._layout = layout
    array._writeable = writeable
    return array


@lru_cache(MEMO_SIZE)
def _allocator(layout: Layout) -> Allocator:
    return Allocator(layout.device._pool, layout.nbytes)


def empty(layout: Layout) -> ndarray.NDArray:
    buffer = _allocator(layout).take()
    return over(buffer, buffer.address, layout, True)


def view(array: ndarray.NDArray, layout: Layout, offset: int = 0) -> ndarray.NDArray:
    is_pending = type(array) is not ndarray.NDArray
    if is_pending and (pending := recording.view(array, layout, offset)) is not None:
        return pending
    return over(array._buffer, array._address + offset, layout, array._writeable)


def borrow(foreign: Foreign) -> ndarray.NDArray:
    address, layout, writeable, owner = foreign
    if not foreign.is_aligned:
        raise BufferError(
            f"cannot share memory that is not aligned for {layout.dtype}: "
            f"address {address:#x}, strides {layout.strides}"
        )
    if layout.device.type == "cuda":
        owner = layout.device._backend.adopt(layout.device, address, owner)
    buffer = BorrowedBuffer(address + layout.low, layout.high - layout.low, owner, writeable)
    return over(buffer, address, layout, writeable)


def expose(array: ndarray.NDArray) -> None:
    """Call this before anything but `execute` may write an array's memory."""
    if tapes:
        recording.settle(array, explanation.EXPORT)


def lend(array: ndarray.NDArray) -> Foreign:
    expose(array)
    return Foreign(array._address, array._layout, array._writeable, array._buffer)


def prepare_write(array: Any) -> Layout:
    """Every write into an existing array passes here first. Return its layout."""
    if not isinstance(array, ndarray.NDArray):
        raise TypeError(
            f"the array to write, or out=, must be a numbarray NDArray, got {type(array).__name__}"
        )
    if not array._writeable:
        raise ValueError(f"the destination of shape {array.shape} is read-only")
    return array._layout


def check_out(out: ndarray.NDArray | None, source: ndarray.NDArray) -> None:
    """`out`, if it is given, must be writeable and on the device of `source`."""
    if out is not None and prepare_write(out).device is not source._layout.device:
        raise device_mismatch(source.device, out.device)


def device_mismatch(first: Device, second: Device) -> ValueError:
    return ValueError(
        f"operands are on two devices, {first} and {second}: move one with to_device, "
        f"as in x.to_device('{first}'). A NumPy array counts as being on the cpu."
    )
