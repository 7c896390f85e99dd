"""How threads divide a row: which elements each has, moving those, and combining their results.

A thread's *share* is a nested tuple of elements, held in registers. It has groups of consecutive
elements and, if those are vectors, one more element: the few at either end of a row that lie
outside its aligned vectors go to the first lanes, one each. Its `place` is (lane, lanes, head,
length), and vectors start at `head`.
"""

from functools import cache
from typing import Any

import numpy as np

from ..._codegen.reducers import reducer
from ..._codegen.target import Function
from ..._ir.dtypes import FLOAT32, DType
from .access import index_type
from .primitives import (
    TARGET,
    cuda,
    device,
    float_extreme,
    guarded_storer,
    lane_reader,
    loader,
    over_leaves,
    shared_allocator,
    shared_loader,
    shared_storer,
    shuffler,
    storer,
    unrolled,
)
from .specs import WARP, Access


@cache
def share_finder(width: int, groups: int, wide: bool) -> Function:
    """Return `share(place, first)`: the columns of a share from `first` on, and which exist.

    One that does not exist gets the column of another, so that it can be loaded without a test.
    """
    index = index_type(wide)
    columns_from = unrolled(device(lambda k, start: index(start + k)), width)
    repeat = unrolled(device(lambda k, exists: exists), width)

    @device
    def columns_of(g: int, start: int, step: int, head: int, stop: int) -> Any:
        start = index(start + g * step)
        return columns_from((start if start < stop else head,))

    @device
    def exists(g: int, start: int, step: int, head: int, stop: int) -> Any:
        return repeat((index(start + g * step) < stop,))

    each_columns, each_exists = unrolled(columns_of, groups), unrolled(exists, groups)

    def singles(place: Any, first: int) -> Any:
        lane, lanes, head, length = place
        arguments = index(first + lane), lanes, head, length
        return each_columns(arguments), each_exists(arguments)

    def vectors(place: Any, first: int) -> Any:
        lane, lanes, head, length = place
        stop = index(length - ((length - head) & (width - 1)))
        arguments = index(head + first + lane * width), index(lanes * width), head, stop
        edge = index(lane if lane < head else stop + lane - head)
        has_edge = (edge < length) & (first == 0)
        return (
            (each_columns(arguments), edge if has_edge else head),
            (each_exists(arguments), has_edge),
        )

    return device(singles if width == 1 else vectors)


@cache
def vector_reader(dtype: DType, access: Access, width: int, groups: int) -> Function:
    load, size = loader(dtype), dtype.itemsize
    if access == "run":
        load_each = unrolled(device(lambda k, at: load(at + k * size)), width)
        load_vector = device(lambda at: load_each((at,)))
    else:
        load_vector = loader(dtype, width)
    each = unrolled(device(lambda g, at, columns: load_vector(at + columns[g][0] * size)), groups)
    return device(lambda at, columns: (each((at, columns[0])), load(at + columns[1] * size)))


@cache
def share_writer(dtype: DType, width: int | None, groups: int, wide: bool) -> Function:
    """Return `write((address, step, is_real), (columns, exists, values))`."""
    store, index, size = guarded_storer(dtype), index_type(wide), dtype.itemsize

    @device
    def write_one(at: int, step: int, is_real: bool, column: int, exists: bool, value: Any) -> Any:
        store(at + index(column * step), exists & is_real, value)
        return (0,)

    if width is None:
        return over_leaves(write_one)
    store_vector = storer(dtype, width)

    @device
    def write_group(g: int, at: int, is_real: bool, columns: Any, exists: Any, values: Any) -> int:
        if exists[g][0] & is_real:
            store_vector(at + columns[g][0] * size, values[g])
        return 0

    each = unrolled(write_group, groups)

    @device
    def write(target: Any, nests: Any) -> None:
        (at, _, is_real), (columns, exists, values) = target, nests
        each((at, is_real, columns[0], exists[0], values[0]))
        store(at + columns[1] * size, exists[1] & is_real, values[1])

    return write


def fold_function(name: str, dtype: DType) -> Function:
    is_extreme = name in ("max", "min") and dtype == FLOAT32
    return float_extreme(name) if is_extreme else reducer(TARGET, name, dtype, False).fold


@cache
def row_combiner(name: str, dtype: DType, slots: int) -> Function:
    """Return `combine(value, in_row, slot)`, which gives each of a row's threads the same result.

    Each call in a kernel has a slot of its own in shared memory, so one barrier is enough.
    """
    steps = reducer(TARGET, name, dtype, False)
    fold, neutral = fold_function(name, dtype), steps.identity[0]
    shuffle, read_lane = shuffler(dtype), lane_reader(dtype)
    allocate = shared_allocator(dtype, slots * WARP)
    put, get = shared_storer(dtype), shared_loader(dtype, 1)

    @device
    def in_warp(value: Any, bit: Any, first_lane: int) -> Any:
        while bit:
            value, bit = fold(value, shuffle(value, bit)), np.int32(bit >> 1)
        return read_lane(value, first_lane)

    @device
    def combine(value: Any, in_row: Any, slot: int) -> Any:
        top_bit, first_lane, has_warps, is_first, warp, lane, has_source = in_row
        value = in_warp(fold(neutral, value), top_bit, first_lane)
        if has_warps:
            shared = allocate()
            if is_first:
                put(shared, slot + warp, value)
            cuda.syncthreads()
            value = get(shared, slot + lane)[0] if has_source else neutral
            value = in_warp(value, top_bit, first_lane)
        return value

    return combine


@device
def place_in_row(lanes: int) -> Any:
    """A thread's place among those of its row, as `combine` needs it."""
    thread = cuda.threadIdx.x
    warp, lane = np.int32(thread >> 5), np.int32(thread & 31)
    in_warp = WARP if lanes > WARP else lanes
    top_bit, first_lane = np.int32(in_warp >> 1), np.int32(lane & -in_warp)
    return top_bit, first_lane, lanes > WARP, lane == 0, warp, lane, lane * WARP < lanes
