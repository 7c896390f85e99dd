"""The calls that one thread has recorded, and computing the results that are still alive.

Only its own thread adds to a tape, and it takes no lock for that. Any thread may compute it, which
first closes it. So the owner looks at `limit` *after* adding an entry: if the tape is still open
the entry counts, and if not it is dropped and recorded again on a new tape.
"""

from __future__ import annotations

from threading import RLock
from typing import Any
from weakref import ref

from .._dispatch.call import Call
from .._dispatch.fusion.graph import Entry
from .._dispatch.fusion.program import Program, program_of
from .._logic.layout import Layout
from .._runtime.pool import Buffer
from . import explanation, ndarray

MOST_ENTRIES = 128  # It bounds the time to plan a tape, and the memory that it keeps alive.

# By thread. It is empty unless a fused function is running, which is all that eager code checks.
tapes: dict[int, Tape] = {}

_new = object.__new__


class Tape:
    __slots__ = (
        *("entries", "operands", "arrays", "numbers", "results"),
        *("limit", "lock", "story", "is_done", "is_lost"),
    )

    def __init__(self, story: explanation.Story | None) -> None:
        self.entries: list[Entry] = []
        self.operands: list[Any] = []  # Addresses and packed scalars.
        self.arrays: list[ndarray.NDArray] = []  # Those of the addresses.
        self.numbers: dict[int, int] = {}  # Of those arrays, by their ids.
        self.results: list[ref[ndarray.PendingArray]] = []
        self.limit = MOST_ENTRIES  # 0 once it is closed.
        self.lock = RLock()
        self.story = story
        self.is_done = self.is_lost = False

    def holds(self, array: Any) -> bool:
        return type(array) is ndarray.PendingArray and array._tape is self

    def number_of(self, array: ndarray.NDArray) -> int:
        """The number by which an entry names an input."""
        if type(array) is ndarray.PendingArray and array._tape is self:
            return array._number
        number = self.numbers.get(id(array))
        if number is None:
            self.operands.append(array._address)
            self.arrays.append(array)
            number = self.numbers[id(array)] = -len(self.operands)
        return number

    def add_scalar(self, packed: Any) -> int:
        self.operands.append(packed)
        return -len(self.operands)

    def entry_for(self, call: Call, inputs: Any) -> Entry:
        pairs = zip(call.packers, inputs, strict=False)
        return call, *[self.add_scalar(pack(x)) if pack else self.number_of(x) for pack, x in pairs]

    def add(self, entry: Entry, layout: Layout) -> ndarray.NDArray | None:
        """The entry's result, unless the tape is full or closed."""
        array = _new(ndarray.PendingArray)
        array._tape = self
        array._number = number = len(self.entries)
        array._layout = layout
        array._writeable = True
        self.entries.append(entry)
        self.results.append(ref(array))
        return array if number < self.limit else None

    def add_view(self, base: ndarray.NDArray, layout: Layout) -> ndarray.NDArray | None:
        array = _new(ndarray.PendingArray)
        array._tape, array._number = self, base._number
        array._layout, array._writeable = layout, base._writeable
        self.results.append(ref(array))
        return array if self.limit else None

    def reads(self, buffer: Buffer) -> bool:
        start, end = buffer.address, buffer.address + buffer.nbytes
        sources = [array._buffer for array in self.arrays]
        return any(x.address < end and start < x.address + x.nbytes for x in sources)

    def alive(self) -> list[ndarray.PendingArray]:
        return [array for result in self.results if (array := result()) is not None]

    def compute(self, cause: str) -> None:
        """Give memory to every result that is alive. If this fails, it can be tried again."""
        with self.lock:
            self.limit = 0
            if self.is_lost:
                raise RuntimeError(
                    "this array has no value: the fused function that made it failed to compute it"
                )
            if not self.is_done and (alive := self.alive()):
                wanted = tuple([array._number for array in alive])
                self.run(program_of(tuple(self.entries), wanted, False), alive, 0, cause)
            self.is_done, self.arrays = True, []

    def run(
        self, program: Program, alive: list[ndarray.PendingArray], destination: int, cause: str
    ) -> None:
        buffers, positions = program.run(self.operands, destination), program.buffer_of
        array: Any
        for array in alive:
            # With no call among these lines, no other thread sees an array half changed.
            buffer = buffers[positions[array._number]]
            array.__class__ = ndarray.NDArray
            array._buffer, array._address, array._tape = buffer, buffer.address, None
        self.is_done = True
        if self.story is not None:
            self.story.add_fused(program.summaries, cause)
