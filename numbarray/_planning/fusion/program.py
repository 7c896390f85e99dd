"""The memoised kernels of a recording, and running them."""

import copy
import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from ..._ir.commands import CommandList, Slot, on
from ..._ir.expression import CAST, Step
from ..._ir.layout import Layout, strided
from ..._runtime.buffers import ArrayOperand, moved
from ..._runtime.pool import Allocator, PooledBuffer
from ..call import Call, hazard, interleave
from .graph import Domain, Entry, Node, Reference, View, ancestry, base_of
from .merging import Constant, Merged, Origin
from .partition import partition

PROGRAMS = 2048  # That are memoised.


class Summary(NamedTuple):
    """A kernel, as `explain` shows it."""

    kind: str
    domain: Domain
    operations: tuple[str, ...]
    reads: int
    writes: int
    saved_bytes: int  # Of the temporaries that the unfused operations would have written.
    keeps_bits: bool  # Whether it is sure to round as they would.
    boundary: str  # Why the next kernel of the same program is another one.


class _Kernel(NamedTuple):
    takes: tuple[Callable[[], PooledBuffer], ...]
    call: Call
    pick: Callable[[list[Any]], Any]
    finished: tuple[int, ...]  # The buffers that nothing reads after it.


class _Hazard(NamedTuple):
    """A read that the destination may overlap. Distances are from that to the operand's start."""

    operand: int
    low: int
    high: int
    safe: int | None  # At this distance, each element is read just before it is written.
    layout: Layout
    offset: int


class Program:
    """Kernels that compute the `wanted` entries. With a destination, the last entry goes there."""

    def __init__(
        self,
        entries: tuple[Entry, ...],
        has_destination: bool,
        *wanted: Reference,
        early: tuple[int, ...] = (),
    ) -> None:
        nodes, kept = [Node(*entry) for entry in entries], set(map(base_of, wanted))
        last = len(nodes) - 1 if has_destination else None
        if last is not None:
            nodes[last] = _straight_into(nodes, kept)
        merged = partition(nodes, kept if last is None else {*kept, last}, last, early)
        self.summaries = [_summary(*bounded) for bounded in merged]
        kernels = [kernel for kernel, _ in merged]
        self._out: Any = None if last is None else nodes[last].layout
        self._hazards = [] if last is None else _hazards(kernels[-1], last)

        # Kernels pick from a list: the operands, the destination, and then each new buffer.
        self._operands = max([-min(node.inputs) for node in nodes], default=0)
        self.destination = self._operands  # Its place in that list.
        fresh = [root for kernel in kernels for root in kernel.roots if root != last]
        order = *range(-1, ~self._operands, -1), last, *fresh
        slots = {source: slot for slot, source in enumerate(order)}
        # For each result that is wanted, its buffer's place in that list and its offset in that.
        self.places = {x: (slots[base_of(x)], x[1] if isinstance(x, View) else 0) for x in wanted}
        last_readers = {x.source: kernel for kernel in kernels for x in kernel.inputs}
        self._kernels = []
        for kernel, summary in zip(kernels, self.summaries, strict=True):
            call, inputs = _call_of(kernel, summary)
            done = [x for x in fresh if last_readers.get(x) is kernel and x not in kept]
            sources = [slots[source] for source in (*kernel.roots, *inputs)]
            self._kernels.append(
                _Kernel(
                    tuple(_taker(nodes[root].layout) for root in kernel.roots if root != last),
                    call,
                    itemgetter(*sources),
                    tuple(slots[root] for root in done),
                )
            )

    def would_overwrite(self, operands: Sequence[Any], destination: ArrayOperand) -> bool:
        """Whether storing at `destination` could change an operand before it is read."""
        address = destination._address
        for operand, low, high, safe, layout, offset in self._hazards:
            distance = operands[operand]._address - address
            is_near = low < distance < high and distance != safe
            if is_near and not interleave(self._out, layout, distance + offset):
                return True
        return False

    def run(
        self, operands: list[Any], destination: ArrayOperand | None, launch: Callable[..., None]
    ) -> list[Any]:
        """Return the operands followed by the new buffers, which `places` indexes."""
        values = [*operands[: self._operands], destination]
        for takes, call, pick, finished in self._kernels:
            for take in takes:
                values.append(take())
            launch(call, pick(values))
            for position in finished:
                values[position] = None
        return values


program_of = lru_cache(PROGRAMS)(Program)


def _straight_into(nodes: Sequence[Node], kept: set[int]) -> Node:
    """The last node. If it only copies a reduction, that reduction with the copy's layout."""
    store, source = nodes[-1], nodes[-1].references[0]
    steps = store.formula.expression.steps
    if len(store.references) > 1 or isinstance(source, View) or source < 0 or store.formula.shifts:
        return store
    fold = nodes[source].formula.fold
    is_copy = not store.formula.fold and all(step.operation == CAST for step in steps)
    if not (fold and is_copy and store.shape == nodes[source].shape):
        return store
    if source in ancestry(nodes, kept, ()):
        return store
    epilogue = fold.epilogue
    for step in steps:
        cast, number = Step(CAST, epilogue.outputs, step.dtype), 2 + len(epilogue.steps)
        epilogue = epilogue._replace(steps=(*epilogue.steps, cast), outputs=(number,))
    node = copy.copy(nodes[source])
    node.layout = store.layout
    node.formula = node.formula._replace(fold=fold._replace(epilogue=epilogue))
    return node


def _taker(layout: Layout) -> Callable[[], PooledBuffer]:
    return Allocator(layout.device._pool, layout.nbytes).take


def _call_of(kernel: Merged, summary: Summary) -> tuple[Call, Sequence[int]]:
    """A kernel as a call, and the numbers of that call's inputs."""
    first, layouts = kernel.nodes[kernel.members[0]], [kernel.nodes[x].layout for x in kernel.roots]
    if len(kernel.members) == 1 and first.layout is first.call.layout:
        # Its eager kernel is probably compiled already.
        if first.references == first.inputs:
            return first.call, first.inputs
        offsets = [x.offset if isinstance(x, View) else 0 for x in (0, *first.references)]
        inputs: Sequence[int] = first.inputs
        commands = on(first.call.commands, *map(Slot, itertools.count(), offsets))
        launches = first.call.launches
    else:
        # The commands are made now, to let go of the graph.
        inputs = [*dict.fromkeys(x.source for x in kernel.inputs if isinstance(x.source, int))]
        slots = {source: slot for slot, source in enumerate((*kernel.roots, *inputs))}

        def argument(source: Origin, offset: int) -> Any:
            if isinstance(source, Constant):
                return moved(source.value, offset) if offset else source.value
            return Slot(slots[source], offset)

        steps = []
        for part in kernel.parts:
            operands = *part.outputs, *[(x.source, x.access.offset) for x in part.inputs]
            steps.append(on(part.commands(), *[argument(*operand) for operand in operands]))
        commands, launches = steps[0] if len(steps) == 1 else CommandList(tuple(steps)), len(steps)
    # A trace has packed its scalars already.
    call = Call(layouts, lambda: commands, [None] * len(inputs), launches=launches)
    call.summary = summary
    return call, inputs


def _hazards(kernel: Merged, last: int) -> list[_Hazard]:
    """Those between the destination and each operand of the last kernel, which writes it."""
    out, found = kernel.nodes[last].layout, []
    # A compiler may move a load that only another result needs behind the destination's store.
    whole = [root for root in kernel.roots if kernel.nodes[root].shape == kernel.domain.shape]
    is_alone = last in (*whole, *kernel.roots[:1]) and len(whole or kernel.roots) == 1
    tables = [kernel.nodes[x] for x in kernel.members if kernel.nodes[x].formula.table]
    for part in kernel.parts:
        place = [root for root, _ in part.outputs].index(last)
        for source, role, dtype, (offset, strides) in part.inputs:
            if role == "array" and isinstance(source, int) and source < 0:
                in_step = (strides, dtype.itemsize) == (
                    part.loop.strides[place],
                    out.dtype.itemsize,
                )
                is_safe = in_step and is_alone and len(part.outputs) == len(kernel.roots)
                safe = (
                    part.outputs[place][1] - offset if is_safe and not kernel.final_fold else None
                )
                layout = strided(part.loop.shape, strides, dtype, out.device)
                low, high, _ = hazard(out, layout)
                found.append(_Hazard(~source, low - offset, high - offset, safe, layout, offset))
    for node in tables:
        if node.inputs[0] < 0 and (table := node.formula.table):
            found.append(_Hazard(~node.inputs[0], *hazard(out, table)[:2], None, table, 0))
    return found


def _summary(kernel: Merged, boundary: str) -> Summary:
    kind = "rows" if kernel.folds_rows else "reduction" if kernel.final_fold else "elementwise"
    names = tuple(kernel.nodes[number].formula.name for number in kernel.members)
    reads = sum(operand.role in ("array", "table") for operand in kernel.parts[0].inputs)
    saved = sum(kernel.nodes[x].layout.nbytes for x in kernel.members if x not in kernel.roots)
    keeps_bits = kind == "elementwise" or (len(names) == 1 and names[0] not in ("var", "std"))
    return Summary(
        kind, kernel.domain, names, reads, len(kernel.roots), saved, keeps_bits, boundary
    )
