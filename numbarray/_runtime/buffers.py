"""Ranges of a device's memory, as launches and arrays refer to them."""

import weakref
from typing import Any, Protocol


class Buffer:
    """A range of a device's memory that lives as long as this object.

    On CUDA every buffer is also a Numba `DeviceNDArray`, which users get as `x.handle`.
    """

    __slots__ = ("_address", "nbytes", "_handle", "__weakref__")
    _address: int
    nbytes: int
    _handle: "weakref.ref[Any]"  # Where a backend's handle is another object than its buffer.

    @property
    def address(self) -> int:
        """That of the first byte."""
        return self._address

    @property
    def _buffer(self) -> "Buffer":
        """With this, a whole buffer is an `ArrayOperand`."""
        return self


class BorrowedBuffer(Buffer):
    """Memory that is not the pool's, which `owner` keeps alive."""

    __slots__ = ("_owner", "writeable")

    def __init__(self, address: int, nbytes: int, owner: Any, writeable: bool) -> None:
        self._address, self.nbytes, self._owner, self.writeable = address, nbytes, owner, writeable


class ArrayOperand(Protocol):
    """What a launch needs of an array: its buffer, and where in that its first element lies."""

    @property
    def _buffer(self) -> Buffer: ...

    @property
    def _address(self) -> int: ...


class Region:
    """The cheapest `ArrayOperand`, for a place in a buffer that no array stands for."""

    __slots__ = ("_buffer", "_address")

    def __init__(self, base: ArrayOperand, offset: int) -> None:
        self._buffer, self._address = base._buffer, base._address + offset


def moved(operand: Any, offset: int) -> Any:
    """An array or a position, `offset` further on."""
    return operand + offset if type(operand) is int else Region(operand, offset)


# The operand for scratch that a launch does not need.
NO_BUFFER = BorrowedBuffer(0, 0, None, False)
