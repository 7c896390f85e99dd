"""Item functions of compressed sparse rows. `_ir/sparse.py` explains their tiles and carries."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.items import ItemFunction
from ..reducers import reducer
from ..source import Source, binary_function
from ..target import Function, Target
from .kit import Kit

PLAIN_TERMS = 64  # That are added without compensation, a few at a time.


class Hints(NamedTuple):
    """Functions of `(given, k)` that may prefetch: before each few terms, and before each one."""

    before_few: Function
    before_each: Function


def index_loader(kit: Kit, dtype: DType) -> Function:
    """Return `load(array, number)`, which gives an index as int64."""
    load, size = kit.loader(dtype), dtype.itemsize
    return kit.target.jit(lambda array, number: np.int64(load(array, number * size)))


def term_function(target: Target, stored: DType, dtype: DType) -> Function:
    """Return `term(value, factor)`, for a value of the matrix and a factor of `dtype`."""
    source = Source(target, "value, factor")
    factors = source.convert("value", stored, dtype), "factor"
    return source.finish(source.operate("multiply", factors, [dtype, dtype], dtype))


def _plain_summer(target: Target, dtype: DType, term: Function, hints: Hints | None) -> Function:
    add, zero = binary_function(target, "add", dtype), dtype.type(0)
    two = target.jit(lambda given, k: add(term(given, k), term(given, k + 1)))
    four = target.jit(lambda given, k: add(two(given, k), two(given, k + 2)))

    def with_loads_together(given: Any, k: int, stop: int) -> Any:
        found = zero
        while k + 4 <= stop:
            found, k = add(found, four(given, k)), k + 4
        if k + 2 <= stop:
            found, k = add(found, two(given, k)), k + 2
        return add(found, term(given, k)) if k < stop else found

    if hints is None:
        return target.jit(with_loads_together)
    before_few = hints.before_few

    @target.jit
    def with_few_branches(given: Any, k: int, stop: int) -> Any:
        """Prefetches hide the loads, so the cost is the branch at a row's end."""
        found = zero
        before_few(given, k)
        while k + 8 <= stop:
            found, k = add(found, add(four(given, k), four(given, k + 4))), k + 8
            before_few(given, k)
        while k < stop:
            found, k = add(found, term(given, k)), k + 1
        return found

    return with_few_branches


def _summer(target: Target, dtype: DType, term: Function, hints: Hints | None = None) -> Function:
    """Return `total(given, start, stop)`, the sum of `term(given, k)` over that range."""
    steps, plain = reducer(target, "sum", dtype, False), _plain_summer(target, dtype, term, hints)
    accumulate, identity = steps.accumulate, steps.identity

    @target.jit
    def total(given: Any, start: int, stop: int) -> Any:
        if stop - start <= PLAIN_TERMS:
            return plain(given, start, stop)
        state = identity
        while start < stop:
            state = accumulate(state, plain(given, start, min(start + PLAIN_TERMS, stop)), 0)
            start += PLAIN_TERMS
        return state[0]

    return total


def build_tile_start(kit: Kit, function: ItemFunction) -> Function:
    """Operands: a line of the table, indptr, and a place on the path.

    Words: the rows, the entries, and the most entries of a row that is not split.
    """
    load, store = index_loader(kit, function.dtype), kit.storer(dtypes.INT64)

    def tile_start(operands: Any, words: Any, work: Any, lane: int) -> None:
        indptr, rows = operands[1], words[0]
        place, row, last = min(operands[2], rows + words[1]), 0, rows
        while row < last:
            middle = (row + last + 1) >> 1
            if load(indptr, middle) + middle <= place:
                row = middle
            else:
                last = middle - 1
        start = load(indptr, row)
        is_split = row < rows and load(indptr, row + 1) - start > words[2]
        store(operands[0], 0, row)
        store(operands[0], 8, place - row if is_split else start)

    return kit.target.jit(tile_start)


def build_tile_product(kit: Kit, function: ItemFunction, hints: Hints | None = None) -> Function:
    """One tile times one column. The word is the bytes between rows of the dense arrays.

    The option is the dtypes of the values and the indices.
    """
    target, dtype, (stored, index_dtype) = kit.target, function.dtype, function.option
    load_index, load_word = index_loader(kit, index_dtype), index_loader(kit, dtypes.INT64)
    load_value, load, store = kit.loader(stored), kit.loader(dtype), kit.storer(dtype)
    multiply, stored_size = term_function(target, stored, dtype), stored.itemsize
    before_each = hints.before_each if hints else target.jit(lambda given, k: None)

    @target.jit
    def term(given: Any, k: int) -> Any:
        indices, values, factor, pitch = given
        before_each(given, k)
        other = load(factor, load_index(indices, k) * pitch)
        return multiply(load_value(values, k * stored_size), other)

    total = _summer(target, dtype, term, hints)

    def tile_product(operands: Any, words: Any, work: Any, lane: int) -> None:
        out, carry, tile, indptr, indices, values, factor = operands[:7]
        pitch = words[0]
        given, start, end = (indices, values, factor, pitch), load_word(tile, 1), load_word(tile, 3)
        for row in range(load_word(tile, 0), load_word(tile, 2)):
            stop = load_index(indptr, row + 1)
            store(out, row * pitch, total(given, start, stop))
            start = stop
        if start < end:
            store(carry, 0, total(given, start, end))

    return target.jit(tile_product)


def build_add_carries(kit: Kit, function: ItemFunction) -> Function:
    """Complete a tile's first row, if that ends here and began in an earlier tile.

    Operands: a column of the result and of the carries, the tile, indptr, and the tile's number.
    Words: the bytes between rows, and a tile's length. The option is the dtype of indptr.
    """
    target, dtype, lanes = kit.target, function.dtype, kit.lanes
    load_index, load_word = index_loader(kit, function.option), index_loader(kit, dtypes.INT64)
    load, store = kit.loader(dtype), kit.storer(dtype)
    add = binary_function(target, "add", dtype)
    carry = target.jit(lambda given, k: load(given[0], k * given[1]))
    total = _summer(target, dtype, carry)
    combined = kit.across_lanes(lambda a, b: add(a, b), dtype)

    def add_carries(operands: Any, words: Any, work: Any, lane: int) -> None:
        out, carries, tile, indptr, number = operands[:5]
        row, pitch = load_word(tile, 0), words[0]
        start = load_index(indptr, row)
        if start < load_word(tile, 1) and row < load_word(tile, 2):
            first = (start + row) // words[1] + lane
            count = (number - first + lanes - 1) // lanes
            earlier = combined(total((carries + first * pitch, lanes * pitch), 0, count))
            if lane == 0:
                store(out, row * pitch, add(earlier, load(out, row * pitch)))

    return target.jit(add_carries)


def build_locate(kit: Kit, function: ItemFunction) -> Function:
    """Operands: the position, whether an entry is there, indptr, indices, a row and a column."""
    load, index = index_loader(kit, function.dtype), function.dtype.type
    store, store_flag = kit.storer(function.dtype), kit.storer(dtypes.BOOL)

    def locate(operands: Any, words: Any, work: Any, lane: int) -> None:
        indptr, indices = operands[2], operands[3]
        row, column = load(operands[4], 0), load(operands[5], 0)
        low, stop = load(indptr, row), load(indptr, row + 1)
        high = stop
        while low < high:
            middle = (low + high) >> 1
            if load(indices, middle) < column:
                low = middle + 1
            else:
                high = middle
        store(operands[0], 0, index(low))
        store_flag(operands[1], 0, low < stop and load(indices, low) == column)

    return kit.target.jit(locate)


BUILDERS: dict[str, Callable[[Kit, ItemFunction], Function]] = {
    "tile_start": build_tile_start,
    "tile_product": build_tile_product,
    "add_carries": build_add_carries,
    "locate": build_locate,
}
