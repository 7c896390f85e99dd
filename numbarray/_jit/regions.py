"""The memory of a call's arrays, and the checks that another call's lies in the same way.

Arrays whose ranges of addresses overlap form one *region*, in which their distances are fixed.
Regions that a trace only reads may overlap in a later call.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from .._core import capture, fusion_report, recording
from .._core.capture import ALIGNMENT, CapturedBlock
from .._runtime.backend import StreamBackend
from .watch import Place, Watch
from .writer import Writer

MOST_PAIRS = 24  # That are compared one by one. More are sorted.


def regions_of(watch: Watch) -> dict[CapturedBlock, list[Place]]:
    """In the order of their devices and addresses, each with the arrays in it."""
    arrays = [place for place in watch.places if place.kind == "array" and place.value.size]
    arrays.sort(key=lambda place: (place.value.device, _start(place.value)))
    found: dict[CapturedBlock, list[Place]] = {}
    last = None
    for place in arrays:
        device, start = place.value.device, _start(place.value)
        if not (last and last.device is device and start < last.address + last.nbytes):
            found[last := CapturedBlock(device, start, 0, is_new=False)] = []
        end = place.value._address + place.value._layout.high
        last.nbytes = max(last.nbytes, end - last.address)
        found[last].append(place)
        last.has_gaps = len(found[last]) > 1 or not place.value._layout.c_contiguous
    return found


def _start(array: Any) -> int:
    return array._address + array._layout.low


def check(
    writer: Writer,
    regions: dict[CapturedBlock, list[Place]],
    kept: Sequence[CapturedBlock],
    are_all_apart: bool,
) -> dict[CapturedBlock, str]:
    """Write the checks. Return the name of each region's address."""
    starts = {block: str(block.address) for block in kept if block.varies}
    for number, (block, places) in enumerate(regions.items()):
        start = starts[block] = f"start{number}"
        for place in places:
            name, distance = writer.names[place], place.value._address - block.address
            address = f"{name}._address - {distance}" if distance else f"{name}._address"
            if place is places[0]:
                writer.check(f"{start} = {address}")
            else:
                writer.miss_if(f"{address} != {start}")
            if block.is_written:
                writer.miss_if(f"{'not ' * place.value._writeable}{name}._writeable")
        if isinstance(block.device._backend, StreamBackend):  # Its kernels load aligned vectors.
            writer.miss_if(f"{start} & {ALIGNMENT - 1} != {block.misalignment}")

    for device in {block.device for block in starts}:
        blocks = [block for block in starts if block.device is device]
        exclusive = [block.is_written or are_all_apart for block in blocks]
        if sum(exclusive) * (len(blocks) - 1) > MOST_PAIRS:
            are_apart = writer.constant(_Separation([x.nbytes for x in blocks], exclusive))
            writer.miss_if(f"not {are_apart}({', '.join(map(starts.__getitem__, blocks))})")
        elif any(exclusive):
            for (a, first), (b, second) in combinations(zip(blocks, exclusive, strict=True), 2):
                if first or second:
                    writer.miss_if(f"{-a.nbytes} < {starts[a]} - {starts[b]} < {b.nbytes}")

    used = [(writer.names[x], block.is_written) for block in regions for x in regions[block]]
    arrays = "".join(f"({name}, {is_written}), " for name, is_written in used)
    writer.do(f"if traces: {writer.constant(_make_way)}(({arrays}))")
    return starts


class _Separation:
    """A test of regions' addresses, that none overlaps one that is `exclusive`."""

    def __init__(self, sizes: list[int], exclusive: list[bool]) -> None:
        self._sizes, self._exclusive = sizes, exclusive
        self._last: tuple[int, ...] = ()

    def __call__(self, *starts: int) -> bool:
        if starts != self._last:
            any_end = exclusive_end = -1
            regions = zip(starts, self._sizes, self._exclusive, strict=True)
            for start, size, is_exclusive in sorted(regions):
                if start < (any_end if is_exclusive else exclusive_end):
                    return False
                any_end = max(any_end, start + size)
                exclusive_end = start + size if is_exclusive else exclusive_end
            self._last = starts
        return True


def _make_way(arrays: Sequence[tuple[Any, bool]]) -> None:
    """Have fused functions and other threads' captures do what comes before this replay."""
    for array, is_written in arrays:
        if is_written:
            recording.settle(array, fusion_report.WRITE)
        capture.make_way(array.device, array, is_written)
