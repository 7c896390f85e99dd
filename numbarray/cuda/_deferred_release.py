"""Deferred release: giving borrowed GPU memory back only when our work on it is done.

Its owner knows nothing of our streams, and may reuse the memory as soon as we let go.
"""

import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from .._runtime.interrupts import finalizer
from .._runtime.threads import start_thread
from ._library import DeviceLostError
from ._ordering import DriverEvent, Ordering


class Guard:
    """Holds an owner for as long as arrays use its memory."""

    __slots__ = ("_state", "_finalizer")

    def __init__(self, release: "DeferredRelease", owner: object) -> None:
        self._state = state = SimpleNamespace(is_exported=False)
        self._finalizer = finalizer(lambda: release.give_back(owner, state.is_exported))

    def note_export(self) -> None:
        """From now on a third party's streams may use the memory too."""
        self._state.is_exported = True


class DeferredRelease:
    def __init__(self, ordering: Ordering) -> None:
        self._ordering = ordering
        self._owners: dict[object, object] = {}
        # Unlike other queues, this one may be used from a finalizer.
        self._waits: queue.SimpleQueue[tuple[object, list[DriverEvent] | None]] = (
            queue.SimpleQueue()
        )
        self._has_waiter = False

    def guard(self, owner: object) -> Guard:
        if not self._has_waiter:
            start_thread(self._wait, daemon=True)
            self._has_waiter = True
        return Guard(self, owner)

    def give_back(self, owner: object, after_whole_device: bool) -> None:
        """Drop `owner` now if our streams are idle, and else from another thread once they are."""
        if self._ordering.driver.is_gone:
            return
        try:
            events = [
                stream.record_event() for stream in self._ordering.streams() if not stream.is_idle()
            ]
        except DeviceLostError:
            return
        if events or after_whole_device:
            ticket = object()
            self._owners[ticket] = owner
            self._waits.put((ticket, None if after_whole_device else events))

    def _wait(self) -> None:
        while True:
            ticket, events = self._waits.get()
            with suppress(RuntimeError):  # A device that has failed runs nothing more.
                if events is None:
                    self._ordering.driver.synchronize(self._ordering.index)
                while events:
                    events.pop().wait()
            self._owners.pop(ticket, None)

    @contextmanager
    def all_finishing(self) -> Iterator[None]:
        """Around a wait for the whole device, after which users expect their memory back."""
        tickets = list(self._owners.copy())
        yield
        for ticket in tickets:
            self._owners.pop(ticket, None)
