"""Captured launches: which of them matter, and running those from Python."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from ..._ir.variables import RunTimeScalar
from ..._runtime.buffers import ArrayOperand, Region
from ..._runtime.device import Device
from ..._runtime.kernel_cache import counters
from ..call import Call


class Block:
    """Memory that a trace uses. Where it lies may differ from one replay to the next."""

    __slots__ = ("device", "nbytes", "is_new", "misalignment", "has_gaps")

    def __init__(self, device: Device, nbytes: int, is_new: bool, misalignment: int = 0) -> None:
        self.device, self.nbytes = device, nbytes
        self.is_new = is_new  # Whether the function allocates it.
        self.misalignment = misalignment  # The last bits of its address, which kernels depend on.
        self.has_gaps = not is_new  # Whether some of its bytes may be no array's of the call.


# A call and its operands, outputs first. An array is a tuple of its block and its offset in that.
Launch: TypeAlias = tuple[Call, tuple[Any, ...]]


def blocks_of(operands: Iterable[Any]) -> list[Block]:
    return [operand[0] for operand in operands if type(operand) is tuple]


def live(launches: Sequence[Launch], wanted: Iterable[Block]) -> list[Launch]:
    """Those that lead to a write to the `wanted` blocks, or to any that are not new."""
    needed, found = set(wanted), []
    for launch in reversed(launches):
        call, operands = launch
        for block, _ in operands[: len(call.layouts)]:
            if not block.is_new or block in needed:
                needed.update(blocks_of(operands))
                found.append(launch)
                break
    return found[::-1]


def run_time_scalars(launches: Iterable[Launch]) -> Iterator[RunTimeScalar]:
    return (x for _, operands in launches for x in operands if type(x) is RunTimeScalar)


def run(
    launches: Sequence[Launch],
    memory: Mapping[Block, ArrayOperand],
    scalars: Mapping[int, bytes] | None = None,
) -> None:
    """Launch each in turn. A block that has no `memory` gets some for as long as it is used.

    `scalars` replace the operands that have these ids.
    """
    last_uses = {block: x for x in launches for block in blocks_of(x[1]) if block not in memory}
    found = dict(memory)
    for launch in launches:
        call, operands = launch
        given: list[Any] = []
        for operand in operands:
            if type(operand) is tuple:
                block, offset = operand
                if block not in found:
                    found[block] = block.device._pool.take(block.nbytes)
                given.append(Region(found[block], offset))
            else:
                given.append(scalars.get(id(operand), operand) if scalars else operand)
        call.launch(*given)
        counters.launched += call.launches
        for block in blocks_of(operands):
            if last_uses.get(block) is launch:
                found.pop(block, None)
