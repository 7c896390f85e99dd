"""The prefix of a thread's elements in a single-pass scan with decoupled look-back.

The rows of a scan lie end to end, and are cut into tiles, one for each block. The scan is
segmented: the *total* of a stretch covers only the row of its last element. So whether two totals
combine follows from a *column*, the number of elements before a given one in its row, and no head
flags travel with them.

Unlike CUB's, the look-back is a tree with 32 branches. Each block publishes its total in an array
of tile states, and the last of every 32, 1024 and so on publishes the group's too. The order of
every sum is thus fixed, and no block waits for more than a few steps. It relies on blocks starting
in the order of their numbers, as CUB does. If no row goes on from one tile to the next, there are
no tile states, and their address is 0.
"""

from functools import cache
from typing import Any

import numpy as np

from ..._codegen.source import binary_function
from ..._codegen.target import Function
from ..._ir.dtypes import DType
from .atomics import tile_state_access
from .primitives import (
    TARGET,
    address_of,
    cuda,
    device,
    lane_reader,
    shared_allocator,
    shared_loader,
    shared_storer,
    sync_warp,
)
from .specs import THREADS, WARP, tile_state_bytes

WARPS = THREADS // WARP


@cache
def warp_scanner(operation: str, dtype: DType) -> Function:
    """Return `scan(total, column, unit)`: the total of all lanes up to this one.

    Each lane has the total of `unit` elements, the last of which is at `column`.
    """
    combine, read_lane = binary_function(TARGET, operation, dtype), lane_reader(dtype)

    @device
    def scan(total: Any, column: int, unit: int) -> Any:
        lane = np.int32(cuda.threadIdx.x & (WARP - 1))
        for power in range(5):
            distance = np.int32(1 << power)
            earlier = read_lane(total, np.int32(lane - distance))
            if (distance <= lane) & (distance * unit <= column):
                total = combine(earlier, total)
        return total

    return scan


@cache
def joiner(operation: str, dtype: DType) -> Function:
    """Return `join(far, near, column, covered)`: the total of all before an element at `column`.

    `near` is that of the `covered` elements just before it, and `far` that of the rest.
    """
    combine = binary_function(TARGET, operation, dtype)

    @device
    def join(far: Any, near: Any, column: int, covered: int) -> Any:
        return far if covered == 0 else combine(far, near) if column > covered else near

    return join


def _tile_prefixer(operation: str, dtype: DType, tile: int) -> Function:
    """Return `exchange(total, first_column, last_column, states)`, for one whole warp to call."""
    combine, join = binary_function(TARGET, operation, dtype), joiner(operation, dtype)
    scan, read_lane = warp_scanner(operation, dtype), lane_reader(dtype)
    (publish, wait_for) = tile_state_access(dtype)
    entry_bytes = tile_state_bytes(dtype)
    tile_bits = tile.bit_length() - 1

    @device
    def exchange(total: Any, column: int, last_column: int, states: Any) -> Any:
        lane, number = cuda.threadIdx.x, np.int64(cuda.blockIdx.x)
        entries, unit_bits = np.int64(cuda.gridDim.x), np.int64(tile_bits)
        prefix, covered, ends_group = total, np.int64(0), address_of(states) != 0
        while ends_group or covered < column:
            if ends_group and lane == 0:
                continues = covered > 0 and last_column >= tile
                publish(
                    states + number * entry_bytes, combine(prefix, total) if continues else total
                )
            branch = number & 31
            needed = min(branch, (column - covered + (1 << unit_bits) - 1) >> unit_bits)
            if needed > 0:
                first, found = branch - needed, total
                if first <= lane < branch:
                    found = wait_for(states + (number - branch + lane) * entry_bytes)
                found = scan(found, np.int32(lane - first), np.int32(1))
                prefix = join(read_lane(found, np.int32(branch - 1)), prefix, column, covered)
            covered, ends_group = covered + (branch << unit_bits), ends_group and branch == 31
            states, unit_bits = states + entries * entry_bytes, unit_bits + 5
            number, entries = number >> 5, entries >> 5
        return prefix

    return exchange


def warp_prefixer(operation: str, dtype: DType, per_warp: int, column_of: Function) -> Function:
    """Return `prefix(total, rows, states)`: given each warp's total, that of all before the warp.

    `column_of(offset, rows)` gives the column of the element at an offset in this block's tile.
    """
    join, scan = joiner(operation, dtype), warp_scanner(operation, dtype)
    exchange, read_lane = _tile_prefixer(operation, dtype, WARPS * per_warp), lane_reader(dtype)
    allocate = shared_allocator(dtype, WARPS)
    get = shared_loader(dtype, 1)
    put = shared_storer(dtype)

    @device
    def prefix(total: Any, rows: Any, states: int) -> Any:
        totals, thread = allocate(), cuda.threadIdx.x
        if thread & (WARP - 1) == 0:
            put(totals, np.int32(thread >> 5), total)
        cuda.syncthreads()
        if thread < WARP:
            warp = np.int32(thread & (WARPS - 1))
            last_column = column_of((warp + 1) * per_warp - 1, rows)
            running = scan(get(totals, warp)[0], last_column, np.int32(per_warp))
            ends = column_of(0, rows), column_of(WARPS * per_warp - 1, rows)
            before_tile = exchange(
                read_lane(running, np.int32(WARPS - 1)), ends[0], ends[1], states
            )
            near = read_lane(running, np.int32(thread - 1))
            sync_warp()  # A shuffle does not order the other lanes' reads before these writes.
            if thread < WARPS:
                offset = warp * per_warp
                put(totals, warp, join(before_tile, near, column_of(offset, rows), offset))
        cuda.syncthreads()
        return get(totals, np.int32(thread >> 5))[0]

    return prefix
