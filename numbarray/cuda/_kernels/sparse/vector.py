"""The product of a sparse matrix and a vector. `_ir/sparse.py` explains its tiles and carries.

A block first puts all of its tile's terms in shared memory, with loads that are coalesced whatever
the rows' lengths. Then a group of lanes sums each *segment*: the tile's part of a row. The fewer
segments there are, the larger the groups. A whole warp takes any that is long for its group.
"""

from typing import Any

import numpy as np

from ...._codegen.items.sparse import term_function
from ...._codegen.source import binary_function
from ...._codegen.target import Function
from ...._ir import dtypes
from ..primitives import (
    TARGET,
    ballot,
    count_bits,
    cuda,
    device,
    guarded_loader,
    lane_reader,
    loader,
    pointers,
    shared_allocator,
    shared_storer,
    shuffler,
    storer,
    unrolled,
)
from ..sparse_specs import VectorProductSpec
from ..specs import WARP

MOST_PER_LANE = 32  # The terms that a lane of a group adds in turn.


@device
def _padded(k: int) -> Any:
    """Rows whose length is a power of two would else all begin in one bank."""
    return np.int32(k + (k >> 4))


def _stager(spec: VectorProductSpec) -> Function:
    """Return `stage(terms, indices, values, factor, count)`, for the tile's own arrays."""
    threads, items = spec.threads, spec.entries // spec.threads

    def reader(dtype: dtypes.DType) -> Function:
        load, size = guarded_loader(dtype), dtype.itemsize

        @device
        def read(k: int, array: int, count: int) -> Any:
            own = array + np.int64(cuda.threadIdx.x) * size
            return load(own + k * threads * size, np.int32(cuda.threadIdx.x + k * threads) < count)

        return unrolled(read, items)

    read_indices, read_values = reader(spec.index_dtype), reader(spec.stored)
    load, size, put = loader(spec.dtype), spec.dtype.itemsize, shared_storer(spec.dtype)
    multiply = term_function(TARGET, spec.stored, spec.dtype)
    # Past the tile's end the column is 0, and no segment holds that term.
    gather = unrolled(device(lambda k, x, columns: load(x + np.int64(columns[k]) * size)), items)

    @device
    def put_term(k: int, terms: Any, values: Any, factors: Any) -> int:
        place = _padded(np.int32(cuda.threadIdx.x + k * threads))
        put(terms, place, multiply(values[k], factors[k]))
        return 0

    put_terms = unrolled(put_term, items)

    @device
    def stage(terms: Any, indices: int, values: int, factor: int, count: int) -> None:
        columns, own = read_indices((indices, count)), read_values((values, count))
        put_terms((terms, own, gather((factor, columns))))

    return stage


def _segment_summer(spec: VectorProductSpec) -> Function:
    """Return `total(terms, start, stop, lanes)`, for the group's first lane. All lanes call it."""
    add, shuffle = binary_function(TARGET, "add", spec.dtype), shuffler(spec.dtype)
    read_lane, zero = lane_reader(dtypes.INT32), spec.dtype.type(0)

    @device
    def in_group(terms: Any, start: int, stop: int, lanes: int) -> Any:
        found, k = zero, np.int32(start + (cuda.threadIdx.x & (lanes - 1)))
        while k < stop:
            found, k = add(found, terms[_padded(k)]), np.int32(k + lanes)
        distance = np.int32(lanes >> 1)
        while distance:
            found, distance = add(found, shuffle(found, distance)), np.int32(distance >> 1)
        return found

    @device
    def total(terms: Any, start: int, stop: int, lanes: int) -> Any:
        lane = np.int32(cuda.threadIdx.x & (WARP - 1))
        is_long = np.int32(stop - start) > np.int32(MOST_PER_LANE * lanes)
        found = in_group(terms, start, start if is_long else stop, lanes)
        waiting = np.int64(ballot(is_long and not lane & (lanes - 1)))
        while waiting:
            rest = waiting & (waiting - 1)
            owner, waiting = count_bits((waiting ^ rest) - 1), rest
            whole = in_group(terms, read_lane(start, owner), read_lane(stop, owner), np.int32(WARP))
            found = whole if lane == owner else found
        return found

    return total


def build(spec: VectorProductSpec) -> tuple[Any, tuple[Any, ...]]:
    stage, total, threads = _stager(spec), _segment_summer(spec), spec.threads
    allocate = shared_allocator(spec.dtype, spec.entries + spec.entries // 16)
    load_pair, load_index = loader(dtypes.INT64, 2), guarded_loader(spec.index_dtype)
    store, size = storer(spec.dtype), spec.dtype.itemsize
    index_size, stored_size = spec.index_dtype.itemsize, spec.stored.itemsize

    @device
    def ends_of(segment: int, indptr: int, last: int) -> Any:
        at = indptr + np.int64(segment) * index_size
        return load_index(at, segment <= last), load_index(at + index_size, segment < last)

    @cuda.jit
    def vector_product(operands: Any) -> None:
        out, carries, tiles, indptr, indices, values, factor = pointers(operands)
        tile, thread, terms = np.int64(cuda.blockIdx.x), np.int32(cuda.threadIdx.x), allocate()
        row, first = load_pair(tiles + 16 * tile)
        end_row, end = load_pair(tiles + 16 * (tile + 1))
        count, last, shift = np.int32(end - first), np.int32(end_row - row), np.int32(0)
        while shift < 5 and (last + 1) << (shift + 1) <= threads:
            shift = np.int32(shift + 1)
        lanes, segment = np.int32(1 << shift), np.int32(thread >> shift)
        ends = ends_of(segment, indptr + row * index_size, last)
        stage(terms, indices + first * index_size, values + first * stored_size, factor, count)
        cuda.syncthreads()
        while segment - ((thread & (WARP - 1)) >> shift) <= last:  # The same for a whole warp.
            start = np.int32(max(ends[0] - first, 0))
            stop = np.int32(ends[1] - first if segment < last else count if segment == last else 0)
            found = total(terms, start, stop, lanes)
            if segment <= last and not thread & (lanes - 1):
                store(
                    out + (row + segment) * size if segment < last else carries + tile * size, found
                )
            segment = np.int32(segment + (threads >> shift))
            ends = ends_of(segment, indptr + row * index_size, last)

    return vector_product, ()
