"""Scalar readback: integers that the host waits for, such as a count or the largest index.

The kernel stores one in pinned memory, and the host polls that word. A copy would stall the next
kernel, and an event takes as long to record and wait for as two launches do.
"""

import ctypes
from collections.abc import Callable
from functools import partial

from .._runtime.buffers import ArrayOperand, BorrowedBuffer
from ._gpu import Gpu
from ._ordering import DriverStream
from ._pinned import PinnedBlock

QUIET_POLLS = 500  # About as long as a brief kernel takes. Later ones release the GIL.
MOST_POLLS = 1500  # Some milliseconds, beside which it matters little to wait for later work too.


class _Slot(BorrowedBuffer):
    stream: DriverStream  # The one that writes it.

    def __init__(self, gpu: Gpu) -> None:
        block = PinnedBlock(gpu.driver, gpu.index, 8)
        super().__init__(block.address, 8, block, True)
        self.word = ctypes.c_uint64.from_address(block.address)

    def wait(self) -> int:
        """Only the stream can tell a result of zero from none, or that a kernel has faulted."""
        # A spare slot must not keep a stream alive.
        word, stream = self.word, vars(self).pop("stream")
        for poll in range(MOST_POLLS):
            if word.value or (poll >= QUIET_POLLS and stream.is_idle()):
                break
        else:
            stream.record_event().wait()
        return word.value


class ScalarReadback:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._spare: list[_Slot] = []

    def take(self) -> _Slot:
        try:
            slot = self._spare.pop()
        except IndexError:
            slot = _Slot(self._gpu)
        slot.word.value, slot.stream = 0, self._gpu.current_stream
        return slot

    def finish(self, slot: _Slot) -> int:
        value = slot.wait()
        self._spare.append(slot)
        return value

    def start(self, write: Callable[[ArrayOperand], object]) -> Callable[[], int]:
        write(slot := self.take())
        # The host waits for this write before the slot is used again, so no stream has to.
        self._gpu.ordering.remove_block(slot._address)
        return partial(self.finish, slot)
