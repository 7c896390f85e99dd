"""Keeping work on different streams in order, block by block.

Once a stream has been made, each launch records which stream last wrote each block and which have
read it since, and waits on the GPU for those it conflicts with. The record belongs to the block,
not to the array, so the next array in a reused block waits for the readers of the last one.
"""

import weakref
from collections import deque
from contextlib import suppress

from .._runtime.interrupts import finalizer
from ._driver import LEGACY_STREAM, Driver
from ._library import DeviceLostError


class DriverEvent:
    """A driver event: a point in a stream's work."""

    def __init__(self, driver: Driver, index: int, timing: bool = False) -> None:
        self._driver, self._index = driver, index
        self.handle = driver.create_event(index, timing)
        self._finalizer = finalizer(driver.destroy, index, "Event", self.handle)

    def record(self, stream: int) -> None:
        self._driver.record(self._index, self.handle, stream)

    def precede(self, stream: int) -> None:
        """Make later work on `stream` wait for this point. The host does not wait."""
        self._driver.enqueue_wait(self._index, stream, self.handle)

    def wait(self) -> None:
        self._driver.wait_for(self._index, "Event", self.handle)

    def is_done(self) -> bool:
        return self._driver.is_done(self._index, "Event", self.handle)

    def milliseconds_until(self, end: "DriverEvent") -> float:
        return self._driver.milliseconds_between(self._index, self.handle, end.handle)


class DriverStream:
    """A driver stream. Blocks' records may outlive it, and then refer to an event at its end."""

    def __init__(self, driver: Driver, index: int, handle: int) -> None:
        self._driver, self._index, self.handle = driver, index, handle
        self._end: DriverEvent | None = None
        self._users = [None]  # The stream is destroyed when this empties; see `record_event`.

    def record_event(self) -> DriverEvent:
        """The end of the work that has been enqueued so far."""
        self._users.append(None)  # Another thread, or a finalizer, may close the stream meanwhile.
        try:
            if self._end:
                return self._end
            event = DriverEvent(self._driver, self._index)
            event.record(self.handle)
            return event
        finally:
            self._leave()

    def _leave(self) -> None:
        self._users.pop()
        if not self._users:
            handle, self.handle = self.handle, 0
            if handle:
                self._driver.destroy(self._index, "Stream", handle)

    def precede(self, stream: int) -> None:
        self.record_event().precede(stream)

    def is_idle(self) -> bool:
        self._users.append(None)
        try:
            if self._end:
                return self._end.is_done()
            return self._driver.is_done(self._index, "Stream", self.handle)
        finally:
            self._leave()

    def close(self) -> None:
        if not self._driver.is_gone:
            with suppress(DeviceLostError):
                self._end = self.record_event()
                self._leave()

    @property
    def is_open(self) -> bool:
        return self._end is None


class StreamLease:
    """Keeps a stream from being destroyed, even once it is closed, while this object lives."""

    def __init__(self, stream: DriverStream) -> None:
        stream._users.append(None)
        self._finalizer = finalizer(stream._leave)


class _Accesses:
    __slots__ = ("writer", "readers")

    def __init__(self, writer: DriverStream | None) -> None:
        self.writer = writer
        self.readers: set[DriverStream] = set()

    @property
    def users(self) -> list[DriverStream]:
        return [*self.readers, self.writer] if self.writer else [*self.readers]


class Ordering:
    def __init__(self, driver: Driver, index: int) -> None:
        self.driver, self.index = driver, index
        self.default = DriverStream(driver, index, LEGACY_STREAM)
        self.is_active = False
        self._streams_made = 0
        self._streams: list[weakref.ref[DriverStream]] = []
        self._blocks: set[int] = set()
        # By the start of the driver's allocation. Without an entry, the default stream wrote it.
        self._accesses: dict[int, _Accesses] = {}

    def new_stream(self) -> DriverStream:
        stream = DriverStream(self.driver, self.index, self.driver.create_stream(self.index))
        self._streams.append(weakref.ref(stream, self._streams.remove))
        self._streams_made += 1
        self.is_active = True
        return stream

    def streams(self) -> list[DriverStream]:
        """All that may have work on a block."""
        return [self.default, *filter(None, (reference() for reference in self._streams.copy()))]

    def add_block(self, address: int) -> None:
        self._blocks.add(address)
        if self.is_active:
            self._accesses[address] = _Accesses(None)

    def remove_block(self, address: int) -> None:
        self._blocks.discard(address)
        self._accesses.pop(address, None)

    def touch(self, stream: DriverStream, address: int, writes: bool) -> None:
        """Call before enqueuing work on `stream` that reads or writes the block at `address`."""
        if not (self.is_active and address):
            return
        is_start = address in self._blocks
        start = address if is_start else self.driver.allocation_of(self.index, address)
        accesses = self._accesses.get(start) or self._accesses.setdefault(
            start, _Accesses(self.default)
        )
        if writes:
            for other in accesses.users:
                if other is not stream:
                    other.precede(stream.handle)
            accesses.writer, accesses.readers = stream, set()
        elif stream is not accesses.writer and stream not in accesses.readers:
            if accesses.writer:
                accesses.writer.precede(stream.handle)
            # Weights that a new stream reads for each request must not collect them all.
            closed = [reader for reader in accesses.readers.copy() if not reader.is_open]
            accesses.readers.difference_update([reader for reader in closed if reader.is_idle()])
            accesses.readers.add(stream)

    def choose_block(self, stream: DriverStream, free: deque[int]) -> int:
        """Take a free block that will not make `stream` wait for unrelated work."""
        busy: set[DriverStream] = set()
        for address in reversed(free.copy()):
            accesses = self._accesses.get(address)
            users = accesses.users if accesses else [self.default]
            if stream not in users and busy.isdisjoint(users):
                busy.update(user for user in users if not user.is_idle())
            if stream in users or busy.isdisjoint(users):
                try:
                    free.remove(address)
                except ValueError:  # Another thread took it.
                    continue
                return address
        raise IndexError("no free block suits this stream")

    def synchronize(self) -> None:
        """Wait for the whole device. If no stream is left, launches stop recording accesses."""
        made = self._streams_made
        is_over = not any(stream.is_open for stream in self.streams()[1:])
        self.driver.synchronize(self.index)
        if is_over and made == self._streams_made:  # With no call, so no thread makes one between.
            self.is_active, self._accesses = False, {}
