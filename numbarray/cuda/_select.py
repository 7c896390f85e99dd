"""The passes of a radix selection, and of a partition about what it finds."""

from .._ir import dtypes
from .._ir.commands import Argument, CommandList, Commands, Scratch, Slot, on, slots
from .._ir.dtypes import DType
from .._ir.plans import Loop, PartitionPlan, ScanPlan, SelectPlan
from .._runtime.buffers import NO_BUFFER
from . import _scan
from ._gpu import Gpu
from ._kernels.specs import (
    DIGITS,
    THREADS,
    WARP,
    WARP_TILE,
    PartitionSpec,
    SelectCountSpec,
    SelectDigitSpec,
    SideCountSpec,
)
from ._launcher import command
from ._scratch import with_filled_scratch

# The keys that one block counts. Each block ends with an atomic addition for every digit.
SHORTEST_PART, LONGEST_PART = 2048, 1 << 16
BLOCKS_PER_MULTIPROCESSOR = 16


def _search(
    gpu: Gpu, keys: tuple[DType, bool], rows: int, length: int, searches: int, rank: int | None
) -> Commands:
    """Operands: the states, the keys, and unless there is one `rank`, the values and the ranks."""
    part = rows * length // (gpu.multiprocessors * BLOCKS_PER_MULTIPROCESSOR)
    part = min(max(part - part % SHORTEST_PART, SHORTEST_PART), LONGEST_PART)
    parts, together = -(-length // part), 2 - searches % 2
    count_spec, digit_spec = SelectCountSpec(*keys, together), SelectDigitSpec(*keys, rank is None)
    (states, source, *_), counts = slots(4), Slot(-1)
    found: tuple[Argument, ...] = slots(4)[2:] if rank is None else (NO_BUFFER, NO_BUFFER)
    steps: list[Commands] = []
    for shift in reversed(range(0, 8 * keys[0].itemsize, 8)):
        constants = shift, length, part, parts, searches
        count = command(count_spec, (rows * parts, searches // together), constants)
        choose = command(digit_spec, (rows * searches, 1), (shift, rank or 0))
        steps += on(count, counts, source, states), on(choose, states, counts, *found)
    return with_filled_scratch(gpu, rows * searches * DIGITS * 8, 0, *steps)


def lower(gpu: Gpu, plan: SelectPlan) -> Commands:
    search = _search(gpu, (plan.dtype, False), plan.rows, plan.length, plan.ranks, None)
    values, source, ranks = slots(3)
    states = Scratch(16 * plan.rows * plan.ranks)
    return CommandList((on(search, Slot(-1), source, values, ranks),), (states,))


def lower_partition(gpu: Gpu, plan: PartitionPlan) -> Commands:
    keys, tiles = (plan.dtype, plan.descending), -(-plan.length // WARP_TILE)
    warps, (out, source), states, counts = plan.rows * tiles, slots(2), Slot(-1), Slot(-2)
    grid, constants = (-(-warps * WARP // THREADS), 1), (warps, plan.length, tiles)
    scan = ScanPlan("add", (dtypes.INT64,) * 2, Loop((1, 3 * warps), ((0, 8),) * 2))
    move = command(PartitionSpec(*keys, plan.locates), grid, (*constants, plan.kept))
    steps = (
        on(_search(gpu, keys, plan.rows, plan.length, 1, plan.kth), states, source),
        on(command(SideCountSpec(*keys), grid, constants), counts, source, states),
        on(_scan.lower(gpu, scan), counts, counts),
        on(move, out, source, states, counts),
    )
    return CommandList(steps, (Scratch(16 * plan.rows), Scratch(24 * warps)))
