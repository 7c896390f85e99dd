"""A product's scratch memory, and doing without it."""

from collections.abc import Callable
from functools import cache

from ..._runtime.backend import Launch
from ..._runtime.device import Device
from ..._runtime.pool import Allocator, OutOfMemoryError, PooledBuffer


class NoWorkspaceError(Exception):
    """Raised before the result is touched."""


def workspace(device: Device, nbytes: int) -> Callable[[], PooledBuffer]:
    pool = device._pool.start()
    allocator = Allocator(pool, nbytes)

    def take() -> PooledBuffer:
        # Asking in vain would empty the cache and collect garbage, on every call.
        if pool.allocated + allocator.block_size > pool.limit:
            raise NoWorkspaceError
        try:
            return allocator.take()
        except OutOfMemoryError:
            raise NoWorkspaceError from None

    return take


def unless_memory_is_short(preferred: Launch, prepare_other: Callable[[], Launch]) -> Launch:
    other = cache(prepare_other)

    def launch(*operands: int) -> None:
        try:
            preferred(*operands)
            return
        except NoWorkspaceError:
            pass
        other()(*operands)

    return launch
