"""A caching memory pool whose blocks come back by reference count.

Requests are rounded up to a size class, and each class keeps a list of free blocks. Blocks are
never split, so a small array cannot pin a large block and the whole cache can be released.

There is no lock, because a finalizer may run in any thread and at any point inside the pool.
Every shared step is one list operation or one update of an integer, which the GIL makes atomic.
"""

from __future__ import annotations

import gc
import weakref
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .device import Device

SMALLEST_BLOCK = 256
CLASSES_PER_DOUBLING = 8  # So rounding adds at most 12.5%.


class OutOfMemoryError(MemoryError):
    """A device has no room for an array, even after its cache was released."""

    __module__ = "numbarray"


class Buffer:
    """A range of a device's memory that lives as long as this object."""

    __slots__ = ("address", "_handle", "__weakref__")
    address: int
    _handle: weakref.ref[Any]

    @property
    def nbytes(self) -> int:
        raise NotImplementedError

    def handle(self, device: Device) -> Any:
        """The backend's object for this buffer, built on demand because most arrays need none."""
        handle = self._handle() if hasattr(self, "_handle") else None
        if handle is None:
            handle = device._backend.handle(device, self)
            self._handle = weakref.ref(handle)
        return handle


class BorrowedBuffer(Buffer):
    """Another library's memory, which `owner` keeps alive."""

    __slots__ = ("nbytes", "owner", "writeable")
    nbytes: int

    def __init__(self, address: int, nbytes: int, owner: object, writeable: bool) -> None:
        self.address, self.nbytes, self.owner, self.writeable = address, nbytes, owner, writeable


class PooledBuffer(Buffer):
    __slots__ = ("allocator",)
    allocator: Allocator

    @property
    def nbytes(self) -> int:
        return self.allocator.nbytes

    def __del__(self) -> None:
        try:
            allocator = self.allocator
        except AttributeError:  # Interrupted before it got a block.
            return
        pool = allocator.pool
        pool.allocated -= allocator.block_size
        allocator.free.append(self.address)
        if pool.reserved - pool.allocated > pool.cache_limit:
            pool.release_cache(keep=pool.cache_limit // 2)


class Allocator:
    """Hands out buffers of one size. Plans hold one, so that the hot path looks nothing up."""

    __slots__ = ("pool", "nbytes", "block_size", "free")

    def __init__(self, pool: Pool, nbytes: int) -> None:
        self.pool, self.nbytes = pool, nbytes
        self.block_size = block_size(nbytes)
        self.free = pool.free_lists.setdefault(self.block_size, [])

    def take(self) -> PooledBuffer:
        pool = self.pool
        buffer = PooledBuffer()
        try:
            buffer.address = self.free.pop()
        except IndexError:
            buffer.address = 0
        if not buffer.address:
            buffer.address = pool.reserve(self.block_size)
        buffer.allocator = self
        pool.allocated = allocated = pool.allocated + self.block_size
        if allocated > pool.peak:
            pool.peak = allocated
        return buffer


def block_size(nbytes: int) -> int:
    step = max(SMALLEST_BLOCK, (1 << nbytes.bit_length()) // (2 * CLASSES_PER_DOUBLING))
    return -(-max(nbytes, 1) // step) * step


class Pool:
    """The blocks of one device. `allocated` bytes are in use; `reserved` counts the cache too."""

    __slots__ = ("device", "free_lists", "allocated", "reserved", "peak", "cache_limit")

    def __init__(self, device: Device) -> None:
        self.device = device
        self.free_lists: dict[int, list[int]] = {}
        self.allocated = self.reserved = self.peak = self.cache_limit = 0

    def take(self, nbytes: int) -> PooledBuffer:
        return Allocator(self, nbytes).take()

    def reserve(self, size: int) -> int:
        """Get a new block from the backend, making room if it has none."""
        device, backend = self.device, self.device._backend
        if not self.cache_limit:  # Asked late, since asking starts the device.
            self.cache_limit = int(backend.memory_info(device)[1] * backend.cache_share)
        address = self._try_reserve(size)
        if address is None:
            self.release_cache()
            address = self._try_reserve(size)
        if address is None:
            gc.collect()  # Unreachable cycles may hold arrays.
            self.release_cache()
            address = self._try_reserve(size)
        if address is None:
            free, total = backend.memory_info(device)
            raise OutOfMemoryError(
                f"cannot allocate {format_bytes(size)} on {device}: arrays hold "
                f"{format_bytes(self.allocated)}, and {format_bytes(free)} of "
                f"{format_bytes(total)} is free. Drop arrays that are no longer needed, "
                "write in place with out=, or work in smaller batches."
            )
        return address

    def _try_reserve(self, size: int) -> int | None:
        try:
            address = self.device._backend.allocate(self.device, size)
        except MemoryError:
            return None
        self.reserved += size
        return address

    def release_cache(self, keep: int = 0) -> None:
        """Give cached blocks back to the backend, largest first, until `keep` bytes are left."""
        for size, free in sorted(self.free_lists.copy().items(), reverse=True):
            while self.reserved - self.allocated > keep or not keep:
                try:
                    address = free.pop()
                except IndexError:
                    break
                self.reserved -= size
                self.device._backend.free(self.device, address)


def format_bytes(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 6)
    return f"{count / 1024**power:.2f} {' KMGTPE'[power]}iB" if power else f"{count} bytes"
