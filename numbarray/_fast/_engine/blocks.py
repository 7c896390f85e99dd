"""Taking blocks from the pool and freeing them, as `Allocator.take` and its lease do."""

from typing import Any

from ..._ir.instructions import Field
from ...cpu._kernels.memory import new_frame, words_at
from ...cpu._kernels.target import inlined, kernel
from . import capi
from .capi import ERROR, MISS, field, give, number, share
from .structures import Counter, State


@inlined
def take(state: Any, allocator: int, nbytes: int, kind: int, in_python: int) -> int:
    """A buffer over a cached block. Anything else is left to `in_python`, or a miss without it."""
    buffer = capi.allocate_object(kind, 0)  # First, since it may run finalizers that take blocks.
    if buffer == ERROR:
        return ERROR
    counters = words_at(number(state, allocator, Field.COUNTERS))
    if (
        counters[Counter.IS_CHOOSY.value]
        or capi.list_size(state[State.OBSERVERS.value])
        or not capi.length(field(state, allocator, Field.FREE))
    ):
        capi.decref(buffer)
        return capi.call_with(in_python, nbytes) if in_python else MISS
    address = capi.call_without_arguments(field(state, allocator, Field.POP))
    give(state, buffer, Field.BUFFER_ADDRESS, address)
    share(state, buffer, Field.BUFFER_BYTES, nbytes)
    share(state, buffer, Field.ALLOCATOR, allocator)
    allocated = counters[Counter.ALLOCATED.value] + number(state, allocator, Field.BLOCK_SIZE)
    counters[Counter.ALLOCATED.value] = allocated
    counters[Counter.PEAK.value] = max(allocated, counters[Counter.PEAK.value])
    counters[Counter.REQUESTS.value] += 1
    return buffer


@kernel
def _postpone_error(state: Any) -> int:
    address = new_frame((0, 0, 0))
    capi.fetch_error(address, address + 8, address + 16)
    capi.normalize_error(address, address + 8, address + 16)
    parts = words_at(address)
    if parts[2]:
        capi.set_traceback(parts[1], parts[2])
    result = capi.call_with(state[State.RAISE_LATER.value], parts[1])
    for part in range(3):
        capi.decref(parts[part])
    return result


@inlined
def release(state: Any, buffer: int) -> int:
    """`PooledBuffer.__del__`. No signal handler can run in it, unless it trims the cache."""
    allocator, result = field(state, buffer, Field.ALLOCATOR), state[State.NONE.value]
    if not allocator or field(state, buffer, Field.LEASE):
        capi.incref(result)
        return result
    counters = words_at(number(state, allocator, Field.COUNTERS))
    allocated = counters[Counter.ALLOCATED.value] - number(state, allocator, Field.BLOCK_SIZE)
    counters[Counter.ALLOCATED.value] = allocated
    address = field(state, buffer, Field.BUFFER_ADDRESS)
    result = capi.call_with(field(state, allocator, Field.PUSH), address)
    cached = counters[Counter.RESERVED.value] - allocated
    if result != ERROR and cached > counters[Counter.CACHE_LIMIT.value]:
        capi.decref(result)
        result = capi.call_with(state[State.TRIM.value], field(state, allocator, Field.POOL))
    return _postpone_error(state) if result == ERROR else result
