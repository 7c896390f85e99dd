"""Transfers between pageable host memory and a GPU, staged through reusable pinned buffers.

The copy engine reaches only pinned memory, and one core cannot fill that as fast as the bus empties
it. So several threads each move a share, in chunks that overlap with the engine's work.
"""

import ctypes
from collections import deque
from collections.abc import Callable

from .._runtime.threads import run_in_parallel
from ._driver import Driver
from ._gpu import Gpu
from ._ordering import DriverEvent
from ._pinned import PinnedBlock

CHUNK_BYTES = 2 << 20
MOST_THREADS = 8
MOST_STAGES = 2 * MOST_THREADS  # Kept for good; more exist only while callers use them.


class _Stage(PinnedBlock):
    def __init__(self, driver: Driver, index: int) -> None:
        super().__init__(driver, index, CHUNK_BYTES)
        self.copied = DriverEvent(driver, index)  # After the last copy to or from it.

    def enqueue(self, target: int, source: int, nbytes: int, stream: int) -> None:
        self._driver.copy(self._index, target, source, nbytes, stream)
        self.copied.record(stream)


class Stager:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._spare: deque[_Stage] = deque(maxlen=MOST_STAGES)  # Longest unused first.

    def _take(self) -> _Stage:
        try:
            if len(self._spare) >= MOST_THREADS or self._spare[0].copied.is_done():
                stage = self._spare.popleft()
                stage.copied.wait()
                return stage
        except IndexError:
            pass
        return _Stage(self._gpu.driver, self._gpu.index)

    def upload(self, address: int, host: int, nbytes: int) -> None:
        """Return once the host's bytes have been read, which may be before they arrive."""
        stream = self._gpu.current_stream
        self._gpu.ordering.touch(stream, address, writes=True)

        def move(chunks: list[tuple[int, int]]) -> None:
            for offset, size in chunks:
                stage = self._take()
                ctypes.memmove(stage.address, host + offset, size)
                stage.enqueue(address + offset, stage.address, size, stream.handle)
                self._spare.append(stage)

        _in_chunks(move, nbytes)

    def download(self, host: int, address: int, nbytes: int) -> None:
        stream = self._gpu.current_stream
        self._gpu.ordering.touch(stream, address, writes=False)

        def collect(stage: _Stage, offset: int, size: int) -> None:
            stage.copied.wait()
            ctypes.memmove(host + offset, stage.address, size)
            self._spare.append(stage)

        def move(chunks: list[tuple[int, int]]) -> None:
            arriving = None
            for offset, size in chunks:
                stage = self._take()
                stage.enqueue(stage.address, address + offset, size, stream.handle)
                if arriving:
                    collect(*arriving)
                arriving = stage, offset, size
            if arriving:
                collect(*arriving)

        _in_chunks(move, nbytes)


def _in_chunks(move: Callable[[list[tuple[int, int]]], None], nbytes: int) -> None:
    chunks = [(at, min(CHUNK_BYTES, nbytes - at)) for at in range(0, nbytes, CHUNK_BYTES)]
    run_in_parallel(lambda start, stop: move(chunks[start:stop]), len(chunks), MOST_THREADS)
