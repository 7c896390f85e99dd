"""A stand-in for the driver's streams and events, which knows what is ordered after what."""

import contextlib
import itertools
from collections import defaultdict

from .graphs import StandInGraph


class Timeline:
    """Work is numbered, and stays pending until the host waits for it."""

    version = 13000
    is_gone = False

    def __init__(self):
        self.work = []  # For each piece of work, the numbers of those that it must follow.
        self.done = set()
        self.destroyed = set()
        self._follows = defaultdict(frozenset)  # By stream or event.
        self._handles = itertools.count(100)

    def device_count(self):
        return 1

    def start_context(self, index):
        pass

    def context(self, index):
        return contextlib.nullcontext()

    def check(self, status, action):
        assert not status, action

    def address_of(self, name):
        """There are no C functions, so the fast path's routines launch through Python."""
        return 0

    def create_graph(self, index, nodes, overlaps):
        return StandInGraph(self, nodes)

    def enqueue(self, stream):
        self.work.append(self._known(stream) | self.done)
        self._follows[stream] |= {len(self.work) - 1}

    def _known(self, handle):
        assert handle, "a null handle"
        assert handle not in self.destroyed, "a stream or event was used after it was destroyed"
        return self._follows[handle]

    def create_stream(self, index):
        return next(self._handles)

    def create_event(self, index, timing):
        return next(self._handles)

    def destroy(self, index, kind, handle):
        self._known(handle)
        self.destroyed.add(handle)

    def record(self, index, event, stream):
        self._follows[event] = self._known(stream)

    def enqueue_wait(self, index, stream, event):
        self._follows[stream] = self._known(stream) | self._known(event)

    def wait_for(self, index, kind, handle):
        self.done |= self._known(handle)

    def is_done(self, index, kind, handle):
        return self._known(handle) <= self.done

    def synchronize(self, index):
        self.done = set(range(len(self.work)))
        self._follows.clear()
