"""The product of two sparse matrices, by Gustavson's method: a row is summed in a dense vector.

A bitmap of three levels says which of its columns are in use. Walking that gives them in order,
which spares a sort of each row.

Both kernels take the words: the rows, the rows of a task, the columns, and a worker's bytes of
scratch. The second also takes the bytes of each level of the bitmap.
"""

from typing import Any

from numba import int64, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from ...._codegen.source import binary_function
from ...._codegen.target import Function
from ...._ir import dtypes
from ...._ir.dtypes import DType
from ..memory import loader, prefetch, storer, tuple_loader, words_at
from ..sparse_specs import RowLengthSpec, RowProductSpec
from ..target import TARGET, inlined, kernel

AHEAD = 6  # The entries of the left factor by which the right one's rows are fetched early.


def _readers(index_dtype: DType) -> tuple[Function, Function]:
    """Return `index(array, k)` and `coming_row(indices, indptr, k, end)`, where that row starts."""
    load, size = loader(index_dtype), index_dtype.itemsize
    index = inlined(lambda array, k: int64(load(array, k * size)))

    @inlined
    def coming_row(left_indices: int, right_indptr: int, k: int, end: int) -> int:
        prefetch(right_indptr + index(left_indices, min(k + 2 * AHEAD, end - 1)) * size, 0, 1)
        return index(right_indptr, index(left_indices, min(k + AHEAD, end - 1)))

    return index, coming_row


def build_lengths(spec: RowLengthSpec) -> Function:
    (index, coming_row), size = _readers(spec.index_dtype), spec.index_dtype.itemsize
    load_mark, store_mark = loader(spec.index_dtype, "marks"), storer(spec.index_dtype, "marks")
    read_arguments, read_table = tuple_loader(8), tuple_loader(4)

    @kernel
    def row_lengths(arguments: int, first_task: int, end_task: int) -> int:
        table, out, indptr, indices, right_indptr, right_indices, scratch, worker = read_arguments(
            arguments, 0
        )
        rows, per_task, columns, worker_bytes = read_table(table, 0)
        last_rows, end = scratch + worker * worker_bytes, index(indptr, rows)
        for column in range(columns):
            store_mark(last_rows, column * size, -1)
        for row in range(first_task * per_task, min(end_task * per_task, rows)):
            length = 0
            for k in range(index(indptr, row), index(indptr, row + 1)):
                prefetch(right_indices + coming_row(indices, right_indptr, k, end) * size, 0, 1)
                inner = index(indices, k)
                for j in range(index(right_indptr, inner), index(right_indptr, inner + 1)):
                    at = index(right_indices, j) * size
                    length += load_mark(last_rows, at) != row
                    store_mark(last_rows, at, row)
            words_at(out)[row] = length
        return 0

    return row_lengths


@inlined
def _pop_lowest(word: int, bits: Any) -> tuple[int, Any]:
    """The number of this word's lowest bit in its level, and the other bits."""
    return word << 6 | int64(trailing_zeros(bits)), bits & (bits - uint64(1))


def _emitter(spec: RowProductSpec) -> Function:
    """Return `emit(work, out, place, low, high)`, which moves a row out and leaves zeros."""
    load_sum, store_sum = loader(spec.dtype, "sums"), storer(spec.dtype, "sums")
    load_bits, store_bits = loader(dtypes.UINT64, "bits"), storer(dtypes.UINT64, "bits")
    store_index, store_value = storer(spec.index_dtype), storer(spec.dtype)
    size, index_size, zero = spec.dtype.itemsize, spec.index_dtype.itemsize, spec.dtype.type(0)

    @inlined
    def take(level: int, word: int) -> int:
        bits = load_bits(level, 8 * word)
        store_bits(level, 8 * word, 0)
        return bits

    @inlined
    def emit(work: Any, out: Any, place: int, low: int, high: int) -> None:
        fine, middle, coarse, sums = work
        for top in range(low >> 18, (high >> 18) + 1):
            groups = take(coarse, top)
            while groups:
                group, groups = _pop_lowest(top, groups)
                words = take(middle, group)
                while words:
                    word, words = _pop_lowest(group, words)
                    bits = take(fine, word)
                    while bits:
                        column, bits = _pop_lowest(word, bits)
                        store_index(out[0], place * index_size, column)
                        store_value(out[1], place * size, load_sum(sums, column * size))
                        store_sum(sums, column * size, zero)
                        place += 1

    return emit


def build(spec: RowProductSpec) -> Function:
    (index, coming_row), emit, dtype = _readers(spec.index_dtype), _emitter(spec), spec.dtype
    load, load_sum, store_sum = loader(dtype), loader(dtype, "sums"), storer(dtype, "sums")
    load_bits, store_bits = loader(dtypes.UINT64, "bits"), storer(dtypes.UINT64, "bits")
    add, multiply = (binary_function(TARGET, name, dtype) for name in ("add", "multiply"))
    size, index_size, zero = dtype.itemsize, spec.index_dtype.itemsize, dtype.type(0)
    read_three, read_four = tuple_loader(3), tuple_loader(4)

    @inlined
    def mark(level: int, bit: int) -> bool:
        """Return whether the bit's word was empty."""
        at = 8 * (bit >> 6)
        before = load_bits(level, at)
        store_bits(level, at, before | uint64(1) << uint64(bit & 63))
        return not before

    @inlined
    def cleared_work(table: int, fine: int) -> Any:
        fine_bytes, middle_bytes, coarse_bytes = read_three(table, 4)
        sums = fine + fine_bytes + middle_bytes + coarse_bytes
        for at in range(0, sums - fine, 8):
            store_bits(fine, at, 0)
        for column in range(words_at(table)[2]):
            store_sum(sums, column * size, zero)
        return fine, fine + fine_bytes, fine + fine_bytes + middle_bytes, sums

    @kernel
    def row_product(arguments: int, first_task: int, end_task: int) -> int:
        table, out_indices, out_values = read_three(arguments, 0)
        indptr, indices, right_indptr, right_indices = read_four(arguments, 3)
        out_indptr, values, right_values, scratch = read_four(arguments, 7)
        rows, per_task, columns, worker_bytes = read_four(table, 0)
        work = cleared_work(table, scratch + words_at(arguments)[11] * worker_bytes)
        end = index(indptr, rows)
        for row in range(first_task * per_task, min(end_task * per_task, rows)):
            low, high = columns, -1
            for k in range(index(indptr, row), index(indptr, row + 1)):
                coming = coming_row(indices, right_indptr, k, end)
                prefetch(right_indices + coming * index_size, 0, 1)
                prefetch(right_values + coming * size, 0, 65)
                inner, value = index(indices, k), load(values, k * size)
                for j in range(index(right_indptr, inner), index(right_indptr, inner + 1)):
                    column = index(right_indices, j)
                    term = multiply(value, load(right_values, j * size))
                    store_sum(work[3], column * size, add(load_sum(work[3], column * size), term))
                    if mark(work[0], column):
                        mark(work[1], column >> 6)
                        mark(work[2], column >> 12)
                        low, high = min(low, column), max(high, column)
            emit(work, (out_indices, out_values), words_at(out_indptr)[row], low, high)
        return 0

    return row_product
