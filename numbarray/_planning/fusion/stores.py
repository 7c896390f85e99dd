"""A write to an array while results are pending: which of those are computed, and which wait.

A result that is still in use is not always needed again: a function's variables live until it
returns. So a write computes only those that read its destination, and those that it would
otherwise compute a second time at some cost. The others go on in a shorter trace.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ..._ir.layout import Layout
from ..._ir.shapes import long_axes
from ..elementwise import copy_call
from . import costs
from .graph import Entry, Node, Reference, ancestry, base_of, renumbered
from .program import PROGRAMS, Program, program_of

MOST_REPEATED_COST = 8  # In cheap operations, for a result that is used again after a write.


class Store(NamedTuple):
    """Places are in the list that the program returns, and offsets are from their addresses."""

    program: Program
    entries: tuple[Entry, ...]  # Of the shorter trace.
    operands: tuple[tuple[int, int | None], ...]  # Its operands. An old one has no offset.
    # For each result in use, its new number if it waits. If not, its place and its offset.
    results: tuple[tuple[Reference | None, int, int], ...]


@lru_cache(PROGRAMS)
def store_of(
    entries: tuple[Entry, ...],
    write: Entry | None,
    is_fused: bool,
    in_use: tuple[Reference, ...],
    overwritten: tuple[int, ...],
    waited: int,
) -> Store:
    """Plan for a write that may change the operands `overwritten`.

    If it `is_fused`, the program makes the write. If not, it only stores the write's inputs. The
    first `waited` entries were left pending by an earlier write.
    """
    nodes = [Node(*entry) for entry in entries]
    live, inputs = set(map(base_of, in_use)), {base_of(x) for x in write[1:]} if write else set()
    inputs = {number for number in inputs if number >= 0}
    stale = set(overwritten)
    for number, node in enumerate(nodes):
        if not stale.isdisjoint(node.inputs):
            stale.add(number)
    copied = _copied(nodes, write) if write and is_fused else None
    shared = set(ancestry(nodes, inputs, ()))

    def is_wanted(number: int) -> bool:
        if number == copied or number in stale:
            return number != copied
        if number in inputs and (number >= waited or not is_fused):
            return not is_fused
        common = [x for x in ancestry(nodes, [number], ()) if x in shared]
        return _is_costly(nodes, common, 1 if number < waited else MOST_REPEATED_COST)

    wanted = set(filter(is_wanted, live))
    if copied in ancestry(nodes, wanted, ()):
        wanted, copied = {*wanted, copied}, None
    if write and is_fused:
        # A gather from the destination cannot share the write's kernel. Storing it is cheaper
        # than sending the whole write through a temporary, if it is the smaller.
        early = [
            number
            for number, node in enumerate(nodes)
            if node.formula.table and node.inputs[0] in overwritten
            if node.layout.size < write[0].layout.size
        ]
        program = program_of((*entries, write), True, *sorted(wanted), early=tuple(early))
    else:
        program = program_of(entries, False, *sorted(wanted))

    numbers: dict[int, int] = {}
    operands: dict[Reference | None, int] = {}
    remaining: list[Entry] = []

    def moved(reference: Reference) -> Reference:
        if (source := base_of(reference)) in numbers:
            return renumbered(reference, numbers[source])
        return operands.setdefault(reference, ~len(operands))

    if write and copied is not None and copied in live:
        # From now on its value is read back from the destination.
        own, out = nodes[copied].layout, write[0].layout
        back = copy_call(own, own.view(own.shape, _strides_over(own, out)))
        numbers[copied], operands[None] = 0, -1
        remaining.append((back, -1))
    for number in ancestry(nodes, live - wanted - numbers.keys(), {*wanted, *numbers}):
        remaining.append((nodes[number].call, *map(moved, nodes[number].references)))
        numbers[number] = len(remaining) - 1

    def place_of(reference: Reference | None) -> tuple[int, Any]:
        if reference is None or base_of(reference) < 0:
            return program.destination if reference is None else ~base_of(reference), None
        return program.places[base_of(reference)][0], getattr(reference, "offset", 0)

    results = [(None, *place_of(x)) if base_of(x) in wanted else (moved(x), 0, 0) for x in in_use]
    return Store(program, tuple(remaining), tuple(map(place_of, operands)), tuple(results))


def _is_costly(nodes: Sequence[Node], numbers: Collection[int], most: int) -> bool:
    formulas = [nodes[number].formula for number in numbers]
    steps = [step for formula in formulas for step in formula.expression.steps]
    return any(x.fold for x in formulas) or sum(map(costs.weight, steps)) > most


def _copied(nodes: Sequence[Node], write: Entry) -> int | None:
    """The result that a write copies whole and unchanged, if it does that."""
    call, source, *_ = write
    if call.formula.name != "copy" or not isinstance(source, int) or source < 0:
        return None
    out, reach = call.layout, call.layout.dtype.itemsize
    for stride, extent in sorted((abs(out.strides[i]), out.shape[i]) for i in long_axes(out.shape)):
        if stride < reach:  # Some of its elements may be the same bytes.
            return None
        reach += stride * (extent - 1)
    return source if out.size == nodes[source].layout.size else None


def _strides_over(own: Layout, out: Layout) -> tuple[int, ...]:
    """Those of `out`, for a shape that has the same long axes."""
    strides = iter([out.strides[axis] for axis in long_axes(out.shape)])
    return tuple(next(strides) if extent != 1 else 0 for extent in own.shape)
