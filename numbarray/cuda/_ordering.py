"""Keeping work on different streams in order, block by block.

Once a stream has been made, each launch notes which stream last wrote each block and which have
read it since, and waits on the GPU for those it conflicts with. The notes belong to the block, not
to the array, so the next array in a reused block waits for the readers of the last one.
"""

import weakref
from collections import deque
from contextlib import suppress

from ._driver import LEGACY_STREAM, Driver
from ._library import DeviceLostError


class Marker:
    """A driver event: a point in a stream's work."""

    handle = 0

    def __init__(self, driver: Driver, index: int, timing: bool = False) -> None:
        self._driver, self._index = driver, index
        self.handle = driver.create_event(index, timing)

    def record(self, stream: int) -> None:
        self._driver.record(self._index, self.handle, stream)

    def precede(self, stream: int) -> None:
        """Make later work on `stream` wait for this point. The host does not wait."""
        self._driver.enqueue_wait(self._index, stream, self.handle)

    def wait(self) -> None:
        self._driver.wait_for(self._index, "Event", self.handle)

    def is_done(self) -> bool:
        return self._driver.is_done(self._index, "Event", self.handle)

    def milliseconds_until(self, end: "Marker") -> float:
        return self._driver.milliseconds_between(self._index, self.handle, end.handle)

    def __del__(self) -> None:
        if self.handle:
            self._driver.destroy(self._index, "Event", self.handle)


class Queue:
    """A driver stream. Notes may outlive it, and then refer to a marker at its end."""

    def __init__(self, driver: Driver, index: int, stream: int) -> None:
        self._driver, self._index, self.stream = driver, index, stream
        self._end: Marker | None = None
        self._users = [None]  # The stream is destroyed when this empties; see `mark`.

    def mark(self) -> Marker:
        """The end of the work that has been enqueued so far."""
        self._users.append(None)  # Another thread, or a finalizer, may close the queue meanwhile.
        try:
            if self._end:
                return self._end
            marker = Marker(self._driver, self._index)
            marker.record(self.stream)
            return marker
        finally:
            self._leave()

    def _leave(self) -> None:
        self._users.pop()
        if not self._users:
            stream, self.stream = self.stream, 0
            if stream:
                self._driver.destroy(self._index, "Stream", stream)

    def precede(self, stream: int) -> None:
        self.mark().precede(stream)

    def is_idle(self) -> bool:
        self._users.append(None)
        try:
            if self._end:
                return self._end.is_done()
            return self._driver.is_done(self._index, "Stream", self.stream)
        finally:
            self._leave()

    def close(self) -> None:
        if not self._driver.is_gone:
            with suppress(DeviceLostError):
                self._end = self.mark()
                self._leave()

    @property
    def is_open(self) -> bool:
        return self._end is None


class _Notes:
    __slots__ = ("writer", "readers")

    def __init__(self, writer: Queue | None) -> None:
        self.writer = writer
        self.readers: set[Queue] = set()

    @property
    def users(self) -> list[Queue]:
        return [*self.readers, self.writer] if self.writer else [*self.readers]


class Ordering:
    def __init__(self, driver: Driver, index: int) -> None:
        self.driver, self.index = driver, index
        self.default = Queue(driver, index, LEGACY_STREAM)
        self.is_active = False
        self._queues_made = 0
        self._queues: list[weakref.ref[Queue]] = []
        self._blocks: set[int] = set()
        # By the start of the driver's allocation. Without notes, the default stream wrote it.
        self._notes: dict[int, _Notes] = {}

    def new_queue(self) -> Queue:
        queue = Queue(self.driver, self.index, self.driver.create_stream(self.index))
        self._queues.append(weakref.ref(queue, self._queues.remove))
        self._queues_made += 1
        self.is_active = True
        return queue

    def queues(self) -> list[Queue]:
        """All that may have work on a block."""
        return [self.default, *filter(None, (reference() for reference in self._queues.copy()))]

    def add_block(self, address: int) -> None:
        self._blocks.add(address)
        if self.is_active:
            self._notes[address] = _Notes(None)

    def remove_block(self, address: int) -> None:
        self._blocks.discard(address)
        self._notes.pop(address, None)

    def touch(self, queue: Queue, address: int, writes: bool) -> None:
        """Call before enqueuing work on `queue` that reads or writes the block at `address`."""
        if not (self.is_active and address):
            return
        is_start = address in self._blocks
        start = address if is_start else self.driver.allocation_of(self.index, address)
        notes = self._notes.get(start) or self._notes.setdefault(start, _Notes(self.default))
        if writes:
            for other in notes.users:
                if other is not queue:
                    other.precede(queue.stream)
            notes.writer, notes.readers = queue, set()
        elif queue is not notes.writer and queue not in notes.readers:
            if notes.writer:
                notes.writer.precede(queue.stream)
            # Weights that a new stream reads for each request must not collect them all.
            closed = [reader for reader in notes.readers.copy() if not reader.is_open]
            notes.readers.difference_update([reader for reader in closed if reader.is_idle()])
            notes.readers.add(queue)

    def choose_block(self, queue: Queue, free: deque[int]) -> int:
        """Take a free block that will not make `queue` wait for unrelated work."""
        busy: set[Queue] = set()
        for address in reversed(free.copy()):
            notes = self._notes.get(address)
            users = notes.users if notes else [self.default]
            if queue not in users and busy.isdisjoint(users):
                busy.update(user for user in users if not user.is_idle())
            if queue in users or busy.isdisjoint(users):
                try:
                    free.remove(address)
                except ValueError:  # Another thread took it.
                    continue
                return address
        raise IndexError("no free block suits this stream")

    def synchronize(self) -> None:
        """Wait for the whole device. If no stream is left, launches stop taking notes."""
        made = self._queues_made
        is_over = not any(queue.is_open for queue in self.queues()[1:])
        self.driver.synchronize(self.index)
        if is_over and made == self._queues_made:  # With no call, so no thread makes one between.
            self.is_active, self._notes = False, {}
