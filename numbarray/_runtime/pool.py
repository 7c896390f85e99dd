"""A caching memory pool whose blocks come back by reference count.

Requests are rounded up to a size class, and each class keeps a list of free blocks. Blocks are
never split, so a small array cannot pin a large block and the whole cache can be released.

There is no lock, because a finalizer may run in any thread and at any point inside the pool.
Every shared step is one push, one pop or one update of an integer, which the GIL makes atomic.
Nor is there a call between moving a block and counting it, so Ctrl-C cannot part the two.
"""

from __future__ import annotations

import ctypes
import gc
import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar

from .._ir.symbols import larger
from .backend import Backend, Device, KernelBackend
from .buffers import Buffer
from .interrupts import Finalizer, popping, raise_later
from .sizes import format_bytes, parse_limit

SMALLEST_BLOCK = 256
CLASSES_PER_DOUBLING = 8  # So rounding adds at most 12.5%.
MOST_HELD_BLOCKS, MOST_HELD_SHARE = 8, 1 / 64  # For each size, and of the limit. See `hold_back`.

_new = object.__new__
# Each is called with every new buffer.
observers: list[Callable[[PooledBuffer], None]] = []


class OutOfMemoryError(MemoryError):
    """A device has no room for an array, even after its cache was released."""


class PooledBuffer(Buffer):
    """The owner of a block, which goes back to the pool when this object dies.

    That is the work of its lease, until the fast path gives this class a compiled `__del__`.
    """

    __slots__ = ("_allocator", "_lease")
    _allocator: Allocator
    _lease: tuple[Finalizer, list[Any]]  # The list is the finalizer's claim.
    needs_lease: ClassVar[bool] = True


def _freeing(claim: list[Any]) -> Finalizer:
    """`claim` gets an allocator and an address, unless Ctrl-C comes before there is a block."""
    try:
        yield
    except GeneratorExit:
        try:
            if claim:
                allocator, address = claim
                pool = allocator.pool
                pool.allocated = allocated = pool.allocated - allocator.block_size
                allocator.push(address)
                if pool.reserved - allocated > pool.cache_limit:
                    pool.trim()
        except BaseException as error:
            raise_later(error)


class Allocator:
    """Hands out buffers of one size. The fast path reads its slots, and does as `take` does."""

    __slots__ = ("pool", "counters", "nbytes", "block_size", "free", "push", "pop", "popped")

    def __init__(self, pool: Pool, nbytes: int, free: deque[int] | None = None) -> None:
        self.pool, self.counters, self.nbytes = pool, ctypes.addressof(pool), nbytes
        self.block_size = block_size(nbytes)
        self.free = pool.free_lists.setdefault(self.block_size, deque()) if free is None else free
        self.push, self.pop, self.popped = self.free.append, self.free.pop, popping(self.free)

    def take(self) -> PooledBuffer:
        pool = self.pool
        buffer = _new(pool.buffer_class)
        buffer.nbytes = self.nbytes
        claim: list[Any] = []
        if buffer.needs_lease:
            buffer._lease = (lease := _freeing(claim)), claim
            next(lease)
        size, is_missing = self.block_size, False
        try:
            if pool.is_choosy and (choose := pool.choose):
                buffer._address = choose(self.free)
            else:
                for buffer._address in self.popped:
                    break
        except IndexError:
            is_missing = True  # Found outside, so that an error has no IndexError as its context.
        if is_missing:
            buffer._address = pool.find_block(size)
        buffer._allocator = self
        claim += self, buffer._address
        pool.allocated = allocated = pool.allocated + size
        if allocated > pool.peak:
            pool.peak = allocated
        pool.requests += 1
        if observers:
            for observe in tuple(observers):
                observe(buffer)
        return buffer


class _Allocators(dict[int, Allocator]):
    """One for each size of block. There are some hundreds of sizes at most."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def __missing__(self, size: int) -> Allocator:
        return self.setdefault(size, Allocator(self._pool, size))


def block_size(nbytes: int) -> int:
    step = larger(SMALLEST_BLOCK, (1 << nbytes.bit_length()) // (2 * CLASSES_PER_DOUBLING))
    return (larger(nbytes, 1) + step - 1) & -step


class Pool(ctypes.Structure):
    """The blocks of one device. `allocated` bytes are in use; `reserved` counts the cache too.

    What the fast path reads and updates is a C structure.
    """

    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in ("allocated", "peak", "reserved", "requests", "cache_limit", "is_choosy")
    )

    def __init__(self, device: Device, backend: Backend) -> None:
        self.device, self.backend = device, backend
        self.allocators = _Allocators(self)
        self.free_lists: dict[int, deque[int]] = {}
        self.held_back: dict[int, deque[int]] = {}  # Free only once the device has been idle.
        self.choose = None
        self.allocated = self.peak = self.reserved = self.peak_reserved = 0
        self.requests = self.misses = self.retries = self.failures = 0
        self.total = self.limit = self.cache_limit = 0  # See `start`.
        self.fraction = 1.0

    @property
    def choose(self) -> Callable[[deque[int]], int] | None:
        """Takes a block from a free list, or raises IndexError, if not just any block will do."""
        return self._choose

    @choose.setter
    def choose(self, function: Callable[[deque[int]], int] | None) -> None:
        self._choose, self.is_choosy = function, function is not None

    @cached_property
    def buffer_class(self) -> type[PooledBuffer]:
        """Learning it may import Numba, so that is put off."""
        is_ours = isinstance(self.backend, KernelBackend)
        return (is_ours and self.backend.buffer_class(self.device)) or PooledBuffer  # type: ignore[attr-defined]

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

    def set_limit(self, limit: int, fraction: float) -> None:
        self.limit, self.fraction = limit, fraction
        self.trim()

    def take(self, nbytes: int) -> PooledBuffer:
        return Allocator(self, nbytes).take()

    def hold_back(self, buffer: PooledBuffer) -> None:
        """Work that we cannot follow may use this buffer's block, even after the buffer dies."""
        held = self.held_back.setdefault(buffer._allocator.block_size, deque())
        if buffer._allocator.free is not held:
            allocator = Allocator(self, buffer.nbytes, held)
            claim = buffer._lease[1] if hasattr(buffer, "_lease") else [None]
            buffer._allocator = claim[0] = allocator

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
                self.release_all()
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

    def release_all(self) -> None:
        self.release_cache()
        if isinstance(self.backend, KernelBackend):
            self.backend.drop_plans(self.device)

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
