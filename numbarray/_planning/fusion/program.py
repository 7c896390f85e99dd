"""The memoised kernels of a recording, and running them."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from ..._ir.layout import strided
from ..._runtime.buffers import ArrayOperand
from ..._runtime.kernel_cache import counters
from ..._runtime.pool import Allocator, PooledBuffer
from ..call import Call, hazard, is_hazardous
from .graph import Domain, Entry, Node, ancestry
from .merging import Merged, Origin
from .schedule import schedule

PROGRAMS = 512  # That are memoised.
TOO_LARGE = "one kernel would be too large"
ELSEWHERE = "a reduction's result is used in another loop than its own"
REUSED = "its result is broadcast or shared, and costs too much to compute again each time"
UNRELATED = "its results differ from the next kernel's in shape, axes or device"


class Summary(NamedTuple):
    """A kernel, as `explain` shows it."""

    kind: str
    domain: Domain
    operations: tuple[str, ...]
    reads: int
    writes: int
    boundary: str  # Why the next kernel of the same program is another one.


class _Kernel(NamedTuple):
    takes: tuple[Callable[[], PooledBuffer], ...]
    call: Call
    pick: Callable[[list[Any]], Any]
    finished: tuple[int, ...]  # The buffers that nothing reads after it.


def _merge(
    nodes: Sequence[Node], wanted: Collection[int], stored: Collection[int], last: int | None
) -> list[tuple[Merged, str]]:
    """The kernels that store `wanted`, each with the reason for its end."""
    apart: dict[Domain, str] = {}
    while True:
        kernels, earlier = [], set(stored)
        for group in schedule(nodes, wanted, stored, apart, last):
            kernels.append(Merged(nodes, group, frozenset(earlier)))
            earlier.update(group.roots)
        obstacles = {k.domain: why for k in kernels if k.folds_rows and (why := k.rows.obstacle())}
        if not obstacles:
            break
        apart |= obstacles

    needed = ancestry(nodes, wanted, stored)
    if len(needed) > 1 and any(kernel.is_too_large for kernel in kernels):
        early, late = set(needed[: len(needed) // 2]), needed[len(needed) // 2 :]
        crossing = early & {*wanted, *(x for number in late for x in nodes[number].inputs)}
        *first, (ending, _) = _merge(nodes, crossing, stored, None)
        rest = _merge(nodes, set(wanted) - early, {*stored, *crossing}, last)
        return [*first, (ending, TOO_LARGE), *rest]

    read = {operand.source for kernel in kernels for operand in kernel.inputs}
    return [(k, apart.get(k.domain) or _boundary(k, not read.isdisjoint(k.roots))) for k in kernels]


def _boundary(kernel: Merged, is_read: bool) -> str:
    if not is_read:
        return UNRELATED
    return ELSEWHERE if kernel.folds_rows or kernel.final_fold else REUSED


class Program:
    """Kernels that compute the `wanted` entries. With a destination, the last entry goes there."""

    def __init__(self, entries: tuple[Entry, ...], has_destination: bool, *wanted: int) -> None:
        nodes = [Node(*entry) for entry in entries]
        last = len(nodes) - 1 if has_destination else None
        merged = _merge(nodes, {*wanted, *[len(nodes) - 1] * has_destination}, (), last)
        self.summaries = [_summary(nodes, kernel, boundary) for kernel, boundary in merged]
        kernels = [kernel for kernel, _ in merged]
        self._hazards = [] if last is None else _hazards(nodes, kernels[-1], last)

        # Kernels pick from a list: operands, constants, the destination, and then each new buffer.
        sources = dict.fromkeys(x.source for kernel in kernels for x in kernel.inputs)
        self._operands = max(-min(node.inputs) for node in nodes)
        self._constants = [source for source in sources if isinstance(source, bytes)]
        fresh = [root for kernel in kernels for root in kernel.roots if root != last]
        order: list[Origin | None] = [*range(-1, ~self._operands, -1), *self._constants, last]
        slots = {source: slot for slot, source in enumerate((*order, *fresh))}
        self.buffer_of = {root: slots[root] for root in fresh}
        last_readers = {x.source: kernel for kernel in kernels for x in kernel.inputs}
        self._kernels = []
        for kernel in kernels:
            call, inputs = _call_of(nodes, kernel)
            done = [x for x in fresh if last_readers.get(x) is kernel and x not in wanted]
            self._kernels.append(
                _Kernel(
                    tuple(_taker(nodes[root].call) for root in kernel.roots if root != last),
                    call,
                    itemgetter(*(slots[source] for source in (*kernel.roots, *inputs))),
                    tuple(self.buffer_of[root] for root in done),
                )
            )

    def would_overwrite(self, operands: Sequence[Any], destination: ArrayOperand) -> bool:
        """Whether storing at `destination` could change an operand before it is read."""
        address = destination._address
        return any(is_hazardous(risk, operands[i]._address - address) for i, risk in self._hazards)

    def run(self, operands: list[Any], destination: ArrayOperand | None) -> list[Any]:
        """Return the operands followed by the new buffers, which `buffer_of` indexes."""
        values = [*operands[: self._operands], *self._constants, destination]
        for takes, call, pick, finished in self._kernels:
            for take in takes:
                values.append(take())
            call.launch(*pick(values))
            counters.launched += 1
            for position in finished:
                values[position] = None
        return values


program_of = lru_cache(PROGRAMS)(Program)


def _taker(call: Call) -> Callable[[], PooledBuffer]:
    return Allocator(call.layout.device._pool, call.layout.nbytes).take


def _call_of(nodes: Sequence[Node], kernel: Merged) -> tuple[Call, Sequence[Origin]]:
    if len(kernel.members) == 1:  # Its eager kernel is probably compiled already.
        return nodes[kernel.members[0]].call, nodes[kernel.members[0]].inputs
    layouts = [nodes[root].call.layout for root in kernel.roots]
    # A trace has packed its scalars already. The commands are made now, to let go of the graph.
    commands = kernel.commands()
    call = Call(layouts, lambda: commands, [None] * len(kernel.inputs))
    return call, [operand.source for operand in kernel.inputs]


def _hazards(
    nodes: Sequence[Node], kernel: Merged, last: int
) -> list[tuple[int, tuple[int, int, bool]]]:
    """Those between the destination and each operand of the last kernel, which writes it."""
    out, shape = nodes[last].call.layout, kernel.domain.shape
    # A compiler may move a load that only another result needs behind the destination's store.
    is_alone = [root for root in kernel.roots if nodes[root].shape == shape] == [last]
    out_strides = kernel.loop.strides[kernel.roots.index(last)]
    found = []
    for source, role, dtype, strides in kernel.inputs:
        if role == "array" and isinstance(source, int) and source < 0:
            in_step = is_alone and (strides, dtype.itemsize) == (out_strides, out.dtype.itemsize)
            layout = strided(shape, strides, dtype, out.device)
            found.append((~source, hazard(out, layout, in_step)))
    return found


def _summary(nodes: Sequence[Node], kernel: Merged, boundary: str) -> Summary:
    kind = "rows" if kernel.folds_rows else "reduction" if kernel.final_fold else "elementwise"
    names = tuple(nodes[number].formula.name for number in kernel.members)
    reads = sum(operand.role == "array" for operand in kernel.inputs)
    return Summary(kind, kernel.domain, names, reads, len(kernel.roots), boundary)
