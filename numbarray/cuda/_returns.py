"""Giving borrowed GPU memory back only when our work on it is done.

Its owner knows nothing of our streams, and may reuse the memory as soon as we let go.
"""

import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ._library import DeviceLostError
from ._ordering import Marker, Ordering


class _Guard:
    """Holds an owner for as long as arrays use its memory."""

    __slots__ = ("_returns", "_owner", "is_shared_on")

    def __init__(self, returns: "Returns", owner: object) -> None:
        self._returns, self._owner = returns, owner
        self.is_shared_on = False  # Whether a third party's stream was given the memory too.

    def __del__(self) -> None:
        self._returns.give_back(self._owner, self.is_shared_on)


class Returns:
    def __init__(self, ordering: Ordering) -> None:
        self._ordering = ordering
        self._owners: dict[object, object] = {}
        # Unlike other queues, this one may be used from a finalizer.
        self._waits: queue.SimpleQueue[tuple[object, list[Marker] | None]] = queue.SimpleQueue()
        self._waiter: threading.Thread | None = None

    def guard(self, owner: object) -> _Guard:
        if self._waiter is None:
            waiter = threading.Thread(target=self._wait, name="numbarray", daemon=True)
            waiter.start()
            self._waiter = waiter
        return _Guard(self, owner)

    def give_back(self, owner: object, after_whole_device: bool) -> None:
        """Drop `owner` now if our streams are idle, and else from another thread once they are."""
        if self._ordering.driver.is_gone:
            return
        try:
            markers = [stream.mark() for stream in self._ordering.queues() if not stream.is_idle()]
        except DeviceLostError:
            return
        if markers or after_whole_device:
            ticket = object()
            self._owners[ticket] = owner
            self._waits.put((ticket, None if after_whole_device else markers))

    def _wait(self) -> None:
        while True:
            ticket, markers = self._waits.get()
            with suppress(RuntimeError):  # A device that has failed runs nothing more.
                if markers is None:
                    self._ordering.driver.synchronize(self._ordering.index)
                while markers:
                    markers.pop().wait()
            self._owners.pop(ticket, None)

    @contextmanager
    def all_finishing(self) -> Iterator[None]:
        """Around a wait for the whole device, after which users expect their memory back."""
        tickets = list(self._owners.copy())
        yield
        for ticket in tickets:
            self._owners.pop(ticket, None)
