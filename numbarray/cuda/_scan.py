"""Choosing the kernel of a scan: tiles that pass their totals on, or a thread for each line."""

import math
from functools import cache, partial

from .._logic import dtypes
from .._logic.dtypes import DType
from .._logic.plans import NonzeroPlan, ScanPlan
from .._runtime.backend import Launch
from .._runtime.device import Device
from . import _geometry as geometry
from ._gpu import Gpu
from ._kernels.specs import (
    THREADS,
    VECTOR_BYTES,
    LineScanSpec,
    NonzeroSpec,
    ScanSpec,
    mailbox_bytes,
)
from ._scratch import filled_scratch

VECTORS_PER_THREAD = 4
RESIDENT_BLOCKS = 5  # While some wait for their prefixes, others must keep the memory busy.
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


def prepare(gpu: Gpu, device: Device, plan: ScanPlan) -> Launch:
    *_, between, within = plan.loop.strides[1]
    lines = plan.loop.size // plan.loop.shape[-1]
    if plan.operation not in ASSOCIATIVE or (abs(between) < abs(within) and lines >= FEWEST_LINES):
        return _lines(gpu, plan)
    return _tiles(gpu, device, plan, True)


def _lines(gpu: Gpu, plan: ScanPlan) -> Launch:
    lines = plan.loop.take(range(len(plan.loop.shape) - 1))
    wide = geometry.needs_wide_indices(plan.loop)
    spec = LineScanSpec(plan.operation, plan.dtypes, len(lines.shape), wide)
    constants = (
        *((lines.size, plan.loop.shape[-1]), [strides[-1] for strides in plan.loop.strides]),
        *(geometry.divisors(lines.shape, wide), geometry.innermost_first(lines)),
    )
    return gpu.launcher(spec, (-(-lines.size // spec.threads), 1), constants, [False] * 2)


def _with_mail(gpu: Gpu, device: Device, run: Launch, tiles: int, dtype: DType) -> Launch:
    """Give `run` a third operand: a zeroed entry for each linked tile, and for each group."""
    if tiles == 1:
        return lambda out, source, *rest: run(out, source, 0, *rest)
    take_mail = filled_scratch(gpu, device, (tiles + tiles // 31) * mailbox_bytes(dtype), 0)

    def launch(out: int, source: int, *rest: bytes) -> None:
        mail = take_mail()
        run(out, source, mail.address, *rest)

    return launch


def _tiles(gpu: Gpu, device: Device, plan: ScanPlan, is_aligned: bool) -> Launch:
    """The tiles are the same however the operands lie, and so is the order of the sums."""
    loop, summed = plan.loop.merged(), dtypes.widened(plan.dtypes[0])
    width = min(4, VECTOR_BYTES // max(dtype.itemsize for dtype in plan.dtypes))
    out, source = (
        geometry.vector_access(loop.shape, strides, dtype, width) if is_aligned else "single"
        for strides, dtype in zip(loop.strides, plan.dtypes, strict=True)
    )
    accesses = "single" if out == "repeated" else out, source
    wide = geometry.needs_wide_indices(loop)
    room = THREADS * width * VECTORS_PER_THREAD
    in_whole_rows = room - room % math.lcm(plan.loop.shape[-1], width)
    is_linked = in_whole_rows < LEAST_FILL * room
    span = room if is_linked else in_whole_rows
    tiles = -(-loop.size // span)
    is_light = accesses == ("dense", "dense") and summed.itemsize <= 4 and not wide
    layout = accesses, width, VECTORS_PER_THREAD, len(loop.shape), wide
    spec = ScanSpec(plan.operation, plan.dtypes, *layout, RESIDENT_BLOCKS if is_light else 1)
    constants = (
        *(loop.size, TILES_AHEAD * gpu.multiprocessors),
        *(geometry.divisors(plan.loop.shape[-1:], wide), span),
        *(geometry.divisors(loop.shape, wide), geometry.innermost_first(loop)),
    )
    run = _with_mail(
        gpu,
        device,
        gpu.launcher(spec, (tiles, 1), constants, [False] * 3, written=(0, 2)),
        tiles if is_linked else 1,
        summed,
    )
    masks = [
        geometry.alignment(a, d, width) - 1 for a, d in zip(accesses, plan.dtypes, strict=True)
    ]
    if_unaligned = cache(partial(_tiles, gpu, device, plan, False))

    def launch(out: int, source: int) -> None:
        (if_unaligned() if out & masks[0] or source & masks[1] else run)(out, source)

    return launch


def prepare_nonzero(gpu: Gpu, device: Device, plan: NonzeroPlan) -> Launch:
    wide = plan.length >= geometry.NARROW_LIMIT
    tiles = -(-plan.length // (THREADS * FLAGS_PER_THREAD))
    spec, scalars = NonzeroSpec(FLAGS_PER_THREAD, wide), [False, False, False, True]
    kernel = gpu.launcher(
        spec, (tiles, 1), (plan.length, TILES_AHEAD * gpu.multiprocessors), scalars, written=(0, 2)
    )
    run = _with_mail(gpu, device, kernel, tiles, dtypes.INT64 if wide else dtypes.INT32)
    return lambda out, mask, count: run(out, mask, count.to_bytes(8, "little"))
