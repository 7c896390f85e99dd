"""The memory of the last-block reduction, which takes one launch instead of two.

Each block stores a partial result and increments a counter, and the block that finishes last
combines the results. The counters are zero before and after every kernel. Each card keeps one such
workspace for good, outside the pool. Only the default stream may use it, since kernels of several
streams run at once.
"""

from functools import cache

from .._runtime.buffers import BorrowedBuffer, Region
from ._driver import LEGACY_STREAM
from ._gpu import Gpu
from ._kernels.specs import COUNTER_BYTES, LAST_BLOCK_COUNTERS

RESULT_BYTES = 1 << 19


@cache
def workspace(gpu: Gpu) -> Region:
    """The room for partial results, which the counters precede."""
    counters = LAST_BLOCK_COUNTERS * COUNTER_BYTES
    address = gpu.with_room(gpu.driver.allocate, gpu.index, counters + RESULT_BYTES)
    gpu.driver.zero(gpu.index, address, counters, LEGACY_STREAM)
    return Region(BorrowedBuffer(address, counters + RESULT_BYTES, None, True), counters)
