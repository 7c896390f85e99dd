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
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from .backend import Backend, Device, KernelBackend
from .buffers import Buffer
from .interrupts import INTERRUPT_AGAIN, popping, uninterrupted_start
from .sizes import format_bytes, parse_limit

SMALLEST_BLOCK = 256
CLASSES_PER_DOUBLING = 8  # So rounding adds at most 12.5%.
MOST_HELD_BLOCKS, MOST_HELD_SHARE = 8, 1 / 64  # For each size, and of the limit. See `hold_back`.

# Each is called with every new buffer.
observers: list[Callable[[PooledBuffer], None]] = []


class OutOfMemoryError(MemoryError):
    """A device has no room for an array, even after its cache was released."""


class PooledBuffer(Buffer):
    """The owner of a block, which goes back to the pool when this object dies."""

    __slots__ = ("_allocator",)
    _allocator: Allocator

    @uninterrupted_start
    def __del__(self) -> None:
        try:
            allocator = self._allocator
        except AttributeError:  # Interrupted before it got a block.
            return
        pool = allocator.pool
        pool.allocated = allocated = pool.allocated - allocator.block_size
        try:
            allocator.free.append(self._address)
            if pool.reserved - allocated > pool.cache_limit:
                pool.trim()
        except KeyboardInterrupt:  # Python would drop it, as it does any finalizer's error.
            for _ in INTERRUPT_AGAIN:
                break


class Allocator:
    """Hands out buffers of one size. Plans hold one, so that the hot path looks nothing up."""

    __slots__ = ("pool", "nbytes", "block_size", "free", "popped", "new_buffer")

    def __init__(self, pool: Pool, nbytes: int) -> None:
        self.pool, self.nbytes = pool, nbytes
        self.block_size = block_size(nbytes)
        self.free = pool.free_lists.setdefault(self.block_size, deque())
        self.popped: Iterator[int] = popping(self.free)
        self.new_buffer = pool.new_buffer or pool.start_buffers()

    def take(self) -> PooledBuffer:
        pool = self.pool
        new_buffer = self.new_buffer  # Python calls a local faster than what looks like a method.
        buffer = new_buffer()
        buffer.nbytes = self.nbytes
        size, is_missing = self.block_size, False
        try:
            if pool.choose is None:
                for buffer._address in self.popped:
                    break
            else:
                buffer._address = pool.choose(self.free)
        except IndexError:
            is_missing = True  # Found outside, so that an error has no IndexError as its context.
        if is_missing:
            buffer._address = pool.find_block(size)
        buffer._allocator = self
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
        *("device", "backend", "new_buffer", "free_lists", "held_back", "choose"),
        *("allocated", "peak", "reserved", "peak_reserved"),
        *("requests", "misses", "retries", "failures"),
        *("total", "limit", "fraction", "cache_limit"),
    )

    def __init__(self, device: Device, backend: Backend) -> None:
        self.device, self.backend = device, backend
        self.new_buffer: Callable[[], PooledBuffer] | None = None  # See `start_buffers`.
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
            total = self.backend.memory_info(self.device)[1]
            variable = f"NUMBARRAY_{self.device.type.upper().replace('-', '_')}_MEMORY_LIMIT"
            try:
                limit = parse_limit(os.environ.get(variable, "").strip() or "100%", total)
            except ValueError as error:
                raise ValueError(f"{variable} cannot be used: {error}") from None
            self.limit = min(limit, total)
            self.fraction, self.total = self.limit / total, total
            self.trim()
        return self

    def start_buffers(self) -> Callable[[], PooledBuffer]:
        """Learn the class of this device's buffers. That may import Numba, so it is put off."""
        backend = self.backend
        factory = (
            backend.buffer_factory(self.device) if isinstance(backend, KernelBackend) else None
        )
        self.new_buffer = factory or PooledBuffer
        return self.new_buffer

    def set_limit(self, limit: int, fraction: float) -> None:
        self.limit, self.fraction = limit, fraction
        self.trim()

    def take(self, nbytes: int) -> PooledBuffer:
        return Allocator(self, nbytes).take()

    def hold_back(self, buffer: PooledBuffer) -> None:
        """Work that we cannot follow may use this buffer's block, even after the buffer dies."""
        held = self.held_back.setdefault(buffer._allocator.block_size, deque())
        if buffer._allocator.free is not held:
            allocator = Allocator(self, buffer.nbytes)
            allocator.free = held
            buffer._allocator = allocator

    def find_block(self, size: int) -> int:
        """Get a block that the free list lacks, making room if need be."""
        self.start()
        waiting = self.held_back.get(size, deque())
        # Reusing one means waiting for the whole device, so a few are collected first.
        is_worth_a_wait = (
            len(waiting) >= MOST_HELD_BLOCKS
            or len(waiting) * size >= self.limit * MOST_HELD_SHARE
            or self.reserved + size > self.limit
        )
        if is_worth_a_wait and (held := _drain(waiting)):
            try:
                self.backend.synchronize(self.device)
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
            address = self.backend.allocate(self.device, size)
        except MemoryError:
            return None
        finally:
            if address is None:
                self.reserved -= size
        if self.reserved > self.peak_reserved:
            self.peak_reserved = self.reserved
        return address

    def _explain_failure(self, size: int) -> str:
        free = self.backend.memory_info(self.device)[0]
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
        bound = int(self.total * self.backend.cache_share)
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
                self.backend.free(self.device, address)
                if self.reserved - self.allocated <= keep:
                    return


def _drain(blocks: deque[int]) -> list[int]:
    taken = []
    try:
        while True:
            taken.append(blocks.pop())
    except IndexError:
        return taken
