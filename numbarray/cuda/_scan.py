"""Choosing the kernel of a scan: tiles with decoupled look-back, or a thread for each line."""

from functools import partial

from .._ir import dtypes
from .._ir.commands import (
    Command,
    Commands,
    Slot,
    if_aligned,
    on,
    slots,
)
from .._ir.dtypes import DType
from .._ir.plans import NonzeroPlan, ScanPlan
from .._ir.symbols import smaller
from .._runtime.buffers import NO_BUFFER
from . import _geometry as geometry
from ._gpu import Gpu
from ._kernels.specs import (
    HOPPER,
    THREADS,
    VECTOR_BYTES,
    LineScanSpec,
    NonzeroSpec,
    ScanSpec,
    tile_state_bytes,
)
from ._launcher import command
from ._scratch import with_filled_scratch

VECTORS_PER_THREAD = 4
# The look-back of 64-bit sums is slower, so on Hopper long ones have fewer and larger tiles.
LONG_SCAN, LARGE_TILE_VECTORS, LARGE_TILE_BLOCKS = 1 << 22, 16, 2
FLAGS_PER_THREAD = 32
TILES_AHEAD = 2  # For each multiprocessor: how far before the blocks the L2 cache is filled.
LEAST_FILL = 0.75  # Of a tile that holds whole rows, and so waits for no other.
FEWEST_LINES = 1024  # For a thread each.
ASSOCIATIVE = frozenset(
    [
        *("add", "multiply", "maximum", "minimum", "logaddexp", "hypot", "logical_and"),
        *("logical_or", "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"),
    ]
)


def lower(gpu: Gpu, plan: ScanPlan) -> Commands:
    *_, between, within = plan.loop.strides[1]
    lines = plan.loop.size // plan.loop.shape[-1]
    if plan.operation not in ASSOCIATIVE or (abs(between) < abs(within) and lines >= FEWEST_LINES):
        return _lines(gpu, plan)
    return _tiles(gpu, plan, True)


def _lines(gpu: Gpu, plan: ScanPlan) -> Commands:
    lines = plan.loop.take(range(len(plan.loop.shape) - 1))
    wide = geometry.needs_wide_indices(plan.loop)
    spec = LineScanSpec(plan.operation, plan.dtypes, len(lines.shape), wide)
    constants = (
        *((lines.size, plan.loop.shape[-1]), [strides[-1] for strides in plan.loop.strides]),
        *(geometry.divisors(lines.shape, wide), geometry.innermost_first(lines)),
    )
    return command(spec, (-(-lines.size // spec.threads), 1), constants)


def _with_totals(gpu: Gpu, kernel: Command, tiles: int, dtype: DType) -> Commands:
    """Give `kernel` its last operand: a zeroed entry for each linked tile, and for each group."""
    given = slots(len(kernel.roles) - 1)
    if tiles == 1:
        return on(kernel, *given, NO_BUFFER)
    nbytes = (tiles + tiles // 31) * tile_state_bytes(dtype)
    return with_filled_scratch(gpu, nbytes, 0, on(kernel, *given, Slot(-1)))


def _thread_share(gpu: Gpu, plan: ScanPlan) -> tuple[int, int, int]:
    """The width and number of a thread's vectors, and the blocks that are then to be resident."""
    width = min(4, VECTOR_BYTES // max(dtype.itemsize for dtype in plan.dtypes))
    itemsize = dtypes.widened(plan.dtypes[0]).itemsize
    is_long_sum = itemsize == 8 and plan.operation == "add" and plan.loop.size >= LONG_SCAN
    if is_long_sum and gpu.capability == HOPPER:
        return width, LARGE_TILE_VECTORS, LARGE_TILE_BLOCKS
    # While some blocks wait for their prefixes, others must keep the memory busy. The number was
    # tuned on Hopper, where it spills a little. Other cards get as many as do not spill.
    resident = 2 if gpu.capability < HOPPER else 5 if gpu.capability == HOPPER else 4
    return width, VECTORS_PER_THREAD, resident if itemsize <= 4 else 1


def _tiles(gpu: Gpu, plan: ScanPlan, is_aligned: bool) -> Commands:
    """The tiles are the same however the operands lie, and so is the order of the sums."""
    loop, summed = plan.loop.merged(), dtypes.widened(plan.dtypes[0])
    width, groups, resident = _thread_share(gpu, plan)
    out, source = (
        geometry.vector_access(loop.shape, strides, dtype, width) if is_aligned else "single"
        for strides, dtype in zip(loop.strides, plan.dtypes, strict=True)
    )
    accesses = "single" if out == "repeated" else out, source
    wide = geometry.needs_wide_indices(loop)
    room = THREADS * width * groups
    length = plan.loop.shape[-1]
    in_whole_vectors = length * (width // smaller(length & -length, width))
    in_whole_rows = room - room % in_whole_vectors
    is_linked = in_whole_rows < int(LEAST_FILL * room)
    span = room if is_linked else in_whole_rows
    tiles = -(-loop.size // span)
    is_light = accesses == ("dense", "dense") and not wide
    layout = accesses, width, groups, len(loop.shape), wide
    spec = ScanSpec(plan.operation, plan.dtypes, *layout, resident if is_light else 1)
    ahead = TILES_AHEAD if groups == VECTORS_PER_THREAD else 1
    constants = (
        *(loop.size, ahead * gpu.multiprocessors),
        *(geometry.divisors(plan.loop.shape[-1:], wide), span),
        *(geometry.divisors(loop.shape, wide), geometry.innermost_first(loop)),
    )
    kernel = command(spec, (tiles, 1), constants)
    commands = _with_totals(gpu, kernel, tiles if is_linked else 1, summed)
    alignments = geometry.alignments(accesses, plan.dtypes, width)
    return if_aligned(commands, alignments, partial(_tiles, gpu, plan, False))


def lower_nonzero(gpu: Gpu, plan: NonzeroPlan) -> Commands:
    wide = plan.length >= geometry.NARROW_LIMIT
    tiles = -(-plan.length // (THREADS * FLAGS_PER_THREAD))
    constants = plan.length, TILES_AHEAD * gpu.multiprocessors
    kernel = command(NonzeroSpec(FLAGS_PER_THREAD, wide), (tiles, 1), constants)
    return _with_totals(gpu, kernel, tiles, dtypes.INT64 if wide else dtypes.INT32)
