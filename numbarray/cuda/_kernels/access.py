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
        quotient = multiply_high(index(number << 1), factor, shift)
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
def _dense_locator(itemsize: int) -> Function:
    return device(lambda number, axes, strides: number * itemsize)


def _operand_locator(dtype: DType, access: Access, rank: int, wide: bool) -> Function:
    return _dense_locator(dtype.itemsize) if access == "dense" else locator(rank, wide)


@cache
def _element_reader(dtype: DType, locate: Function, wide: bool, whole: bool) -> Function:
    """Readers of every width and number of groups share it, so it is compiled once."""
    index, load, load_one = index_type(wide), guarded_loader(dtype), loader(dtype)

    @device
    def read_one(k: int, address: int, strides: Any, axes: Any, start: int, stop: int) -> Any:
        number = index(start + k)
        at = address + locate(number, axes, strides)
        return load_one(at) if whole else load(at, number < stop)

    return read_one


@cache
def _element_writer(dtype: DType, locate: Function, wide: bool) -> Function:
    index, store = index_type(wide), guarded_storer(dtype)

    @device
    def write_one(
        k: int, address: int, strides: Any, axes: Any, start: int, stop: int, value: Any
    ) -> int:
        number = index(start + k)
        store(address + locate(number, axes, strides), number < stop, value)
        return 0

    return write_one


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
    load_vector, load_one = loader(dtype, width), loader(dtype)
    read_scalar, repeat = scalar_reader(dtype), unrolled(_same, width)
    read_one = _element_reader(dtype, locate, wide, whole)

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
def _group_writer(
    dtype: DType, locate: Function, width: int, as_vector: bool, wide: bool
) -> Function:
    index, store_vector = index_type(wide), storer(dtype, width)
    write_each = unrolled(_element_writer(dtype, locate, wide), width, deals_last=True)

    def singles(g: int, address: int, strides: Any, place: Any, group: Any) -> int:
        axes, first, step, stop = place
        write_each((address, strides, axes, index(first + g * step), stop, group))
        return 0

    def vector(g: int, address: int, strides: Any, place: Any, group: Any) -> int:
        axes, first, step, stop = place
        start = index(first + g * step)
        if index(start + width) <= stop:
            store_vector(address + locate(start, axes, strides), group)
        else:
            write_each((address, strides, axes, start, stop, group))
        return 0

    return device(vector if as_vector else singles)


def writer(
    dtype: DType, access: Access, width: int, groups: int, rank: int, wide: bool
) -> Function:
    """Return `write((address, strides, place, values))`, the reverse of `reader`."""
    locate = _operand_locator(dtype, access, rank, wide)
    as_vector = access in ("dense", "vector") and width > 1
    return unrolled(_group_writer(dtype, locate, width, as_vector, wide), groups, deals_last=True)
