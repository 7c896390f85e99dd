"""The memory in which the blocks of a reduction meet, so that it takes one launch.

Its counters are zero before and after every kernel. Each card has one such place for good, outside
the pool. Only the default stream may use it, since kernels of several streams run at once.
"""

from functools import cache

from ._driver import LEGACY_STREAM
from ._gpu import Gpu
from ._kernels.specs import COUNTER_BYTES, MEETINGS

RESULT_BYTES = 1 << 19


@cache
def place(gpu: Gpu) -> int:
    """The address of the room for partial results, which the counters precede."""
    counters = MEETINGS * COUNTER_BYTES
    address = gpu.with_room(gpu.driver.allocate, gpu.index, counters + RESULT_BYTES)
    gpu.driver.zero(gpu.index, address, counters, LEGACY_STREAM)
    return address + counters
