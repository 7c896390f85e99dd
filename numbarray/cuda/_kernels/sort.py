"""The sorting kernels: an LSD radix sort, a rank sort for short rows, and the binary search.

Keys move as their own bits. Each kernel turns those into an unsigned integer of the same order.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from ..._codegen.ordering import counts_before
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.dtypes import DType
from .access import divider, index_type, words
from .atomics import count_in_shared
from .prefix import WARPS, warp_scanner
from .primitives import (
    TARGET,
    count_bits,
    cuda,
    device,
    guarded_loader,
    lanes_with_same_byte,
    loader,
    pointers,
    shared_allocator,
    shared_loader,
    shared_storer,
    storer,
    sync_warp,
    unrolled,
)
from .specs import DIGITS, THREADS, WARP, DigitCountSpec, DigitSortSpec, RankSpec, SearchSpec

_get, _put = shared_loader(dtypes.INT32, 1), shared_storer(dtypes.INT32)


@cache
def orderer(dtype: DType) -> Function:
    """Return `order(bits)`. Both zeros give the same, and every NaN gives the most."""
    unsigned, kind = np.uint64 if dtype.itemsize == 8 else np.uint32, dtypes.kind(dtype)
    sign, most = unsigned(1 << 8 * dtype.itemsize - 1), unsigned((1 << 8 * dtype.itemsize) - 1)
    if kind != "f":
        flip = sign if kind == "i" else unsigned(0)
        return device(lambda bits: unsigned(unsigned(bits) ^ flip))
    infinity = unsigned(np.array(np.inf, dtype).view(dtypes.raw(dtype)))

    @device
    def order(bits: Any) -> Any:
        size = unsigned(unsigned(bits) & unsigned(most ^ sign))
        placed = unsigned(sign - size) if unsigned(bits) >= sign else unsigned(sign + size)
        return most if size > infinity else placed

    return order


@cache
def _digit_reader(dtype: DType) -> Function:
    order, unsigned = orderer(dtype), np.uint64 if dtype.itemsize == 8 else np.uint32
    return device(
        lambda bits, shift: np.int32(unsigned(order(bits) >> unsigned(shift)) & unsigned(255))
    )


def build_ranks(spec: RankSpec) -> tuple[Any, tuple[Any, ...]]:
    raw, index, divide = dtypes.raw(spec.dtype), index_type(spec.wide), divider(spec.wide)
    load, order, itemsize, is_argsort = (
        loader(raw),
        orderer(spec.dtype),
        raw.itemsize,
        spec.is_argsort,
    )
    store_key, store_position = storer(raw), storer(dtypes.INT64)

    @cuda.jit
    def sort_by_rank(size: int, rows: Any, operands: Any) -> None:
        out, keys = pointers(operands)
        number = index(index(cuda.blockIdx.x) * np.int32(THREADS) + cuda.threadIdx.x)
        if number >= size:
            return
        column = np.int32(divide(number, rows)[1])
        start, bits = number - column, load(keys + number * itemsize)
        row, own, rank, other = keys + start * itemsize, order(bits), np.int32(0), np.int32(0)
        while other < np.int32(rows[0]):
            theirs = order(load(row + other * itemsize))
            rank = np.int32(rank + ((theirs < own) | ((theirs == own) & (other < column))))
            other = np.int32(other + 1)
        if is_argsort:
            store_position(out + (start + rank) * 8, column)
        else:
            store_key(out + (start + rank) * itemsize, bits)

    return sort_by_rank, (words(spec.wide), words(spec.wide, 3))


def _tile_finder(spec: DigitCountSpec) -> Function:
    """Return `find(length, tiles)`: a block's first element, its column, its size, and its count.

    The counts of a row lie digit by digit, and within a digit tile by tile. The last is the number
    of the one for this thread's digit.
    """
    tile, index, divide = THREADS * spec.items, index_type(spec.wide), divider(spec.wide)

    @device
    def find(length: int, tiles: Any) -> Any:
        row, number = divide(index(cuda.blockIdx.x), tiles)
        column = number * tile
        counter = (row * DIGITS + cuda.threadIdx.x) * tiles[0] + number
        return row * length + column, column, np.int32(min(tile, length - column)), counter

    return find


def build_counts(spec: DigitCountSpec) -> tuple[Any, tuple[Any, ...]]:
    raw, counter_dtype = dtypes.raw(spec.dtype), np.dtype(index_type(spec.wide))
    load, digit_of, find_tile = guarded_loader(raw), _digit_reader(spec.dtype), _tile_finder(spec)
    allocate, store = shared_allocator(dtypes.INT32, DIGITS), storer(counter_dtype)
    itemsize, counter_bytes = raw.itemsize, counter_dtype.itemsize

    @device
    def read(i: int, keys: int, size: int) -> Any:
        number = np.int32(cuda.threadIdx.x + i * THREADS)
        return load(keys + number * itemsize, number < size)

    @device
    def count(i: int, counts: Any, bits: Any, shift: int, size: int) -> int:
        if np.int32(cuda.threadIdx.x + i * THREADS) < size:
            count_in_shared(counts, digit_of(bits[i], shift))
        return 0

    read_all, count_all = unrolled(read, spec.items), unrolled(count, spec.items)

    @cuda.jit
    def count_digits(shift: int, length: int, tiles: Any, operands: Any) -> None:
        out, keys = pointers(operands)
        first, _, size, counter = find_tile(length, tiles)
        counts, bits = allocate(), read_all((keys + first * itemsize, size))
        _put(counts, cuda.threadIdx.x, np.int32(0))
        cuda.syncthreads()
        count_all((counts, bits, shift, size))
        cuda.syncthreads()
        store(out + counter * counter_bytes, _get(counts, cuda.threadIdx.x)[0])

    return count_digits, (types.int32, words(spec.wide), words(spec.wide, 3))


def _tile_sorter(items: int) -> Function:
    """Return `sort(digits)`: each key's place in the tile, and where a thread's digit starts.

    A warp has consecutive keys, of which its lanes take one each at a time.
    """
    allocate_counts = shared_allocator(dtypes.INT32, WARPS * DIGITS)
    allocate_totals, scan = shared_allocator(dtypes.INT32, WARPS), warp_scanner("add", dtypes.INT32)

    @device
    def rank_in_warp(i: int, counts: Any, digits: Any) -> Any:
        digit, peers = digits[i], lanes_with_same_byte(digits[i])
        at = np.int32((cuda.threadIdx.x >> 5) * DIGITS + digit)
        earlier = count_bits(peers & np.uint32((1 << (cuda.threadIdx.x & 31)) - 1))
        seen = _get(counts, at)[0]
        sync_warp()
        if earlier == 0:
            _put(counts, at, np.int32(seen + count_bits(peers)))
        sync_warp()
        return np.int32(seen + earlier)

    @device
    def place(i: int, starts: Any, digits: Any, ranks: Any) -> Any:
        at = np.int32((cuda.threadIdx.x >> 5) * DIGITS + digits[i])
        return np.int32(_get(starts, at)[0] + ranks[i])

    rank_all, place_all = unrolled(rank_in_warp, items), unrolled(place, items)
    get_all = unrolled(
        device(lambda w, counts, at: _get(counts, np.int32(w * DIGITS + at))[0]), WARPS
    )

    @device
    def sort(digits: Any) -> Any:
        counts, totals, thread = allocate_counts(), allocate_totals(), cuda.threadIdx.x
        for warp in range(WARPS):
            _put(counts, np.int32(warp * DIGITS + thread), np.int32(0))
        cuda.syncthreads()
        ranks = rank_all((counts, digits))
        cuda.syncthreads()

        # Each thread turns the counts of one digit into the places where they start.
        by_warp, total = get_all((counts, thread)), np.int32(0)
        for count in by_warp:
            total = np.int32(total + count)
        running = scan(total, np.int32(WARP), np.int32(1))
        if thread & 31 == 31:
            _put(totals, np.int32(thread >> 5), running)
        cuda.syncthreads()
        start = np.int32(running - total)
        for warp in range(WARPS):
            start = np.int32(start + (_get(totals, np.int32(warp))[0] if warp < thread >> 5 else 0))
        next_start = start
        for warp in range(WARPS):
            _put(counts, np.int32(warp * DIGITS + thread), next_start)
            next_start = np.int32(next_start + by_warp[warp])
        cuda.syncthreads()
        return place_all((counts, digits, ranks)), start

    return sort


def build_pass(spec: DigitSortSpec) -> tuple[Any, tuple[Any, ...]]:
    raw = dtypes.raw(spec.dtype)
    index = index_type(spec.wide)
    items = spec.items
    is_argsort = spec.is_argsort
    number_dtype, itemsize = np.dtype(index), raw.itemsize
    number_bytes, digit_of = number_dtype.itemsize, _digit_reader(spec.dtype)
    find_tile, sort_tile = _tile_finder(spec), _tile_sorter(items)
    load_key, load_number = guarded_loader(raw), guarded_loader(number_dtype)
    store_key, store_number, store_long = storer(raw), storer(number_dtype), storer(dtypes.INT64)
    get_key, put_key = shared_loader(raw, 1), shared_storer(raw)
    get_number, put_number = shared_loader(number_dtype, 1), shared_storer(number_dtype)
    allocate_keys = shared_allocator(raw, THREADS * items)
    allocate_positions = shared_allocator(number_dtype, THREADS * items if is_argsort else 1)
    allocate_offsets = shared_allocator(number_dtype, DIGITS)

    @device
    def number_of(i: int) -> Any:
        return np.int32(((cuda.threadIdx.x >> 5) * items + i) * WARP + (cuda.threadIdx.x & 31))

    @device
    def read(i: int, keys: int, size: int) -> Any:
        return load_key(keys + number_of(i) * itemsize, number_of(i) < size)

    @device
    def digit(i: int, bits: Any, shift: int, size: int) -> Any:
        """What lies past the row's end takes the highest digit, and so stays last."""
        return digit_of(bits[i], shift) if number_of(i) < size else np.int32(DIGITS - 1)

    @device
    def stage_key(i: int, keys: Any, places: Any, bits: Any) -> int:
        put_key(keys, places[i], bits[i])
        return 0

    @device
    def read_position(i: int, source: int, size: int) -> Any:
        return load_number(source + number_of(i) * number_bytes, number_of(i) < size)

    @device
    def stage_position(i: int, positions: Any, places: Any, found: Any, column: int) -> int:
        put_number(positions, places[i], index(column + number_of(i)) if column >= 0 else found[i])
        return 0

    @device
    def write(i: int, shared: Any, shift: int, size: int, is_last: bool, arrays: Any) -> int:
        (keys, positions, offsets), place = shared, np.int32(cuda.threadIdx.x + i * THREADS)
        if place < size:
            bits = get_key(keys, place)[0]
            target = index(get_number(offsets, digit_of(bits, shift))[0] + place)
            if not (is_argsort and is_last):
                store_key(arrays[0] + target * itemsize, bits)
            if is_argsort and is_last:
                store_long(arrays[1] + target * 8, get_number(positions, place)[0])
            elif is_argsort:
                store_number(arrays[1] + target * number_bytes, get_number(positions, place)[0])
        return 0

    read_all, digits_of, stage_keys, read_positions, stage_positions, write_all = (
        unrolled(step, items)
        for step in (read, digit, stage_key, read_position, stage_position, write)
    )
    last_shift = 8 * itemsize - 8

    @cuda.jit
    def sort_by_digit(shift: int, length: int, tiles: Any, operands: Any) -> None:
        arrays = pointers(operands)
        first, column, size, counter = find_tile(length, tiles)
        bits = read_all((arrays[2] + first * itemsize, size))
        before = load_number(arrays[4] + (counter - 1) * number_bytes, counter > 0)
        places, start = sort_tile(digits_of((bits, shift, size)))
        shared = allocate_keys(), allocate_positions(), allocate_offsets()
        stage_keys((shared[0], places, bits))
        if is_argsort:  # The first pass has no positions to read.
            found = read_positions((arrays[3] + first * number_bytes, size if shift else 0))
            stage_positions((shared[1], places, found, -1 if shift else column))
        put_number(shared[2], cuda.threadIdx.x, index(before - start))
        cuda.syncthreads()
        write_all((shared, shift, size, shift == last_shift, arrays))

    return sort_by_digit, (types.int32, words(spec.wide), words(spec.wide, 3))


def build_search(spec: SearchSpec) -> tuple[Any, tuple[Any, ...]]:
    load, store, itemsize = loader(spec.dtype), storer(dtypes.INT64), spec.dtype.itemsize
    counts = counts_before(TARGET, spec.dtype, spec.inclusive)

    @cuda.jit
    def search(length: int, count: int, operands: Any) -> None:
        out, items, values = pointers(operands)
        number = np.int64(cuda.blockIdx.x) * THREADS + cuda.threadIdx.x
        if number >= count:
            return
        value, found = load(values + number * itemsize), 0
        while length:  # The answer is one of the `length + 1` from `found` on.
            half = (length + 1) >> 1
            if counts(load(items + (found + half - 1) * itemsize), value):
                found += half
            length >>= 1
        store(out + 8 * number, found)

    return search, (types.int64, types.int64)
