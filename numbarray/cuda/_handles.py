"""The buffers of CUDA arrays, which are Numba `DeviceNDArray`s of bytes.

One is made for every result, so making it sets none of Numba's attributes: each is worked out from
the address and the size when it is read. Importing this file imports `numba.cuda`.
"""

from functools import cached_property
from typing import Any

import numpy as np
from cuda.bindings.driver import CUdeviceptr
from numba import cuda
from numba.cuda.cudadrv import dummyarray
from numba.cuda.cudadrv.devicearray import DeviceNDArray
from numba.cuda.cudadrv.driver import MemoryPointer

from .._runtime.buffers import BorrowedBuffer
from .._runtime.pool import PooledBuffer
from ._ordering import DriverStream, StreamLease


class Handle(DeviceNDArray):
    """A whole buffer as a vector of bytes. Its views and copies keep it alive."""

    ndim, strides, dtype, stream = 1, (1,), np.dtype(np.uint8), 0
    _address: int
    _device: Any

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        """Numba makes a view by calling its base's class. A view owns no block, so it is plain."""
        return DeviceNDArray(*arguments, **options)

    def __copy__(self) -> DeviceNDArray:
        return DeviceNDArray(self.shape, self.strides, self.dtype, self.stream, self.gpu_data)

    def __reduce_ex__(self, protocol: object) -> Any:
        raise TypeError("a handle cannot be pickled or deep-copied: do that to its array")

    @property
    def size(self) -> int:
        """The number of bytes."""
        return self.nbytes

    alloc_size = size

    @property
    def shape(self) -> tuple[int]:
        """The number of bytes, as a shape."""
        return (self.nbytes,)

    @cached_property
    def _dummy(self) -> Any:
        return dummyarray.Array.from_desc(0, self.shape, self.strides, 1)

    @property
    def gpu_data(self) -> Any:
        """Numba's pointer to the memory. It refers to this handle, so it is not kept here."""
        device = self._device
        with device._backend.gpus[device.index].driver.context(device.index):
            context = cuda.current_context()
        address = CUdeviceptr(self._address if self.nbytes else 0)
        return MemoryPointer(context, address, self.nbytes, owner=self)

    @cached_property
    def _exported_streams(self) -> dict[DriverStream, StreamLease]:
        return {}

    def _keep_alive(self, stream: DriverStream) -> None:
        if stream not in self._exported_streams:
            self._exported_streams[stream] = StreamLease(stream)


class PooledHandle(PooledBuffer, Handle):
    """A handle that owns a block of the pool. The block is free once the last reference is gone."""

    @property
    def _device(self) -> Any:
        return self._allocator.pool.device


class BorrowedHandle(BorrowedBuffer, Handle):
    """A handle over another library's memory."""
