"""The array class, with only its slots and metadata.

Its methods call the layers above this one, so `_methods.py` attaches them. `array.pyi` gives the
types of all of them.
"""

from types import GenericAlias
from typing import Any

from .._ir.dtypes import DType
from .._ir.layout import Layout
from .._runtime.buffers import Buffer
from .._runtime.device import Device


class NDArray:
    """An n-dimensional array on the CPU or a GPU. Make one with `asarray`, `zeros` and the like.

    As in NumPy, calling the class is `empty`, or else lays an array over a buffer.
    """

    # `_buffer` and `_address` are the only way to the memory; see `PendingArray`.
    __slots__ = (
        *("_buffer", "_address", "_layout", "_writeable", "_base", "_trace", "_number"),
        "__weakref__",
    )
    _buffer: Buffer
    _address: int
    _layout: Layout
    _writeable: bool
    _base: "NDArray"  # It is set only on a view, and is no view itself.
    _trace: Any  # These two are set only on an array that is or was pending.
    _number: Any

    __class_getitem__ = classmethod(GenericAlias)
    __array_priority__ = 1.0  # Dask reads it. Above NumPy's, and below that of every wrapper.

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes between neighbours along each axis."""
        return self._layout.strides

    @property
    def dtype(self) -> DType:
        """The type of the elements, as a `numpy.dtype`."""
        return self._layout.dtype

    @property
    def device(self) -> Device:
        """The device that holds the elements."""
        return self._layout.device

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._layout.size

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self._layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """`size` times `itemsize`. A view may hold on to more memory, or repeat less."""
        return self._layout.nbytes
