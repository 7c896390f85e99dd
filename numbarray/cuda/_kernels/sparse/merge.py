"""The product of two sparse matrices, by merging rows, as in Gremse and others' RMerge.

Each lane of a group has one entry of a row of the left factor, and walks the row of the right
factor that this entry selects. At each step the least of their columns is written, so the result is
in order and needs no scratch. A row that has too many entries or terms is left out.
"""

from typing import Any

import numpy as np
from numba import types

from ...._codegen.source import binary_function
from ...._codegen.target import Function
from ...._ir import dtypes
from ...._ir.dtypes import DType
from ..primitives import TARGET, ballot, cuda, device, guarded_loader, pointers, shuffler, storer
from ..sparse_specs import RowMergeSpec
from ..specs import THREADS, WARP

MOST_TERMS = 1024  # A row's steps run in turn, so a longer one would keep the whole card waiting.


def _across_group(name: str, dtype: DType, lanes: int) -> Function:
    combine, shuffle = binary_function(TARGET, name, dtype), shuffler(dtype)
    steps = lanes.bit_length() - 1

    @device
    def combined(value: Any) -> Any:
        for step in range(steps):
            value = combine(value, shuffle(value, 1 << step))
        return value

    return combined


def _walkers(spec: RowMergeSpec) -> tuple[Function, Function, Any]:
    """Return `begin`, `column_at`, and the column of a lane that has reached its row's end."""
    load, size, lanes = guarded_loader(spec.index_dtype), spec.index_dtype.itemsize, spec.lanes
    total, index = _across_group("add", dtypes.INT64, lanes), spec.index_dtype.type
    beyond = index(np.iinfo(spec.index_dtype).max)

    @device
    def span(indptr: int, row: int, exists: bool) -> Any:
        at = indptr + np.int64(row) * size
        return np.int64(load(at, exists)), np.int64(load(at + size, exists))

    @device
    def begin(rows: int, indptr: int, indices: int, right_indptr: int) -> Any:
        """The row, the lane's entry, its range of the right factor, and whether it is left out."""
        thread = np.int64(cuda.blockIdx.x) * THREADS + cuda.threadIdx.x
        row = thread // lanes
        first, end = span(indptr, row, row < rows)
        entry = first + (thread & (lanes - 1))
        start, stop = span(right_indptr, load(indices + entry * size, entry < end), entry < end)
        is_left_out = total(stop - start) > MOST_TERMS or end - first > lanes
        return row, entry, start, start if is_left_out else stop, is_left_out

    @device
    def column_at(right_indices: int, place: int, stop: int) -> Any:
        column = load(right_indices + place * size, place < stop)
        return column if place < stop else beyond

    return begin, column_at, beyond


def _build_lengths(spec: RowMergeSpec) -> Any:
    (begin, column_at, beyond), lanes = _walkers(spec), spec.lanes
    least_of, store = _across_group("minimum", spec.index_dtype, lanes), storer(dtypes.INT64)

    @cuda.jit
    def row_lengths(rows: int, left_out: int, operands: Any) -> None:
        out, indptr, indices, right_indptr, right_indices = pointers(operands)
        row, _, place, stop, is_left_out = begin(rows, indptr, indices, right_indptr)
        column, length = column_at(right_indices, place, stop), np.int32(0)
        while ballot(column != beyond):
            least = least_of(column)
            length = np.int32(length + (least != beyond))
            if column == least:
                place += 1
                column = column_at(right_indices, place, stop)
        if row < rows and not cuda.threadIdx.x & (lanes - 1):
            store(out + 8 * row, left_out if is_left_out else np.int64(length))

    return row_lengths, (types.int64, types.int64)


def _build_entries(spec: RowMergeSpec, dtype: DType) -> Any:
    (begin, column_at, beyond), lanes = _walkers(spec), spec.lanes
    least_of = _across_group("minimum", spec.index_dtype, lanes)
    total, multiply = _across_group("add", dtype, lanes), binary_function(TARGET, "multiply", dtype)
    load, load_word = guarded_loader(dtype), guarded_loader(dtypes.INT64)
    store, store_index = storer(dtype), storer(spec.index_dtype)
    size, index_size, zero = dtype.itemsize, spec.index_dtype.itemsize, dtype.type(0)

    @cuda.jit
    def row_merge(rows: int, operands: Any) -> None:
        arrays = pointers(operands)
        out_indices, out_values, indptr, indices, right_indptr, right_indices = arrays[:6]
        out_indptr, values, right_values = arrays[6:]
        row, entry, place, stop, _ = begin(rows, indptr, indices, right_indptr)
        target = load_word(out_indptr + 8 * row, row < rows)
        value, lane = load(values + entry * size, place < stop), cuda.threadIdx.x & (WARP - 1)
        group = np.uint32(((1 << lanes) - 1) << (np.int64(lane) & -lanes))
        earlier_lanes = np.uint32(group & ((1 << np.int64(lane)) - 1))
        column = column_at(right_indices, place, stop)
        other = load(right_values + place * size, place < stop)
        while ballot(column != beyond):
            is_next = least_of(column) == column and column != beyond
            term = multiply(value, other) if is_next else zero
            is_first = not ballot(is_next) & earlier_lanes
            if ballot(is_next and not is_first):
                term = total(term)
            if is_next:
                if is_first:
                    store_index(out_indices + target * index_size, column)
                    store(out_values + target * size, term)
                place += 1
                column = column_at(right_indices, place, stop)
                other = load(right_values + place * size, place < stop)
            target += 1

    return row_merge, (types.int64,)


def build(spec: RowMergeSpec) -> tuple[Any, tuple[Any, ...]]:
    return _build_lengths(spec) if spec.dtype is None else _build_entries(spec, spec.dtype)
