"""A trace: the calls that one thread has recorded, and computing the results still in use.

Only its own thread adds to a trace, and it takes no lock for that. Any thread may compute it, which
first closes it. So the owner looks at `limit` *after* adding an entry: if the trace is still open
the entry counts, and if not it is dropped and recorded again on a new trace.
"""

from __future__ import annotations

from functools import lru_cache
from operator import attrgetter
from sys import getrefcount
from threading import RLock, get_ident
from typing import Any, NamedTuple

from .._ir.layout import MEMO_SIZE, Layout
from .._planning.call import Call
from .._planning.fusion.graph import Entry
from .._planning.fusion.program import Program, program_of
from .._runtime.pool import Buffer
from . import fusion_report
from .array import NDArray

MOST_ENTRIES = 128  # It bounds the time to plan a trace.
LARGE_BYTES, MOST_HELD_BYTES = 1 << 19, 64 << 20  # Of inputs that nothing else refers to.

# By thread. It is empty unless a fused function is running, which is all that eager code checks.
traces: dict[int, Trace] = {}

# The count of an object that only a list holds. Weak references would cost several times as much.
_UNUSED = next(map(getrefcount, [object()]))


@lru_cache(MEMO_SIZE)
def _positions_in_use(*counts: int) -> list[int]:
    return [position for position, count in enumerate(counts) if count > _UNUSED]


class Move(NamedTuple):
    value: NDArray
    copy: Call
    destination: NDArray


class Trace:
    __slots__ = ("entries", "operands", "arrays", "numbers", "results", "limit", "lock", "report")

    def __init__(self, report: fusion_report.FusionReport | None) -> None:
        self.entries: list[Entry] = []
        self.operands: list[Any] = []  # Arrays and packed scalars.
        self.arrays: list[NDArray] = []  # Those among the operands.
        self.numbers: dict[int, int] = {}  # Of those arrays, by their ids.
        self.results: list[NDArray] = []
        self.limit = MOST_ENTRIES  # 0 once it is closed, and -1 once it is finished.
        self.lock = RLock()
        self.report = report

    def reopen(self, report: fusion_report.FusionReport | None) -> Trace:
        """Start afresh. This is several times cheaper than a new trace."""
        self.entries, self.operands, self.numbers, self.report = [], [], {}, report
        if self.results or self.arrays:  # They were added after it had finished.
            self.finish()
        self.limit = MOST_ENTRIES
        return self

    def holds(self, array: Any) -> bool:
        return type(array) is PendingArray and array._trace is self

    def reads(self, buffer: Buffer) -> bool:
        start, end = buffer._address, buffer._address + buffer.nbytes
        sources = [array._buffer for array in self.arrays]
        return any(x._address < end and start < x._address + x.nbytes for x in sources)

    def number_of(self, array: NDArray) -> int:
        """The number by which an entry names an input."""
        if type(array) is PendingArray and array._trace is self:
            return array._number
        number = self.numbers.get(id(array))
        if number is None:
            array._address  # noqa: B018 (one that is pending in another trace is computed now)
            self.operands.append(array)
            self.arrays.append(array)
            number = self.numbers[id(array)] = -len(self.operands)
            if array._layout.nbytes >= LARGE_BYTES:
                self._close_if_hoarding(array._layout.nbytes)
        return number

    def _close_if_hoarding(self, newest_bytes: int) -> None:
        """A loop over batches must not keep them all, where unfused code frees each in turn."""
        buffers = map(attrgetter("_buffer"), self.arrays)
        counts = list(zip(map(getrefcount, self.arrays), map(getrefcount, buffers), strict=False))
        pairs = zip(self.arrays, counts, strict=False)
        # Here an array is in two lists.
        held = sum(
            [
                array._buffer.nbytes
                for array, count in pairs
                if max(count[0] - 1, count[1]) <= _UNUSED
            ]
        )
        if held > max(MOST_HELD_BYTES, 4 * newest_bytes):
            with self.lock:
                self.limit = min(self.limit, 0)

    def entry_for(self, call: Call, inputs: Any) -> Entry:
        entry: list[Any] = [call]
        for pack, value in zip(call.packers, inputs, strict=False):
            if pack:
                self.operands.append(pack(value))
            entry.append(-len(self.operands) if pack else self.number_of(value))
        return tuple(entry)

    def add(self, entry: Entry, layout: Layout) -> NDArray | None:
        """The entry's result, unless the trace is full or closed."""
        array = PendingArray()
        array._trace = self
        array._number = number = len(self.entries)
        array._layout = layout
        array._writeable = True
        self.entries.append(entry)
        self.results.append(array)
        return array if number < self.limit else None

    def add_view(self, base: NDArray, layout: Layout) -> NDArray | None:
        array = PendingArray()
        array._trace, array._number = self, base._number
        array._layout, array._writeable = layout, base._writeable
        self.results.append(array)
        return array if self.limit > 0 else None

    def compute(self, cause: str, move: Move | None = None) -> None:
        """Give memory to every result that is in use. If this fails, it can be tried again.

        The value of a `move` is stored in its destination instead, if that is safe.
        """
        with self.lock:
            if self.limit < 0:
                return
            self.limit, results, arrays, wanted = 0, self.results, [], []
            for position in _positions_in_use(*map(getrefcount, results)):
                arrays.append(results[position])
                wanted.append(results[position]._number)
            if arrays:
                program = destination = None
                if move:
                    program, destination = self._moving(move, arrays), move.destination
                program = program or program_of(tuple(self.entries), False, *wanted)
                buffers, positions = program.run(self.operands, destination), program.buffer_of
                for array in arrays:
                    # With no call among these lines, no other thread sees an array half changed.
                    buffer = buffers[positions[array._number]]
                    array.__class__ = NDArray
                    array._buffer, array._address, array._trace = buffer, buffer._address, None
                if self.report is not None:
                    self.report.add_fused(program.summaries, cause)
            self.limit, self.results, self.arrays, self.operands = -1, [], [], []

    def _moving(self, move: Move, arrays: list[NDArray]) -> Program | None:
        """The program that makes the move, whose value then leaves `arrays`."""
        others = [array for array in arrays if array is not move.value]
        entries = *self.entries, (move.copy, move.value._number)
        program = program_of(entries, True, *[array._number for array in others])
        if program.would_overwrite(self.operands, move.destination):
            return None
        arrays[:] = others
        return program

    def finish(self) -> None:
        """Let go of all arrays. One that is still pending will never have a value."""
        self.limit, self.results, self.arrays, self.operands = -1, [], [], []


class PendingArray(NDArray):
    """The result of a recorded call. Once it is computed, its class becomes `NDArray`."""

    __slots__ = ()
    __init__ = object.__init__

    _buffer = property(lambda self: _computed(self)._buffer)
    _address = property(lambda self: _computed(self)._address)


def flush(trace: Trace, cause: str, move: Move | None = None) -> None:
    trace.compute(cause, move)
    if traces.get(get_ident()) is trace:
        traces[get_ident()] = Trace(trace.report)


def _computed(array: NDArray) -> NDArray:
    if trace := array._trace:
        flush(trace, fusion_report.NEEDED)
    if array._trace:
        raise RuntimeError("this array has no value: the fused function that made it failed")
    return array
