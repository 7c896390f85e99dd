"""Integers that the host waits for, such as a count or the largest index.

The kernel stores one in pinned memory, and the host watches that word. A copy would stall the
next kernel, and an event takes as long to record and wait for as two launches do.
"""

import ctypes
from collections.abc import Callable

from .._runtime.backend import Launch
from ._gpu import Gpu
from ._ordering import Queue
from ._staging import PinnedBlock

QUIET_POLLS = 500  # About as long as a brief kernel takes. Later ones release the GIL.
MOST_POLLS = 1500  # Some milliseconds, beside which it matters little to wait for later work too.


class _Slot(PinnedBlock):
    def __init__(self, gpu: Gpu) -> None:
        super().__init__(gpu.driver, gpu.index, 8)
        self.word = ctypes.c_uint64.from_address(self.address)

    def wait(self, queue: Queue) -> int:
        """Only the stream can tell an answer of zero from none, or that a kernel has faulted."""
        word = self.word
        for poll in range(MOST_POLLS):
            if word.value or (poll >= QUIET_POLLS and queue.is_idle()):
                break
        else:
            queue.mark().wait()
        return word.value


class Answers:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._spare: list[_Slot] = []

    def ask(self, write: Launch) -> Callable[[], int]:
        try:
            slot = self._spare.pop()
        except IndexError:
            slot = _Slot(self._gpu)
        slot.word.value, queue = 0, self._gpu.current_queue
        write(slot.address)
        # The host waits for this write before the slot is used again, so no stream has to.
        self._gpu.ordering.remove_block(slot.address)

        def collect() -> int:
            answer = slot.wait(queue)
            self._spare.append(slot)
            return answer

        return collect
