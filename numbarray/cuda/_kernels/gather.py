"""The gather and scatter kernels. A *slot* is a position along the axis that is indexed."""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.dtypes import DType
from .access import index_type, locator, words
from .atomics import swapper, updater
from .primitives import cuda, device, loader, pointers, storer, unrolled
from .specs import THREADS, DuplicateSpec, IndexSpec

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Multiplying by it mixes a key into its high bits.


@cache
def _slot_reader(index_dtype: DType) -> Function:
    """Return `offset(address, (extent, step))`, which is in range whatever the index there."""
    load = loader(index_dtype)

    @device
    def offset(address: int, slots: Any) -> Any:
        index, (extent, step) = np.int64(load(address)), slots
        slot = np.uint64(index + extent if index < 0 else index)
        return np.int64(min(slot, np.uint64(extent - 1))) * step

    return offset


def build(spec: IndexSpec) -> tuple[Any, tuple[Any, ...]]:
    scatters, is_masked, groups = spec.scatters, spec.is_masked, spec.groups
    index, locate = index_type(spec.wide), locator(spec.rank, spec.wide)
    slot_offset, load = _slot_reader(spec.index_dtype), loader(spec.dtype, spec.width)
    write = (
        updater(spec.dtype, spec.operation) if spec.operation else storer(spec.dtype, spec.width)
    )
    load_flag = loader(dtypes.BOOL)

    @device
    def place(g: int, first: int, size: int, slots: Any, axes: Any, strides: Any, at: Any) -> Any:
        # Past the end, the last element is read again: a branch would keep loads from overlapping.
        number = min(index(first + g * THREADS), index(size - 1))
        target = at[0] + locate(number, axes, strides[0])
        source = at[1] + locate(number, axes, strides[1])
        offset = slot_offset(at[2] + locate(number, axes, strides[2]), slots)
        wanted = index(first + g * THREADS) < size
        if is_masked:
            wanted &= load_flag(at[3] + locate(number, axes, strides[3]))
        return (target + offset, source, wanted) if scatters else (target, source + offset, wanted)

    @device
    def finish(g: int, places: Any, values: Any) -> int:
        if places[g][2]:
            write(places[g][0], values[g])
        return 0

    place_all, finish_all = unrolled(place, groups), unrolled(finish, groups)
    load_all = unrolled(device(lambda g, places: load(places[g][1])), groups)

    @cuda.jit
    def move_indexed(size: int, slots: Any, axes: Any, strides: Any, operands: Any) -> None:
        first = index(index(cuda.blockIdx.x) * np.int32(groups * THREADS) + cuda.threadIdx.x)
        places = place_all((first, size, slots, axes, strides, pointers(operands)))
        finish_all((places, load_all((places,))))

    return move_indexed, (
        *(words(spec.wide), words(True, 2), words(spec.wide, spec.rank, 3)),
        words(spec.wide, 4, spec.rank),
    )


def build_duplicates(spec: DuplicateSpec) -> tuple[Any, tuple[Any, ...]]:
    """Among elements with duplicate indices, flag the one that comes last.

    A hash table, with room for twice the elements, holds for each slot the highest number of an
    element that names it, and -1 where it is empty. An entry's key is worked out from that number.
    """
    number_dtype = dtypes.INT64 if spec.wide else dtypes.INT32
    index, locate = index_type(spec.wide), locator(spec.rank, spec.wide)
    slot_offset = _slot_reader(spec.index_dtype)
    looks_up = spec.looks_up
    itemsize = number_dtype.itemsize
    swap, raise_to = swapper(number_dtype), updater(number_dtype, "maximum")
    load, store_flag = loader(number_dtype), storer(dtypes.BOOL)

    @device
    def key_of(number: int, slots: Any, axes: Any, strides: Any, indices: int) -> int:
        offset = slot_offset(indices + locate(number, axes, strides[1]), slots)
        return offset + locate(number, axes, strides[0])

    @cuda.jit
    def find_last_duplicates(
        size: int, table_bits: int, slots: Any, axes: Any, strides: Any, operands: Any
    ) -> None:
        number = index(index(cuda.blockIdx.x) * np.int32(THREADS) + cuda.threadIdx.x)
        if number >= size:
            return
        flags, table, indices = pointers(operands)
        key = key_of(number, slots, axes, strides, indices)
        entry = np.int64((np.uint64(key) * GOLDEN_RATIO) >> np.uint64(64 - table_bits))
        while True:
            at = table + entry * itemsize
            other = load(at) if looks_up else swap(at, (index(-1), number))
            if other < 0 or other == number or key_of(other, slots, axes, strides, indices) == key:
                break
            entry = (entry + 1) & ((1 << table_bits) - 1)
        if looks_up:
            store_flag(flags + number, other == number)
        elif 0 <= other < number:
            raise_to(at, number)

    return find_last_duplicates, (
        *(words(spec.wide), types.int64, words(True, 2), words(spec.wide, spec.rank, 3)),
        words(spec.wide, 2, spec.rank),
    )
