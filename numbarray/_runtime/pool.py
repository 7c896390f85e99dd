"""A caching memory pool whose blocks come back by reference count.

Requests are rounded up to a size class, and each class keeps a list of free blocks. Blocks are
never split, so a small array cannot pin a large block and the whole cache can be released.

There is no lock, because a finalizer may run in any thread and at any point inside the pool.
Every shared step is one push, one pop or one update of an integer, which the GIL makes atomic.
Nor is there a call between moving a block and counting it, so Ctrl-C cannot part the two.
"""

from __future__ import annotations

import gc
import os
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .interrupts import INTERRUPT_AGAIN, popping, uninterrupted_start
from .sizes import format_bytes, parse_limit

if TYPE_CHECKING:
    from .device import Device

SMALLEST_BLOCK = 256
CLASSES_PER_DOUBLING = 8  # So rounding adds at most 12.5%.

# Each is called with every new buffer.
observers: list[Callable[[PooledBuffer], None]] = []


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

    @uninterrupted_start
    def __del__(self) -> None:
        try:
            allocator = self.allocator
        except AttributeError:  # Interrupted before it got a block.
            return
        pool = allocator.pool
        pool.allocated = allocated = pool.allocated - allocator.block_size
        try:
            allocator.free.append(self.address)
            if pool.reserved - allocated > pool.cache_limit:
                pool.trim()
        except KeyboardInterrupt:  # Python would drop it, as it does any finalizer's error.
            for _ in INTERRUPT_AGAIN:
                break


class Allocator:
    """Hands out buffers of one size. Plans hold one, so that the hot path looks nothing up."""

    __slots__ = ("pool", "nbytes", "block_size", "free", "popped")

    def __init__(self, pool: Pool, nbytes: int) -> None:
        self.pool, self.nbytes = pool, nbytes
        self.block_size = block_size(nbytes)
        self.free = pool.free_lists.setdefault(self.block_size, deque())
        self.popped: Iterator[int] = popping(self.free)

    def take(self) -> PooledBuffer:
        pool = self.pool
        buffer = PooledBuffer()
        size, is_missing = self.block_size, False
        try:
            if pool.choose is None:
                for buffer.address in self.popped:
                    break
            else:
                buffer.address = pool.choose(self.free)
        except IndexError:
            is_missing = True  # Found outside, so that an error has no IndexError as its context.
        if is_missing:
            buffer.address = pool.find_block(size)
        buffer.allocator = self
        pool.allocated = allocated = pool.allocated + size
        if allocated > pool.peak:
            pool.peak = allocated
        pool.requests += 1
        if observers:
            for observe in tuple(observers):
                observe(buffer)
        return buffer


def block_size(nbytes: int) -> int:
    step = max(SMALLEST_BLOCK, (1 << nbytes.bit_length()) // (2 * CLASSES_PER_DOUBLING))
    return -(-max(nbytes, 1) // step) * step


class Pool:
    """The blocks of one device. `allocated` bytes are in use; `reserved` counts the cache too."""

    __slots__ = (
        *("device", "free_lists", "held_back", "choose"),
        *(
            "allocated",
            "peak",
            "reserved",
            "peak_reserved",
            "requests",
            "misses",
            "retries",
            "failures",
        ),
        *("total", "limit", "fraction", "cache_limit"),
    )

    def __init__(self, device: Device) -> None:
        self.device = device
        self.free_lists: dict[int, deque[int]] = {}
        self.held_back: dict[int, deque[int]] = {}  # Free only once the device has been idle.
        # Takes a block from a free list, or raises IndexError, if not just any block will do.
        self.choose: Callable[[deque[int]], int] | None = None
        self.allocated = self.peak = self.reserved = self.peak_reserved = 0
        self.requests = self.misses = self.retries = self.failures = 0
        self.total = self.limit = self.cache_limit = 0  # See `start`.
        self.fraction = 1.0

    def start(self) -> Pool:
        """Learn the device's size and read its limit. That starts the device, so it is put off."""
        if not self.total:
            total = self.device._backend.memory_info(self.device)[1]
            variable = f"NUMBARRAY_{self.device.type.upper().replace('-', '_')}_MEMORY_LIMIT"
            try:
                limit = parse_limit(os.environ.get(variable, "").strip() or "100%", total)
            except ValueError as error:
                raise ValueError(f"{variable} cannot be used: {error}") from None
            self.limit = min(limit, total)
            self.fraction, self.total = self.limit / total, total
            self.trim()
        return self

    def set_limit(self, limit: int, fraction: float) -> None:
        self.limit, self.fraction = limit, fraction
        self.trim()

    def take(self, nbytes: int) -> PooledBuffer:
        return Allocator(self, nbytes).take()

    def hold_back(self, buffer: PooledBuffer) -> None:
        """Work that we cannot follow may use this buffer's block, even after the buffer dies."""
        allocator = Allocator(self, buffer.nbytes)
        allocator.free = self.held_back.setdefault(allocator.block_size, deque())
        buffer.allocator = allocator

    def find_block(self, size: int) -> int:
        """Get a block that the free list lacks, making room if need be."""
        self.start()
        if held := _drain(self.held_back.get(size, deque())):
            try:
                self.device._backend.synchronize(self.device)
            except BaseException:
                self.held_back[size].extend(held)
                raise
            self.free_lists[size].extend(held[1:])
            return held[0]

        address = self._reserve(size)
        if address is None and size <= self.limit:
            self.retries += 1
            self.release_cache(keep=self.limit - self.allocated - size)
            address = self._reserve(size)
            if address is None:  # It is the device that is full, then.
                self.release_cache()
                address = self._reserve(size)
            if address is None:
                self.retries += 1
                gc.collect()  # Unreachable cycles may hold arrays.
                self.release_cache()
                address = self._reserve(size)
        if address is None:
            self.failures += 1
            raise OutOfMemoryError(self._explain_failure(size))
        self.misses += 1
        return address

    def _reserve(self, size: int) -> int | None:
        if self.reserved + size > self.limit:
            return None
        self.reserved += size  # First, so that another thread cannot count on the same room.
        address = None
        try:
            address = self.device._backend.allocate(self.device, size)
        except MemoryError:
            return None
        finally:
            if address is None:
                self.reserved -= size
        if self.reserved > self.peak_reserved:
            self.peak_reserved = self.reserved
        return address

    def _explain_failure(self, size: int) -> str:
        free = self.device._backend.memory_info(self.device)[0]
        advice = (
            "drop arrays that are no longer needed, write in place with out=, use smaller batches"
        )
        if self.limit < self.total and self.allocated + size > self.limit:
            advice += ", or raise the limit with set_memory_limit"
        return (
            f"cannot allocate {format_bytes(size)} on {self.device}. The limit is "
            f"{format_bytes(self.limit)}; {format_bytes(self.allocated)} is allocated, "
            f"{format_bytes(self.reserved - self.allocated)} is cached, and {format_bytes(free)} "
            f"of the device's {format_bytes(self.total)} is free. Try to {advice}. "
            "numbarray.track_memory() shows which lines hold the memory."
        )

    def trim(self) -> None:
        """Bring the cache within its bound, and what is reserved within the limit."""
        bound = int(self.total * self.device._backend.cache_share)
        self.release_cache(keep=min(bound, self.limit - self.allocated))
        # Arrays may hold more than a lowered limit. Their blocks must then not be cached.
        self.cache_limit = bound if self.reserved <= self.limit else 0

    def release_cache(self, keep: int = 0) -> None:
        """Give cached blocks back to the backend, largest first, until `keep` bytes are left."""
        lists = [*self.free_lists.copy().items(), *self.held_back.copy().items()]
        for size, free in sorted(lists, key=lambda item: -item[0]):
            if free and self.reserved - self.allocated > keep:
                self._release(free, size, keep)

    def _release(self, free: deque[int], size: int, keep: int) -> None:
        with suppress(IndexError):
            for address in popping(free):
                self.reserved -= size
                self.device._backend.free(self.device, address)
                if self.reserved - self.allocated <= keep:
                    return


def _drain(blocks: deque[int]) -> list[int]:
    taken = []
    try:
        while True:
            taken.append(blocks.pop())
    except IndexError:
        return taken
