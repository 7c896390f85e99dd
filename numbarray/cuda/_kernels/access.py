"""How a thread reads and writes its elements of one operand, in a loop of any rank.

A thread's *place* is `(axes, first, step, stop)`. It holds groups of consecutive elements: group
g starts at element `first + g * step`, and elements from `stop` on do not exist. `axes` is from
`_geometry.divisors`, and strides are likewise innermost first.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import types

from ..._codegen.source import Source, tuple_of
from ..._codegen.target import Function
from ..._ir.dtypes import DType
from .primitives import (
    device,
    guarded_loader,
    guarded_storer,
    loader,
    multiply_high,
    scalar_reader,
    storer,
    unrolled,
)
from .specs import Access


def index_type(wide: bool) -> Any:
    return np.int64 if wide else np.int32


def words(wide: bool, *counts: int) -> Any:
    """The Numba type of nested tuples of indices."""
    kind = types.int64 if wide else types.int32
    for count in reversed(counts):
        kind = types.UniTuple(kind, count)
    return kind


@cache
def divider(wide: bool) -> Function:
    index = index_type(wide)

    @device
    def divide(number: int, axis: Any) -> tuple[int, int]:
        extent, factor, shift = axis
        quotient = index(multiply_high(index(number << 1), factor) >> shift)
        return quotient, index(number - quotient * extent)

    return divide


@cache
def locator(rank: int, wide: bool) -> Function:
    """Return `locate(number, axes, strides)`, the offset of an element in bytes."""
    index, divide = index_type(wide), divider(wide)
    if rank == 1:
        return device(lambda number, axes, strides: index(number * strides[0]))

    @device
    def locate(number: int, axes: Any, strides: Any) -> int:
        offset = index(0)
        for axis in range(rank - 1):
            number, position = divide(number, axes[axis])
            offset = index(offset + position * strides[axis])
        return index(offset + number * strides[rank - 1])

    return locate


def row_bases(source: Source, accesses: Sequence[Access], locate: Function, first: int = 0) -> str:
    """The `operands` from number `first` on, each moved on to `row` by `axes` and its `strides`."""
    bases = []
    for i, access in enumerate(accesses, first):
        bases.append(f"operands[{i}]")
        if access != "scalar":
            bases[-1] += f" + {source.call(locate, 'row, axes', f'strides[{i}]')}"
    return tuple_of(bases)


@cache
def _operand_locator(dtype: DType, access: Access, rank: int, wide: bool) -> Function:
    if access != "dense":
        return locator(rank, wide)
    itemsize = dtype.itemsize
    return device(lambda number, axes, strides: number * itemsize)


@device
def _same(k: int, value: Any) -> Any:
    return value


@cache
def reader(
    dtype: DType,
    access: Access,
    width: int,
    groups: int,
    rank: int,
    wide: bool,
    whole: bool = False,
) -> Function:
    """Return `read((operand, strides, place))`, which gives a tuple of groups of values.

    If `whole`, all of the thread's elements are known to exist.
    """
    index, locate = index_type(wide), _operand_locator(dtype, access, rank, wide)
    load, load_vector, load_one = guarded_loader(dtype), loader(dtype, width), loader(dtype)
    read_scalar, repeat = scalar_reader(dtype), unrolled(_same, width)

    @device
    def read_one(k: int, address: int, strides: Any, axes: Any, start: int, stop: int) -> Any:
        number = index(start + k)
        at = address + locate(number, axes, strides)
        return load_one(at) if whole else load(at, number < stop)

    @device
    def position(k: int, address: int, strides: Any, axes: Any, start: int, stop: int) -> Any:
        return address + locate(index(start + k), axes, strides)

    read_each = unrolled(position if access in ("position", "table") else read_one, width)

    def scalars(g: int, words: Any, strides: Any, place: Any) -> Any:
        return repeat((read_scalar(words),))

    def repeated(g: int, address: int, strides: Any, place: Any) -> Any:
        axes, first, step, stop = place
        return repeat(
            (read_one(np.int32(0), address, strides, axes, index(first + g * step), stop),)
        )

    def singles(g: int, address: int, strides: Any, place: Any) -> Any:
        axes, first, step, stop = place
        return read_each((address, strides, axes, index(first + g * step), stop))

    def evenly_spaced(g: int, address: int, strides: Any, place: Any) -> Any:
        """One instruction for each address, where `locate` would take four."""
        axes, first, step, _ = place
        start = address + locate(first, axes, strides)
        return (load_one(start + g * np.int64(locate(step, axes, strides))),)

    def vector(g: int, address: int, strides: Any, place: Any) -> Any:
        axes, first, step, stop = place
        start = index(first + g * step)
        if whole or index(start + width) <= stop:
            return load_vector(address + locate(start, axes, strides))
        return read_each((address, strides, axes, start, stop))

    chosen = {"scalar": scalars, "repeated": repeated}.get(access, singles)
    if whole and width == 1 and (access == "dense" or (access == "single" and rank == 1)):
        chosen = evenly_spaced
    return unrolled(
        device(vector if access in ("dense", "vector") and width > 1 else chosen), groups
    )


@cache
def writer(
    dtype: DType, access: Access, width: int, groups: int, rank: int, wide: bool
) -> Function:
    """Return `write((address, strides, place, values))`, the reverse of `reader`."""
    index, locate = index_type(wide), _operand_locator(dtype, access, rank, wide)
    store, store_vector = guarded_storer(dtype), storer(dtype, width)
    as_vector = access in ("dense", "vector") and width > 1

    @device
    def write(g: int, address: int, strides: Any, place: Any, values: Any) -> int:
        axes, first, step, stop = place
        start = index(first + g * step)
        if as_vector and index(start + width) <= stop:
            store_vector(address + locate(start, axes, strides), values[g])
        else:
            for k in range(width):
                number = index(start + k)
                store(address + locate(number, axes, strides), number < stop, values[g][k])
        return 0

    return unrolled(write, groups)
