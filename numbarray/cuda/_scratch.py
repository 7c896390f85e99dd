"""Scratch memory that a kernel needs to find filled."""

from collections.abc import Callable

from .._logic import dtypes
from .._logic.expression import conversion
from .._logic.plans import ElementwisePlan, Loop
from .._runtime.device import Device
from .._runtime.pool import Allocator, PooledBuffer
from . import _elementwise
from ._gpu import Gpu


def filled_scratch(gpu: Gpu, device: Device, nbytes: int, byte: int) -> Callable[[], PooledBuffer]:
    count, word = -(-nbytes // 8), bytes([byte]) * 8
    plan = ElementwisePlan(
        conversion(dtypes.UINT64), ("array", "scalar"), Loop((count,), ((8,), (0,)))
    )
    fill, allocator = _elementwise.prepare(gpu, plan), Allocator(device._pool, 8 * count)

    def take() -> PooledBuffer:
        buffer = allocator.take()
        fill(buffer.address, word)
        return buffer

    return take
