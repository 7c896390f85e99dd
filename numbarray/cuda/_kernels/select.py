"""Radix selection, and partitioning about the key that it finds.

A search finds the key of one rank in one row, a byte at a time from the highest. Its *state* is two
int64 words: the digits found so far, and the rank among the keys that begin with those.
"""

from typing import Any

import numpy as np
from numba import types

from ..._codegen.target import Function
from ..._ir import dtypes
from .atomics import count_in_shared, updater
from .prefix import warp_scanner
from .primitives import (
    ballot,
    count_bits,
    cuda,
    device,
    guarded_loader,
    loader,
    pointers,
    shared_allocator,
    shared_loader,
    shared_storer,
    storer,
    unrolled,
)
from .sort import orderer
from .specs import (
    DIGITS,
    THREADS,
    WARP,
    WARP_TILE,
    KeySpec,
    PartitionSpec,
    SelectCountSpec,
    SelectDigitSpec,
    SideCountSpec,
)

LOADS = 8  # That a thread has under way.
DIGITS_PER_LANE = DIGITS // WARP
STATE_BYTES = 16
_load, _store = loader(dtypes.INT64), storer(dtypes.INT64)


def _unsigned(spec: KeySpec) -> Any:
    return np.uint64 if spec.dtype.itemsize == 8 else np.uint32


def _key_maker(spec: KeySpec) -> Function:
    """Return `key(bits)`, an unsigned integer in the order that is wanted. NaN is the highest."""
    order, unsigned = orderer(spec.dtype), _unsigned(spec)
    if not spec.descending:
        return order
    most, has_nan = unsigned((1 << 8 * spec.dtype.itemsize) - 1), dtypes.kind(spec.dtype) == "f"
    return device(
        lambda bits: most if has_nan and order(bits) == most else unsigned(most - order(bits))
    )


def _bits_maker(spec: KeySpec) -> Function:
    """The inverse of the ascending key."""
    unsigned, kind = _unsigned(spec), dtypes.kind(spec.dtype)
    sign = unsigned(0 if kind in "bu" else 1 << 8 * spec.dtype.itemsize - 1)
    if kind != "f":
        return device(lambda key: unsigned(key ^ sign))
    return device(
        lambda key: unsigned(key - sign) if key >= sign else unsigned((sign - key) | sign)
    )


def _batch_reader(spec: KeySpec, spacing: int) -> Function:
    """Return `read((keys, first, stop))`, the bits of some keys that are `spacing` apart."""
    load, itemsize = guarded_loader(dtypes.raw(spec.dtype)), spec.dtype.itemsize

    @device
    def read(i: int, keys: int, first: Any, stop: Any) -> Any:
        number = np.int32(first + i * spacing)
        return load(keys + number * itemsize, number < stop)

    return unrolled(read, LOADS)


def build_counts(spec: SelectCountSpec) -> tuple[Any, tuple[Any, ...]]:
    unsigned, key_of, read = _unsigned(spec), _key_maker(spec), _batch_reader(spec, THREADS)
    sought, itemsize, add = spec.sought, spec.dtype.itemsize, updater(dtypes.INT64, "add")
    allocate = shared_allocator(dtypes.INT32, sought * DIGITS)
    get, put, first_shift = (
        shared_loader(dtypes.INT32, 1),
        shared_storer(dtypes.INT32),
        8 * itemsize - 8,
    )

    @device
    def read_prefix(s: int, states: int, shift: int) -> Any:
        return unsigned(0) if shift == first_shift else unsigned(_load(states + s * STATE_BYTES))

    @device
    def count(i: int, counts: Any, bits: Any, prefixes: Any, shift: int, left: int) -> int:
        head = unsigned(key_of(bits[i]) >> unsigned(shift))
        digit, prefix = np.int32(head & unsigned(255)), unsigned(head >> unsigned(8))
        if np.int32(i * THREADS) < left:
            for s in range(sought):
                if prefix == prefixes[s]:
                    count_in_shared(counts, np.int32(s * DIGITS + digit))
        return 0

    read_prefixes, count_all = unrolled(read_prefix, sought), unrolled(count, LOADS)

    @cuda.jit
    def count_digits(
        shift: int, length: int, part: int, parts: int, searches: int, operands: Any
    ) -> None:
        totals, keys, states = pointers(operands)
        row, start = cuda.blockIdx.x // parts, cuda.blockIdx.x % parts * part
        search, thread = row * searches + cuda.blockIdx.y * sought, np.int32(cuda.threadIdx.x)
        counts, prefixes = allocate(), read_prefixes((states + search * STATE_BYTES, shift))
        for s in range(sought):
            put(counts, np.int32(s * DIGITS + thread), np.int32(0))
        cuda.syncthreads()
        own, size, first = (
            keys + (row * length + start) * itemsize,
            np.int32(min(part, length - start)),
            thread,
        )
        while first < size:
            count_all((counts, read((own, first, size)), prefixes, shift, np.int32(size - first)))
            first = np.int32(first + THREADS * LOADS)
        cuda.syncthreads()
        for s in range(sought):
            found = np.int64(get(counts, np.int32(s * DIGITS + thread))[0])
            if found:
                add(totals + ((search + s) * DIGITS + thread) * 8, found)

    return count_digits, (types.int32, *[types.int64] * 4)


def build_digit(spec: SelectDigitSpec) -> tuple[Any, tuple[Any, ...]]:
    raw, unsigned, bits_of = dtypes.raw(spec.dtype), _unsigned(spec), _bits_maker(spec)
    scan, store_value, narrow = warp_scanner("add", dtypes.INT64), storer(raw), raw.type
    itemsize, first_shift, has_ranks = raw.itemsize, 8 * raw.itemsize - 8, spec.has_ranks

    @device
    def take(i: int, counts: int) -> Any:
        found = _load(counts + 8 * i)
        _store(counts + 8 * i, 0)
        return found

    take_all = unrolled(take, DIGITS_PER_LANE)

    @cuda.jit
    def find_digit(shift: int, rank: int, operands: Any) -> None:
        states, totals, values, ranks = pointers(operands)
        search, first = np.int64(cuda.blockIdx.x), cuda.threadIdx.x * DIGITS_PER_LANE
        state, prefix = states + search * STATE_BYTES, np.int64(0)
        if shift != first_shift:
            prefix, rank = _load(state), _load(state + 8)
        elif has_ranks:
            rank = _load(ranks + 8 * search)
        counts, total = take_all((totals + (search * DIGITS + first) * 8,)), np.int64(0)
        for count in counts:
            total += count
        rank -= scan(total, np.int32(WARP), np.int32(1)) - total
        ballot(rank < 0)  # Every lane has read the state by now.
        for i in range(DIGITS_PER_LANE):
            if 0 <= rank < counts[i]:
                found = np.int64(prefix << 8) | np.int64(first + i)
                _store(state, found)
                _store(state + 8, rank)
                if has_ranks and shift == 0:
                    store_value(values + search * itemsize, narrow(bits_of(unsigned(found))))
            rank -= counts[i]

    return find_digit, (types.int32, types.int64)


def _tile_finder(spec: KeySpec) -> Function:
    """Return `find(warp, length, tiles, keys, states)`, which describes a warp's tile.

    That is its row, its number in that, its keys, how many those are, and its row's pivot.
    """
    itemsize, unsigned = spec.dtype.itemsize, _unsigned(spec)

    @device
    def find(warp: int, length: int, tiles: int, keys: int, states: int) -> Any:
        row, tile = warp // tiles, warp % tiles
        size = np.int32(min(WARP_TILE, length - tile * WARP_TILE))
        own = keys + (row * length + tile * WARP_TILE) * itemsize
        return row, tile, own, size, unsigned(_load(states + row * STATE_BYTES))

    return find


@device
def _warp_number() -> Any:
    return np.int64(cuda.blockIdx.x) * (THREADS // WARP) + (cuda.threadIdx.x >> 5)


def build_sides(spec: SideCountSpec) -> tuple[Any, tuple[Any, ...]]:
    """The counts of a row lie side by side, and within a side tile by tile."""
    key_of, read, find_tile = _key_maker(spec), _batch_reader(spec, WARP), _tile_finder(spec)
    scan = warp_scanner("add", dtypes.INT32)

    @cuda.jit
    def count_sides(warps: int, length: int, tiles: int, operands: Any) -> None:
        counts, keys, states = pointers(operands)
        if _warp_number() >= warps:
            return
        row, tile, own, size, pivot = find_tile(_warp_number(), length, tiles, keys, states)
        lane, both = np.int32(cuda.threadIdx.x & (WARP - 1)), np.int32(0)  # Two counts of 16 bits.
        for start in range(0, WARP_TILE, WARP * LOADS):
            bits = read((own, np.int32(start + lane), size))
            for i in range(LOADS):
                key = key_of(bits[i])
                if np.int32(start + lane + i * WARP) < size:
                    both = np.int32(both + (1 if key < pivot else 65536 if key == pivot else 0))
        both = scan(both, np.int32(WARP), np.int32(1))
        if lane == WARP - 1:
            before, equal, first = both & 65535, both >> 16, counts + (row * 3 * tiles + tile) * 8
            _store(first, before)
            _store(first + tiles * 8, equal)
            _store(first + tiles * 16, size - before - equal)

    return count_sides, (types.int64,) * 3


def build_partition(spec: PartitionSpec) -> tuple[Any, tuple[Any, ...]]:
    key_of, read, find_tile = _key_maker(spec), _batch_reader(spec, WARP), _tile_finder(spec)
    load_count, store_key = guarded_loader(dtypes.INT64), storer(dtypes.raw(spec.dtype))
    itemsize, is_argpartition = spec.dtype.itemsize, spec.is_argpartition

    @device
    def places_of(counts: int, number: int, row_start: int, kept: int) -> tuple[int, bool]:
        """Where the keys of one side of a tile go in their row, and whether any of them is kept."""
        start = load_count(counts + (number - 1) * 8, number > 0) - row_start
        return start, start < min(_load(counts + number * 8) - row_start, kept)

    @cuda.jit
    def partition(warps: int, length: int, tiles: int, kept: int, operands: Any) -> None:
        out, keys, states, counts = pointers(operands)
        if _warp_number() >= warps:
            return
        row, tile, own, size, pivot = find_tile(_warp_number(), length, tiles, keys, states)
        number, lane = row * 3 * tiles + tile, np.int32(cuda.threadIdx.x & (WARP - 1))
        before, has_before = places_of(counts, number, row * length, kept)
        equal, has_equal = places_of(counts, number + tiles, row * length, kept)
        after, has_after = places_of(counts, number + 2 * tiles, row * length, kept)
        if not (has_before | has_equal | has_after):
            return
        earlier = np.uint32((1 << np.int64(lane)) - 1)
        for start in range(0, size, WARP * LOADS):
            bits = read((own, np.int32(start + lane), size))
            for i in range(LOADS):
                # Keys that do not exist come last in the tile, so they displace none.
                key, column = key_of(bits[i]), np.int32(start + lane + i * WARP)
                lower, same = ballot(key < pivot), ballot(key == pivot)
                higher = np.uint32(~(lower | same))
                first = before if key < pivot else equal if key == pivot else after
                peers = lower if key < pivot else same if key == pivot else higher
                place = first + count_bits(peers & earlier)
                if (column < size) & (place < kept):
                    if is_argpartition:
                        _store(out + (row * kept + place) * 8, tile * WARP_TILE + column)
                    else:
                        store_key(out + (row * kept + place) * itemsize, bits[i])
                before, equal = before + count_bits(lower), equal + count_bits(same)
                after += count_bits(higher)

    return partition, (types.int64,) * 4
