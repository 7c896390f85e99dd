"""Choosing how rows are sorted, and the passes of a radix sort."""

from .._ir import dtypes
from .._ir.commands import (
    Argument,
    CommandList,
    Commands,
    Scratch,
    Slot,
    on,
    slots,
)
from .._ir.plans import Loop, ScanPlan, SearchPlan, SortPlan
from .._runtime.buffers import NO_BUFFER
from . import _geometry as geometry
from . import _scan
from ._gpu import Gpu
from ._kernels.specs import DIGITS, THREADS, DigitCountSpec, DigitSortSpec, RankSpec, SearchSpec
from ._launcher import command

# Keys are ranked by counting if rows are short, or if that takes less than a dozen launches.
LONGEST_SHORT_ROW = 256
LONGEST_COUNTED_ROW, MOST_COMPARISONS = 2048, 1 << 27
KEYS_PER_THREAD = 16


def lower(gpu: Gpu, plan: SortPlan) -> Commands:
    size = plan.rows * plan.length
    wide = size >= geometry.NARROW_LIMIT
    is_little = plan.length <= LONGEST_COUNTED_ROW and size * plan.length <= MOST_COMPARISONS
    if plan.length > LONGEST_SHORT_ROW and not is_little:
        return _radix_sort(gpu, plan, wide)
    spec, rows = RankSpec(plan.dtype, plan.locates, wide), geometry.divisors((plan.length,), wide)
    return command(spec, (-(-size // THREADS), 1), (size, rows))


def _radix_sort(gpu: Gpu, plan: SortPlan, wide: bool) -> Commands:
    """For each byte of the keys from the lowest: count its values, scan the counts, and move."""
    size = plan.rows * plan.length
    key_bytes = plan.dtype.itemsize
    number = dtypes.INT64 if wide else dtypes.INT32
    fits_shared = key_bytes + plan.locates * number.itemsize <= 8
    items = 4 if plan.length <= 2048 else KEYS_PER_THREAD // (1 if fits_shared else 2)
    tiles = -(-plan.length // (THREADS * items))
    grid, layout = (plan.rows * tiles, 1), (plan.length, geometry.divisors((tiles,), wide))
    count_spec = DigitCountSpec(plan.dtype, items, wide)
    move_spec = DigitSortSpec(plan.dtype, items, wide, plan.locates)
    counters = Loop((1, grid[0] * DIGITS), ((0, number.itemsize),) * 2)
    scan = _scan.lower(gpu, ScanPlan("add", (number, number), counters))

    # Keys and positions go back and forth between scratch and the result's own memory. Beside the
    # positions, that has room for small keys.
    keys_fit = not plan.locates or key_bytes + number.itemsize <= 8
    sizes = (
        counters.size * number.itemsize,
        size * key_bytes * (key_bytes > 1),
        size * number.itemsize * (key_bytes > 1 and plan.locates),
        size * key_bytes * (key_bytes > 2 and not keys_fit),
    )
    out, source = slots(2)
    counts, keys, positions, other_keys = map(Slot, range(-1, -5, -1))
    if keys_fit:
        other_keys = Slot(0, plan.locates * size * number.itemsize)
    steps: list[Commands] = []
    origin: tuple[Argument, Argument] = source, NO_BUFFER
    for byte in range(key_bytes):
        target = (other_keys, out) if (key_bytes - byte) % 2 else (keys, positions)
        count, move = (command(x, grid, (8 * byte, *layout)) for x in (count_spec, move_spec))
        steps += (
            on(count, counts, origin[0]),
            on(scan, counts, counts),
            on(move, *target, *origin, counts),
        )
        origin = target
    return CommandList(tuple(steps), tuple(map(Scratch, sizes)))


def lower_search(gpu: Gpu, plan: SearchPlan) -> Commands:
    spec, grid = SearchSpec(plan.dtype, plan.inclusive), (-(-plan.values // THREADS), 1)
    return command(spec, grid, (plan.length, plan.values))
