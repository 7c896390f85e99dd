"""The prefix-sum (scan) kernels, and stream compaction for `nonzero`. See also `prefix`."""

from typing import Any

import numpy as np
from numba import types

from ..._codegen.source import binary_function, scalar_function
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.expression import conversion
from .access import divider, index_type, locator, reader, words, writer
from .prefix import joiner, warp_prefixer, warp_scanner
from .primitives import (
    TARGET,
    address_of,
    ballot,
    count_bits,
    cuda,
    device,
    guarded_loader,
    guarded_storer,
    lane_reader,
    pointers,
    prefetch,
    unrolled,
)
from .specs import THREADS, WARP, LineScanSpec, NonzeroSpec, ScanSpec

SECTOR_PAIR = 64  # The bytes that one read of memory brings.
LINE_STEP = 16  # Loads that a thread with a line of its own has under way.


def _conversions(spec: ScanSpec | LineScanSpec) -> tuple[Function, Function]:
    result, source = spec.dtypes
    summed = dtypes.widened(result)
    widen = scalar_function(TARGET, conversion(source, result, summed))
    return widen, scalar_function(TARGET, conversion(summed, result))


def _prefetcher(tile_bytes: int) -> Function:
    """Return `fetch_ahead(start, nbytes, tiles)`, for the tile that many after this block's.

    A block waits for the slowest load of those before it, and loads from the cache vary less.
    """

    @device
    def fetch_ahead(start: int, nbytes: int, tiles: int) -> None:
        for step in range(0, tile_bytes, THREADS * SECTOR_PAIR):
            within = step + cuda.threadIdx.x * SECTOR_PAIR
            offset = (cuda.blockIdx.x + tiles) * tile_bytes + within
            if (within < tile_bytes) & (offset < nbytes):
                prefetch(address_of(start) + offset)

    return fetch_ahead


def build(spec: ScanSpec) -> tuple[Any, tuple[Any, ...]]:
    (result, source), width, groups, wide = spec.dtypes, spec.width, spec.groups, spec.wide
    summed, index, divide = dtypes.widened(result), index_type(wide), divider(wide)
    write = writer(result, spec.accesses[0], width, groups, spec.rank, wide)
    read = reader(source, spec.accesses[1], width, groups, spec.rank, wide)
    (widen, narrow), combine = _conversions(spec), binary_function(TARGET, spec.operation, summed)
    scan, join = warp_scanner(spec.operation, summed), joiner(spec.operation, summed)
    read_lane, sum_type, count = lane_reader(summed), summed.type, groups * width
    per_group, per_warp, tile = WARP * width, WARP * count, THREADS * count

    @device
    def column_of(offset: int, rows: Any) -> Any:
        return divide(index(index(cuda.blockIdx.x) * rows[3] + offset), rows[:3])[1]

    is_dense, itemsize = spec.accesses[1] == "dense", source.itemsize
    fetch_ahead = _prefetcher(tile * itemsize)
    prefix_of_warp = warp_prefixer(spec.operation, summed, per_warp, column_of)

    @device
    def scan_element(k: int, running: Any, g: int, values: Any, column: Any, length: int) -> Any:
        """Store the total of a run up to its k-th element. `column[0]` is that one's."""
        value = widen(values[k])
        if k > 0:
            column[0] = index(0) if index(column[0] + 1) == length else index(column[0] + 1)
            if column[0] > 0:
                value = combine(running[g * width + k - 1], value)
        running[g * width + k] = value
        return column[0]

    scan_run = unrolled(scan_element, width)

    @device
    def scan_group(g: int, running: Any, values: Any, offset: int, rows: Any, carry: Any) -> Any:
        """Return the run's first column, and the total of what comes before it in this warp."""
        lane, column = np.int32(cuda.threadIdx.x & (WARP - 1)), cuda.local.array(1, index)
        column[0] = column_of(offset + g * per_group, rows)
        columns = scan_run((running, g, values[g], column, rows[0]))
        total = scan(running[g * width + width - 1], columns[width - 1], np.int32(width))
        before = read_lane(total, np.int32(lane - 1))
        if g > 0:
            before = join(carry[0], before, columns[0], np.int32(lane * width))
            if columns[width - 1] >= np.int32((lane + 1) * width):
                total = combine(carry[0], total)
        carry[0] = read_lane(total, np.int32(WARP - 1))
        return columns[0], before

    @device
    def finish_element(k: int, running: Any, g: int, continuing: int, before: Any) -> Any:
        value = running[g * width + k]
        return narrow(combine(before, value) if k < continuing else value)

    finish_run = unrolled(finish_element, width)

    @device
    def finish_group(g: int, running: Any, scanned: Any, before_warp: Any, length: int) -> Any:
        column, before = scanned[g]
        continuing = index(length - column) if column > 0 else index(0)  # An earlier run's row.
        covered = np.int32(g * per_group + (cuda.threadIdx.x & (WARP - 1)) * width)
        return finish_run((running, g, continuing, join(before_warp, before, column, covered)))

    scan_groups, finish_groups = unrolled(scan_group, groups), unrolled(finish_group, groups)

    @cuda.jit
    def scan_tiles(
        size: int, ahead: int, rows: Any, axes: Any, strides: Any, operands: Any
    ) -> None:
        """`rows` is a divisor, and then the elements of a block."""
        out, values, states = pointers(operands)
        if is_dense and address_of(states):
            fetch_ahead(values, size * itemsize, ahead)
        offset = np.int32((cuda.threadIdx.x >> 5) * per_warp + (cuda.threadIdx.x & 31) * width)
        start = index(index(cuda.blockIdx.x) * rows[3])
        place = axes, index(start + offset), index(per_group), min(size, index(start + rows[3]))
        running, carry = cuda.local.array(count, sum_type), cuda.local.array(1, sum_type)
        scanned = scan_groups((running, read((values, strides[1], place)), offset, rows, carry))
        results = finish_groups((running, scanned, prefix_of_warp(carry[0], rows, states), rows[0]))
        write((out, strides[0], place, results))

    return scan_tiles, (
        *(words(wide), types.int32, words(wide, 4), words(wide, spec.rank, 3)),
        words(wide, 2, spec.rank),
    )


def build_lines(spec: LineScanSpec) -> tuple[Any, tuple[Any, ...]]:
    (result, source), wide, index = spec.dtypes, spec.wide, index_type(spec.wide)
    summed, locate = dtypes.widened(result), locator(spec.rank, wide)
    (widen, narrow), combine = _conversions(spec), binary_function(TARGET, spec.operation, summed)
    load, store, sum_type = guarded_loader(source), guarded_storer(result), summed.type

    @device
    def advance(
        k: int, running: Any, values: Any, out: int, step: int, done: int, left: int
    ) -> int:
        value = widen(values[k])
        running[0] = combine(running[0], value) if k > 0 or done > 0 else value
        store(out + k * step, k < left, narrow(running[0]))
        return 0

    load_all = unrolled(device(lambda k, at, step, left: load(at + k * step, k < left)), LINE_STEP)
    advance_all = unrolled(advance, LINE_STEP)

    @cuda.jit
    def scan_lines(sizes: Any, steps: Any, axes: Any, strides: Any, operands: Any) -> None:
        (lines, length), done = sizes, index(0)
        line = index(index(cuda.blockIdx.x) * cuda.blockDim.x + cuda.threadIdx.x)
        if line >= lines:
            return
        out, source = pointers(operands)
        out += locate(line, axes, strides[0])
        source += locate(line, axes, strides[1])
        running = cuda.local.array(1, sum_type)
        while done < length:
            left = index(length - done)
            advance_all((running, load_all((source, steps[1], left)), out, steps[0], done, left))
            out, source = out + LINE_STEP * steps[0], source + LINE_STEP * steps[1]
            done = index(done + LINE_STEP)

    return scan_lines, (
        *(words(wide, 2), words(wide, 2), words(wide, spec.rank, 3)),
        words(wide, 2, spec.rank),
    )


def build_nonzero(spec: NonzeroSpec) -> tuple[Any, tuple[Any, ...]]:
    index, groups = index_type(spec.wide), spec.groups
    load, store = guarded_loader(dtypes.BOOL), guarded_storer(dtypes.INT64)
    per_warp, tile = WARP * groups, THREADS * groups
    position_of = device(lambda offset, _: index(index(cuda.blockIdx.x) * np.int32(tile) + offset))
    prefix_of_warp = warp_prefixer("add", np.dtype(index), per_warp, position_of)
    fetch_ahead = _prefetcher(tile)

    @device
    def read(g: int, mask: int, first: int, length: int) -> bool:
        return load(mask + first + g * WARP, index(first + g * WARP) < length)

    @device
    def write(g: int, found: Any, votes: Any, first: int, out: int, count: int) -> int:
        own = np.uint32(1 << (cuda.threadIdx.x & (WARP - 1)))
        place = index(found[0] + count_bits(votes[g] & np.uint32(own - 1)))
        # If another thread changed the mask since it was counted, there may be no room.
        store(out + 8 * place, ((votes[g] & own) != 0) & (place < count), first + g * WARP)
        found[0] += count_bits(votes[g])
        return 0

    read_all, write_all = unrolled(read, groups), unrolled(write, groups)
    vote_all = unrolled(device(lambda g, values: ballot(values[g])), groups)

    @cuda.jit
    def nonzero(length: int, ahead: int, operands: Any) -> None:
        out, mask, count, states = pointers(operands)
        fetch_ahead(mask, length, ahead)
        warp_start = (cuda.threadIdx.x >> 5) * per_warp
        first = position_of(warp_start + (cuda.threadIdx.x & (WARP - 1)), 0)
        votes, total = vote_all((read_all((mask, first, length)),)), index(0)
        for vote in votes:
            total = index(total + count_bits(vote))
        found, before = cuda.local.array(1, index), prefix_of_warp(total, 0, states)
        found[0] = before if position_of(warp_start, 0) else 0
        write_all((found, votes, first, out, count))

    return nonzero, (words(spec.wide), types.int32)
