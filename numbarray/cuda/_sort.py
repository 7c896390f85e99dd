"""Choosing how rows are sorted, and launching the passes of a radix sort."""

from .._logic import dtypes
from .._logic.plans import Loop, ScanPlan, SearchPlan, SortPlan
from .._runtime.backend import Launch
from .._runtime.device import Device
from .._runtime.pool import Allocator
from . import _geometry as geometry
from . import _scan
from ._gpu import Gpu
from ._kernels.specs import DIGITS, THREADS, DigitCountSpec, DigitSortSpec, RankSpec, SearchSpec

# Keys are ranked by counting if rows are short, or if that takes less than a dozen launches.
LONGEST_SHORT_ROW = 256
LONGEST_COUNTED_ROW, MOST_COMPARISONS = 2048, 1 << 27
KEYS_PER_THREAD = 16


def prepare(gpu: Gpu, device: Device, plan: SortPlan) -> Launch:
    size = plan.rows * plan.length
    wide = size >= geometry.NARROW_LIMIT
    is_little = plan.length <= LONGEST_COUNTED_ROW and size * plan.length <= MOST_COMPARISONS
    if plan.length > LONGEST_SHORT_ROW and not is_little:
        return _radix_sort(gpu, device, plan, wide)
    spec, rows = RankSpec(plan.dtype, plan.locates, wide), geometry.divisors((plan.length,), wide)
    return gpu.launcher(spec, (-(-size // THREADS), 1), (size, rows), [False] * 2)


def _radix_sort(gpu: Gpu, device: Device, plan: SortPlan, wide: bool) -> Launch:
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
    passes = [
        (
            gpu.launcher(count_spec, grid, (shift, *layout), [False] * 2),
            gpu.launcher(move_spec, grid, (shift, *layout), [False] * 5, written=(0, 1)),
        )
        for shift in range(0, 8 * key_bytes, 8)
    ]
    counters = Loop((1, grid[0] * DIGITS), ((0, number.itemsize),) * 2)
    scan = _scan.prepare(gpu, device, ScanPlan("add", (number, number), counters))

    # Keys and positions go back and forth between scratch and the result's own memory. Beside the
    # positions, that has room for small keys.
    keys_fit = not plan.locates or key_bytes + number.itemsize <= 8
    sizes = (
        counters.size * number.itemsize,
        size * key_bytes * (key_bytes > 1),
        size * number.itemsize * (key_bytes > 1 and plan.locates),
        size * key_bytes * (key_bytes > 2 and not keys_fit),
    )
    takers = [Allocator(device._pool, nbytes).take for nbytes in sizes]

    def launch(out: int, source: int) -> None:
        buffers = [take() for take in takers]
        counts, keys, positions, other_keys = (buffer.address for buffer in buffers)
        if keys_fit:
            other_keys = out + plan.locates * size * number.itemsize
        origin = source, 0
        for left, (count, move) in zip(range(key_bytes, 0, -1), passes, strict=True):
            target = (other_keys, out) if left % 2 else (keys, positions)
            count(counts, origin[0])
            scan(counts, counts)
            move(*target, *origin, counts)
            origin = target

    return launch


def prepare_search(gpu: Gpu, plan: SearchPlan) -> Launch:
    spec, grid = SearchSpec(plan.dtype, plan.inclusive), (-(-plan.values // THREADS), 1)
    return gpu.launcher(spec, grid, (plan.length, plan.values), [False] * 3)
