"""Recording which lines of a program allocate memory."""

import linecache
import os
import sys
import time
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from . import pool
from .device import Device, DeviceLike, as_device
from .sizes import format_bytes

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep, "<numbarray>"  # Files, generated text.


class Allocation(NamedTuple):
    """One block. `seconds` counts from the start of the trace."""

    filename: str
    lineno: int
    device: Device
    nbytes: int
    seconds: float


class Holder(NamedTuple):
    """A source line, and the blocks from it that are still alive."""

    filename: str
    lineno: int
    device: Device
    nbytes: int
    blocks: int

    @property
    def source(self) -> str:
        """The text of the line."""
        return linecache.getline(self.filename, self.lineno).strip()


class MemoryTrace:
    """What `track_memory` records. It keeps no array alive. Print it for a report."""

    def __init__(self, device: Device | None) -> None:
        self.allocations: list[Allocation] = []
        self._device = device
        self._start = time.perf_counter()
        self._end: float | None = None
        self._live: dict[weakref.ref[pool.PooledBuffer], Allocation] = {}
        self._changes: list[tuple[float, Device, int]] = []

    def _now(self) -> float:
        return time.perf_counter() - self._start

    def _observe(self, buffer: pool.PooledBuffer) -> None:
        device, nbytes = buffer._allocator.pool.device, buffer._allocator.block_size
        if self._device not in (None, device):
            return
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_filename.startswith(_OURS):
            frame = frame.f_back
        allocation = Allocation(
            frame.f_code.co_filename, frame.f_lineno, device, nbytes, self._now()
        )
        self.allocations.append(allocation)
        self._changes.append((allocation.seconds, device, nbytes))
        self._live[weakref.ref(buffer, self._forget)] = allocation

    def _forget(self, reference: weakref.ref[pool.PooledBuffer]) -> None:
        allocation = self._live.pop(reference)
        if self._end is None:
            self._changes.append((self._now(), allocation.device, -allocation.nbytes))

    def live(self) -> list[Holder]:
        """The lines whose blocks are alive now, those that hold the most first."""
        nbytes: Counter[tuple[str, int, Device]] = Counter()
        blocks: Counter[tuple[str, int, Device]] = Counter()
        for allocation in self._live.copy().values():
            nbytes[allocation[:3]] += allocation.nbytes
            blocks[allocation[:3]] += 1
        return [Holder(*place, size, blocks[place]) for place, size in nbytes.most_common()]

    def timeline(self) -> dict[Device, list[tuple[float, int]]]:
        """For each device, (seconds, traced bytes in use) after each allocation and release."""
        lines: dict[Device, list[tuple[float, int]]] = {}
        for seconds, device, change in self._changes.copy():
            points = lines.setdefault(device, [(0.0, 0)])
            points.append((seconds, points[-1][1] + change))
        return lines

    def plot(self, axes: Any = None) -> Any:
        """Draw the timeline with matplotlib, and return the `Axes`."""
        if axes is None:
            try:
                from matplotlib import pyplot
            except ImportError:
                raise ImportError("plotting needs matplotlib: pip install matplotlib") from None
            axes = pyplot.subplots()[1]
        for device, points in self.timeline().items():
            points.append((self._now() if self._end is None else self._end, points[-1][1]))
            times, sizes = [at for at, _ in points], [size / 2**20 for _, size in points]
            axes.step(times, sizes, where="post", label=str(device))
        axes.set(xlabel="Seconds", ylabel="MiB allocated")
        if self.allocations:
            axes.legend()
        return axes

    def __str__(self) -> str:
        holders = self.live()
        alive = format_bytes(sum(holder.nbytes for holder in holders))
        return "\n".join(
            [
                f"{len(self.allocations)} allocations, of which {alive} is still alive",
                *(
                    f"{format_bytes(h.nbytes):>11} in {h.blocks} on {h.device}  "
                    f"{h.filename}:{h.lineno}  {h.source}".rstrip()
                    for h in holders
                ),
            ]
        )


@contextmanager
def track_memory(device: DeviceLike | None = None) -> Iterator[MemoryTrace]:
    """Record the allocations of all threads inside a `with` block, by default on all devices."""
    trace = MemoryTrace(None if device is None else as_device(device))
    pool.observers.append(trace._observe)
    try:
        yield trace
    finally:
        pool.observers.remove(trace._observe)
        trace._end = trace._now()
