"""A trace: the calls that one thread has recorded, and computing the results still in use.

Only its own thread adds to a trace, and it takes no lock for that. Any thread may compute it, which
first closes it. So the owner looks at `limit` *after* adding an entry: if the trace is still open
the entry counts, and if not it is dropped and recorded again on a new trace.
"""

from __future__ import annotations

from collections import Counter
from functools import lru_cache
from sys import getrefcount
from threading import RLock, get_ident
from typing import Any

from .._ir.layout import MEMO_SIZE, Layout
from .._planning.call import Call
from .._planning.fusion.graph import Entry, Reference
from .._planning.fusion.program import Program, program_of
from .._planning.fusion.stores import Store, store_of
from .._runtime.buffers import ArrayOperand, Buffer, Region
from . import capture, fusion_report
from .array import NDArray

MOST_ENTRIES = 128  # It bounds the time to plan a trace.
LARGE_BYTES, MOST_HELD_BYTES = 1 << 19, 2 << 20  # Of inputs that nothing else refers to.

# By thread. It is empty unless a fused function is running, which is all that eager code checks.
traces: dict[int, Trace] = {}

# The count of an object that only a list holds. Weak references would cost several times as much.
_UNUSED = next(map(getrefcount, [object()]))


@lru_cache(MEMO_SIZE)
def _positions_in_use(*counts: int) -> list[int]:
    return [position for position, count in enumerate(counts) if count > _UNUSED]


def _unused(operands: list[Any]) -> list[Any]:
    """The operands and their bases to which only a trace and these views refer."""
    known = Counter(map(id, operands * 2))  # The trace's list holds each, and so does this one.
    views = _held_only_by([x for x in operands if hasattr(x, "_base")], known)
    known.update(id(view._base) for view in views)
    others = [x for x in operands if not hasattr(x, "_base")] + [view._base for view in views]
    others = list({id(x): x for x in others}.values())
    return views + _held_only_by(others, known)


def _held_only_by(objects: list[Any], known: Counter[int]) -> list[Any]:
    counts = list(map(getrefcount, objects))
    return [x for x, n in zip(objects, counts, strict=True) if n <= _UNUSED + known[id(x)]]


class Trace:
    __slots__ = (
        *("entries", "operands", "arrays", "buffers", "numbers", "addresses", "aliases"),
        *("results", "waited", "limit", "lock", "report"),
    )

    def __init__(self, report: fusion_report.FusionReport | None) -> None:
        self.lock = RLock()
        self.results: list[NDArray] = []
        self.aliases: list[ArrayOperand] = []  # Arrays at the same address as an operand.
        self.buffers: dict[int, Buffer] = {}  # Those of the operands, by their ids.
        self.reopen(report)

    def reopen(self, report: fusion_report.FusionReport | None) -> Trace:
        """Start afresh. This is several times cheaper than a new trace."""
        self.entries: list[Entry] = []
        self.operands: list[Any] = []  # Arrays and packed scalars.
        self.arrays: list[int] = []  # The numbers of those arrays.
        self.numbers: dict[int, int] = {}  # The same, by the arrays' ids.
        self.addresses: dict[int, int] = {}  # The same, by their addresses.
        self.waited = 0  # How many of the first entries a write has left pending.
        self.report = report
        if self.results or self.buffers:  # They were added after it had finished.
            self.finish()
        self.limit = MOST_ENTRIES  # 0 once it is closed, and -1 once it is finished.
        return self

    def holds(self, array: Any) -> bool:
        return type(array) is PendingArray and array._trace is self

    def reads(self, buffer: Buffer) -> bool:
        start, end = buffer._address, buffer._address + buffer.nbytes
        sources = list(self.buffers.values())
        return any(x._address < end and start < x._address + x.nbytes for x in sources)

    def number_of(self, array: NDArray) -> Reference:
        """How an entry names an input."""
        if type(array) is PendingArray and array._trace is self:
            return array._number
        number = self.numbers.get(id(array))
        if number is None:
            address = array._address  # One that is pending in another trace is computed now.
            operands, number = self.operands, self.addresses.get(address)
            # Slicing an array in the same way twice gives one operand.
            if number is None or self.limit < 0 or operands[~number]._buffer is not array._buffer:
                self.operands.append(array)
                self.arrays.append(number := -len(self.operands))
                if array._layout.size:  # An empty array's address stands for no memory.
                    self.addresses[address] = number
                if id(buffer := array._buffer) not in self.buffers:
                    self.buffers[id(buffer)] = buffer
                    if buffer.nbytes >= LARGE_BYTES:
                        self._close_if_hoarding(buffer.nbytes)
            else:
                self.aliases.append(array)  # So that no other array gets its id.
            self.numbers[id(array)] = number
        return number

    def _close_if_hoarding(self, newest_bytes: int) -> None:
        """A loop over batches must not keep them all, where unfused code frees each in turn."""
        held_only_here, used = Counter[int](), Counter[int]()
        read = {*map(id, self.operands), *map(id, self.aliases)}
        for array in _unused([*self.operands, *self.aliases]):
            if buffer := getattr(array, "_buffer", None):
                held_only_here[id(buffer)] += 1
                used[id(buffer)] += (id(array) in read) * getattr(array, "nbytes", buffer.nbytes)
        array = buffer = None
        held = unused = 0
        for key, count in held_only_here.items():
            if next(map(getrefcount, [self.buffers[key]])) <= _UNUSED + 1 + count:
                held += self.buffers[key].nbytes
                unused += max(self.buffers[key].nbytes - 2 * used[key], 0)
        if unused >= LARGE_BYTES or held >= max(MOST_HELD_BYTES, 2 * newest_bytes):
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

    def add_view(self, reference: Reference, layout: Layout, writeable: bool) -> NDArray | None:
        array = PendingArray()
        array._trace, array._number = self, reference
        array._layout, array._writeable = layout, writeable
        self.results.append(array)
        return array if self.limit > 0 else None

    def _in_use(self) -> list[NDArray]:
        results = self.results
        return [results[position] for position in _positions_in_use(*map(getrefcount, results))]

    def compute(self, cause: str) -> None:
        """Give memory to every result that is in use. If this fails, it can be tried again."""
        with self.lock:
            if self.limit < 0:
                return
            self.limit = 0
            if arrays := self._in_use():
                program = program_of(tuple(self.entries), False, *[x._number for x in arrays])
                buffers, places = self._run(program, None, cause), program.places
                for array in arrays:
                    position, offset = places[array._number]
                    _give_memory(array, buffers[position], offset)
            self.finish()

    def _run(self, program: Program, destination: NDArray | None, cause: str) -> list[Any]:
        buffers = program.run(self.operands, destination, capture.launch)
        if self.report is not None:
            self.report.add_fused(program.summaries, cause)
        return buffers

    def store(self, write: Entry | None, out: NDArray) -> bool:
        """Make way for a write to an array that has memory. Return whether that made the write.

        It does if the write has pending inputs, and they can be computed straight into `out`.
        Only the trace's own thread calls this.
        """
        with self.lock:
            if self.limit < 0:
                return False
            arrays, operands, start = self._in_use(), self.operands, out._buffer._address
            end, overwritten = start + out._buffer.nbytes, []
            for number in self.arrays:
                source = operands[~number]._buffer
                if source._address < end and start < source._address + source.nbytes:
                    overwritten.append(number)
            state = tuple([array._number for array in arrays]), tuple(overwritten), self.waited
            is_fused = write is not None
            plan = store_of(entries := tuple(self.entries), write, is_fused, *state)
            if is_fused and plan.program.would_overwrite(operands, out):
                plan = store_of(entries, write, is_fused := False, *state)
            values = self._run(plan.program, out, fusion_report.WRITE)
            try:
                self._go_on_with(plan, values, arrays)
            except BaseException:  # After Ctrl-C, no array may get another one's value.
                self.finish()
                raise
            return is_fused

    def _go_on_with(self, plan: Store, values: list[Any], arrays: list[NDArray]) -> None:
        self.entries, self.waited = list(plan.entries), len(plan.entries)
        self.operands, self.results, self.aliases, self.arrays = [], [], [], []
        self.numbers, self.addresses, self.buffers = {}, {}, {}
        for position, offset in plan.operands:
            operand = values[position]
            if isinstance(operand, (bytes, int)):
                self.operands.append(operand)
                continue
            self.operands.append(operand if offset is None else Region(operand, offset))
            self.arrays.append(-len(self.operands))
            self.addresses[operand._address + (offset or 0)] = -len(self.operands)
            self.buffers[id(operand._buffer)] = operand._buffer
        for array, (reference, position, offset) in zip(arrays, plan.results, strict=True):
            if reference is None:
                _give_memory(array, values[position], offset)
            else:
                array._number = reference
                self.results.append(array)

    def finish(self) -> None:
        """Let go of all arrays. One that is still pending will never have a value."""
        self.limit, self.operands = -1, []
        self.results, self.aliases, self.buffers = [], [], {}


def _give_memory(array: NDArray, buffer: Buffer, offset: int) -> None:
    # With no call among these lines, no other thread sees an array half changed.
    array.__class__ = NDArray
    array._buffer, array._address, array._trace = buffer, buffer._address + offset, None


class PendingArray(NDArray):
    """The result of a recorded call. Once it is computed, its class becomes `NDArray`."""

    __slots__ = ()
    __init__ = object.__init__

    _buffer = property(lambda self: _computed(self)._buffer)
    _address = property(lambda self: _computed(self)._address)


def flush(trace: Trace, cause: str) -> None:
    trace.compute(cause)
    if traces.get(get_ident()) is trace:
        traces[get_ident()] = Trace(trace.report)


def _computed(array: NDArray) -> NDArray:
    if trace := array._trace:
        flush(trace, fusion_report.NEEDED)
    if array._trace:
        raise RuntimeError("this array has no value: the fused function that made it failed")
    return array
