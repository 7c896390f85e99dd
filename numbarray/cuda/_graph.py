"""A trace's commands as a CUDA graph, whose nodes are updated for each call's arrays.

The graph is built node by node. Capturing a stream would fail if any thread waited for the whole
device meanwhile, as freeing memory does. The nodes form one chain, with programmatic dependent
launch on the cards that have it. Calls of cuFFT and cuSOLVER are made between graphs.
"""

import itertools
import struct
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .._ir.commands import Command, Computed, Given, Placed, Slot
from .._runtime.host_memory import address_of
from . import _launcher
from ._gpu import Gpu
from ._kernels.specs import DEPENDENT_LAUNCH
from ._math_libraries import LibraryCall

Run: TypeAlias = Callable[[list[int], Sequence[bytes]], None]

# A CUDA_KERNEL_NODE_PARAMS: the function, grid, block, shared bytes, and the parameters' pointers.
_NODE = struct.Struct("Q7I4xQ24x")
_POINTERS_AT = 40
MOST_PATTERNS = 64  # Of which inputs change together, for which the nodes to update are kept.


class _Input:
    """An address or a scalar that a call gives, and the parameters that follow from it."""

    def __init__(self) -> None:
        self.addresses: list[tuple[int, int]] = []  # Each word, and what is added for it.
        # The start of each other parameter, and a function from the value to its bytes.
        self.derived: list[tuple[int, Callable[[Any], bytes]]] = []
        self.records: set[int] = set()
        self.is_written = False


class Graph:
    """Threads may share one: an update only affects the launches that follow it."""

    def __init__(
        self, gpu: Gpu, steps: Sequence[Placed], sizes: Sequence[int], scalars: int
    ) -> None:
        self._gpu, self._sizes, self._lock = gpu, sizes, threading.RLock()
        self._inputs = [_Input() for _ in range(len(sizes) + scalars)]
        self._fixed: set[tuple[int, bool]] = set()  # The workspaces, and whether each is written.
        # A record is a node's description, its argument block and its pointers into that. Equal
        # launches share one.
        self._memory = bytearray()
        self._pointers: list[tuple[int, int]] = []  # The first word and the count of each run.
        self._bound: dict[int, tuple[Any, ...]] = {}
        records: dict[tuple[Any, ...], int] = {}
        for command, operands in steps:
            if (key := (id(command), operands)) not in records:
                records[key] = self._add_record(command, operands)
        self._records = [records[id(command), operands] for command, operands in steps]
        words = np.frombuffer(self._memory, np.int64)
        self._start, self._words = address_of(words), memoryview(self._memory).cast("q")
        for first, count in self._pointers:
            words[first : first + count] += self._start
        self._pointers, self._bound = [], {}
        self._updates: dict[tuple[int, ...], Any] = {}
        self._last: list[Any] = []  # The values that the nodes have. The first call gives all.
        nodes, overlaps = (
            [self._start + x for x in self._records],
            gpu.capability >= DEPENDENT_LAUNCH,
        )
        with gpu.driver.context(gpu.index):
            self._graph = gpu.with_room(gpu.driver.create_graph, gpu.index, nodes, overlaps)

    def _bind(self, command: Command) -> tuple[Any, ...]:
        gpu, spec, (blocks, threads) = self._gpu, command.kernel, command.grid
        constants = _launcher.flattened(command.constants)
        passing, packing = _launcher.choose_packing(gpu, spec, len(constants), is_checked=False)
        words = [word % 2**64 for word in _launcher.fixed_words(gpu, constants)]
        node = gpu.function_address(spec, passing), *blocks, 1, threads, 1, 1, spec.shared_bytes
        fixed = struct.pack(f"{len(words)}Q", *words)
        return node, fixed, packing, np.array(packing.offsets, np.int64), passing == "address"

    def _add_record(self, command: Command, operands: tuple[Any, ...]) -> int:
        if id(command) not in self._bound:
            self._bound[id(command)] = self._bind(command)
        node, fixed, packing, offsets, is_bare = self._bound[id(command)]
        record = len(self._memory)
        block, arguments = record + _NODE.size, list[Any]()
        for number, operand in enumerate(operands):
            at, given = block + packing.places[number], None
            if type(operand) is Slot:
                given = self._inputs[operand.number]
                given.addresses.append((at // 8, operand.offset * is_bare))
                given.is_written |= number in command.writes
                arguments += [0] if is_bare else [self._sizes[operand.number], 0, operand.offset]
            elif type(operand) is Given:
                given = self._inputs[len(self._sizes) + operand.number]
                given.derived.append((at, bytes))
                arguments.append(b"")
            elif type(operand) is Computed:
                given = self._inputs[operand.slot.number]
                given.derived.append((at, _at_offset(operand.function, operand.slot.offset)))
                arguments.append(b"")
            elif isinstance(operand, (bytes, int)):
                arguments.append(operand)
            else:
                address, (size, start) = operand._address, _bounds(operand._buffer)
                self._fixed.add((start, number in command.writes))
                arguments += [address] if is_bare else [size, start, address - start]
            if given:
                given.records.add(record)
        pointers = block + packing.struct.size
        self._memory += _NODE.pack(*node, pointers) + packing.struct.pack(b"", 0, fixed, *arguments)
        self._memory += (offsets + block).tobytes()
        self._pointers += ((record + _POINTERS_AT) // 8, 1), (pointers // 8, len(offsets))
        return record

    def run(self, addresses: list[int], scalars: Sequence[bytes]) -> None:
        gpu, values = self._gpu, [*addresses, *scalars]
        stream = gpu.thread.stream
        with self._lock, gpu.driver.context(gpu.index):
            if values != self._last:
                self._update(values)
            if gpu.ordering.is_active:
                for given, address in zip(self._inputs, addresses, strict=False):
                    if given.records:
                        gpu.ordering.touch(stream, address, given.is_written)
                for address, writes in self._fixed:
                    gpu.ordering.touch(stream, address, writes)
            gpu.with_room(self._graph.launch, stream.handle)

    def _update(self, values: list[Any]) -> None:
        words, memory, inputs, last = self._words, self._memory, self._inputs, self._last
        self._last = []  # If this is interrupted, the next call updates everything.
        changed = tuple([i for i, x in enumerate(values) if not last or x != last[i]])
        for number in changed:
            value = values[number]
            for word, offset in inputs[number].addresses:
                words[word] = value + offset
            for start, convert in inputs[number].derived:
                data = convert(value)
                memory[start : start + len(data)] = data
        if changed not in self._updates:
            if len(self._updates) >= MOST_PATTERNS:
                self._updates.clear()
            dirty = set[int]().union(*[inputs[number].records for number in changed])
            nodes = [i for i, record in enumerate(self._records) if record in dirty]
            self._updates[changed] = self._graph.updater(nodes)
        self._updates[changed]()
        self._last = values


def executable(gpu: Gpu, steps: Sequence[Placed], sizes: Sequence[int], scalars: int) -> Run:
    parts: list[Run] = []
    graphs: dict[Any, Run] = {}  # The turns of an unrolled loop often have equal parts.
    for is_library, group in itertools.groupby(steps, lambda x: type(x[0].kernel) is LibraryCall):
        if is_library:
            for command, operands in group:
                launch = gpu.libraries.bind(command, gpu.ordering, gpu.thread).function
                parts.append(partial(_call_library, launch, operands))
            continue
        own = list(group)
        if (key := tuple([(id(command), operands) for command, operands in own])) not in graphs:
            graphs[key] = Graph(gpu, own, sizes, scalars).run
        parts.append(graphs[key])

    def run(addresses: list[int], scalars: Sequence[bytes]) -> None:
        for part in parts:
            part(addresses, scalars)

    return parts[0] if len(parts) == 1 else run


def _call_library(launch: Any, slots: Sequence[Slot], addresses: list[int], _: object) -> None:
    launch(*[addresses[number] + offset for number, offset in slots])


def _bounds(buffer: Any) -> tuple[int, int]:
    return buffer.nbytes, buffer._address


def _at_offset(function: Callable[[int], bytes], offset: int) -> Callable[[int], bytes]:
    return lambda address: function(address + offset)
