"""Placing a trace's temporaries by their lifetimes, in one arena and in results not yet written."""

from bisect import bisect
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..._ir.commands import Computed
from .launches import Block
from .steps import Step

ALIGNMENT = 256  # That of a GPU's blocks.
# A smaller temporary stays in the arena, whose address seldom changes.
SMALLEST_GUEST = 64 << 10


class _Arena:
    def __init__(self) -> None:
        self.nbytes = 0
        self._gaps: list[tuple[int, int]] = []  # The start and the end of each, in order.

    def take(self, nbytes: int) -> int:
        gaps = self._gaps
        if fits := [
            (end - start, i) for i, (start, end) in enumerate(gaps) if end - start >= nbytes
        ]:
            start, end = gaps[place := min(fits)[1]]
            gaps[place : place + 1] = [(start + nbytes, end)] if start + nbytes < end else []
            return start
        start = gaps.pop()[0] if gaps and gaps[-1][1] == self.nbytes else self.nbytes
        self.nbytes = start + nbytes
        return start

    def give_back(self, start: int, nbytes: int) -> None:
        gaps, end = self._gaps, start + nbytes
        place = bisect(gaps, (start, end))
        if place < len(gaps) and gaps[place][0] == end:
            end = gaps.pop(place)[1]
        if place and gaps[place - 1][1] == start:
            start = gaps.pop(place := place - 1)[0]
        gaps.insert(place, (start, end))


def _lifetimes(steps: Sequence[Step]) -> tuple[dict[Block, int], dict[Block, int]]:
    """The first and the last step that uses each block, in the order of the first."""
    first: dict[Block, int] = {}
    last: dict[Block, int] = {}
    for number, (_, operands) in enumerate(steps):
        for operand in operands:
            place: Any = operand.slot if type(operand) is Computed else operand
            if type(place) is tuple:
                first.setdefault(place[0], number)
                last[place[0]] = number
    return first, last


def plan(
    steps: Sequence[Step], given: Collection[Block], arena: Block
) -> Mapping[Block, tuple[Block, int]]:
    """The block and the offset of each one that is not `given`. This sets the arena's size."""
    first, last = _lifetimes(steps)
    # A large result is room for one temporary at a time, up to the step that first writes it.
    hosts = {x: -1 for x in given if x.is_new and x.nbytes >= SMALLEST_GUEST and x in first}
    space, places = _Arena(), dict[Block, tuple[Block, int]]()
    ends = sorted((x for x in last if x not in given), key=last.__getitem__, reverse=True)
    for block, start in first.items():
        if block in given:
            continue
        while last[ends[-1]] < start:
            host, offset = places[ended := ends.pop()]
            if host is arena:
                space.give_back(offset, _padded(ended))
        free = [
            host
            for host, busy_until in (hosts.items() if block.nbytes >= SMALLEST_GUEST else ())
            if busy_until < start and last[block] < first[host] and block.nbytes <= host.nbytes
        ]
        if free:
            host = min(free, key=lambda host: host.nbytes)
            places[block], hosts[host] = (host, 0), last[block]
        else:
            places[block] = arena, space.take(_padded(block))
    arena.nbytes = space.nbytes
    return places


def _padded(block: Block) -> int:
    return max(-(-block.nbytes // ALIGNMENT), 1) * ALIGNMENT
