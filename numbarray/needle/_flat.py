"""needle's flat buffer, and the checks that keep a kernel inside it.

Each operation plans and checks once for the sizes and layouts that it is given, and memoises that.
A buffer has its block to itself, so two of them overlap only if they are one object.
"""

import operator
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, SupportsFloat, TypeAlias

import numpy as np

from .._core import storage
from .._core.array import NDArray
from .._ir.dtypes import FLOAT32
from .._ir.layout import MEMO_SIZE, Layout, dense, strided
from .._ir.shapes import as_shape, integers
from .._planning.scalars import packer
from .._runtime.device import Device, as_device
from .._runtime.pool import Allocator

Integer: TypeAlias = int | np.integer
Integers: TypeAlias = Sequence[Integer]

ITEMSIZE = FLOAT32.itemsize

_pack = struct.Struct(FLOAT32.char).pack


class FlatArray:
    """What a backend calls `Array`. A subclass names the device."""

    __slots__ = ("_buffer", "_address", "_whole")
    _device_name: ClassVar[str]

    def __init__(self, size: Integer) -> None:
        self._whole, allocator = _vector(self._device_name, size)
        self._buffer = buffer = allocator.take()
        self._address = buffer._address

    @property
    def size(self) -> int:
        """The number of elements that was asked for."""
        return self._whole.size

    def ptr(self) -> int:
        """The address of the first element."""
        return self._address

    def __reduce__(self) -> tuple[Any, ...]:
        # The default would copy the address, and so give one block two owners.
        return type(self), (self.size,), view(self, self._whole)

    def __setstate__(self, elements: NDArray) -> None:
        view(self, self._whole)[...] = elements


@lru_cache(MEMO_SIZE)
def _vector(device_name: str, size: Integer) -> tuple[Layout, Allocator]:
    device = as_device(device_name)
    layout = dense(as_shape((size,)), FLOAT32, device)
    return layout, Allocator(device._pool, layout.nbytes)


def view(array: FlatArray, layout: Layout, start: int = 0) -> NDArray:
    """Our own kind of array over the same memory, from the byte `start`."""
    return storage.over(array._buffer, array._address + start, layout, True)


def snapshot(array: FlatArray) -> FlatArray:
    """A copy, for an operation that would overwrite its input before it has read it all."""
    copy = type(array)(array.size)
    copy.__setstate__(view(array, array._whole))
    return copy


def packed(value: SupportsFloat) -> bytes:
    """A scalar operand, rounded to float32."""
    try:
        return _pack(value)
    except OverflowError:  # `struct` may refuse what rounds to an infinity.
        return packer(FLOAT32)(value)
    except struct.error:
        raise TypeError(f"val must be a real number, got {value!r}") from None


def common_device(first: Layout, *others: Layout) -> Device:
    for other in others:
        if other.device is not first.device:
            raise ValueError(f"the arrays are on two devices, {first.device} and {other.device}")
    return first.device


def leading(name: str, whole: Layout, shape: Integers) -> Layout:
    """The layout of `shape` in C order at the start of the buffer `name`, which must hold it."""
    layout = dense(as_shape(shape), FLOAT32, whole.device)
    if layout.size > whole.size:
        raise ValueError(
            f"shape {layout.shape} needs {layout.size} elements, but {name} has {whole.size}"
        )
    return layout


class Window:
    """A shape and strides that can be laid over a buffer at any offset where they fit."""

    __slots__ = ("layout", "_strides", "_buffer_size", "_lowest", "_highest")

    def __init__(self, whole: Layout, shape: Integers, strides: Integers) -> None:
        extents, self._strides = as_shape(shape), integers(strides)
        if len(extents) != len(self._strides):
            raise ValueError(f"shape {extents} and strides {self._strides} differ in length")
        # The stride of an axis with one element is never used, and may be anything.
        steps = [s * ITEMSIZE * (n > 1) for n, s in zip(extents, self._strides, strict=True)]
        self.layout = layout = strided(extents, tuple(steps), FLOAT32, whole.device)
        self._buffer_size = whole.size
        self._lowest, self._highest = -layout.low, whole.nbytes - layout.high
        if self._lowest > self._highest:
            self.start(0)  # Raises, before a kernel is planned for strides that fit nowhere.

    def start(self, offset: Integer) -> int:
        """The byte at which the first element lies."""
        start = operator.index(offset) * ITEMSIZE
        if self._lowest <= start <= self._highest:
            return start
        layout = self.layout
        if not layout.size:
            return 0
        first, last = (start + layout.low) // ITEMSIZE, (start + layout.high) // ITEMSIZE - 1
        raise ValueError(
            f"shape {layout.shape} with strides {self._strides} and offset {offset} spans elements "
            f"{first} to {last}, which leaves a buffer of {self._buffer_size}"
        )
