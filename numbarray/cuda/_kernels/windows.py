"""The kernel in which a block stages a tile in shared memory, and folds its windows.

A thread takes one column of several rows at a time, so that they share its index arithmetic.
"""

from typing import Any

import numpy as np
from numba import types

from ..._codegen.target import Function
from ..._codegen.windows import borders, folds, values
from ..._ir.dtypes import INT32
from ..._ir.windows import Axis, Taps
from .access import divider, index_type, words
from .primitives import (
    TARGET,
    cuda,
    device,
    guarded_loader,
    guarded_storer,
    pointers,
    shared_allocator,
    shared_loader,
    unrolled,
)
from .specs import THREADS
from .window_specs import MOST_ROWS, TILE_BYTES, WindowSpec

OUTPUTS, INPUTS, OUT_STRIDE, IN_STRIDE, BEFORE, _, TILE, _ = range(len(Axis._fields))

divide = divider(False)


def _row_lister(spec: WindowSpec) -> Function:
    """Return a function that fills the tables of a tile's rows, and returns them.

    They say where each staged row comes from, where each row of results goes, and where its
    windows begin in the staged buffer. Then an element needs only its row and its column.
    """
    index, extended = index_type(spec.wide), TARGET.bind(borders.extended)
    new_sources, new_targets = (shared_allocator(np.dtype(index), MOST_ROWS) for _ in range(2))
    new_starts, nowhere, depth = shared_allocator(INT32, MOST_ROWS), _nowhere(spec), spec.depth

    @device
    def list_rows(z: int, y: int, planes: Any, rows: Any, staged: Any, tile: Any, mode: int) -> Any:
        sources, targets, starts = new_sources(), new_targets(), new_starts()
        row = np.int32(cuda.threadIdx.x)
        while row < staged[0][0] * depth:
            i, j = divide(row, staged[1])
            a = extended(index(z + i - planes[BEFORE]), planes[INPUTS], mode)
            b = extended(index(y + j - rows[BEFORE]), rows[INPUTS], mode)
            offset = index(a * planes[IN_STRIDE] + b * rows[IN_STRIDE])
            sources[row] = offset if (a | b) >= 0 else nowhere
            i, j = divide(row, tile[1])
            a, b = index(z + i), index(y + j)
            offset = index(a * planes[OUT_STRIDE] + b * rows[OUT_STRIDE])
            is_wanted = (a < planes[OUTPUTS]) & (b < rows[OUTPUTS]) & (i < planes[TILE])
            targets[row] = offset if is_wanted else nowhere
            starts[row] = np.int32((i * staged[1][0] + j) * staged[2][0] if is_wanted else 0)
            row = np.int32(row + THREADS)
        return sources, targets, starts

    return list_rows


def _nowhere(spec: WindowSpec) -> Any:
    """In place of the offset of a row that the array lacks."""
    return index_type(spec.wide)(np.iinfo(index_type(spec.wide)).min)


def _stager(spec: WindowSpec) -> Function:
    function, index, nowhere, depth = (
        spec.function,
        index_type(spec.wide),
        _nowhere(spec),
        spec.depth,
    )
    load, stage = guarded_loader(function.source), values.stager(TARGET, function, function.source)
    extended, stage_constant = (
        TARGET.bind(borders.extended_by_channel),
        values.constant_stager(TARGET, function),
    )
    read_rows = shared_loader(np.dtype(index), depth)

    @device
    def load_one(k: int, base: Any, rows: Any, x: int, offset: int) -> Any:
        return load(base + index(rows[k] + offset), (rows[k] != nowhere) & (x >= 0))

    load_each = unrolled(load_one, depth)

    @device
    def stage_tile(
        buffer: Any,
        base: Any,
        sources: Any,
        left: int,
        columns: Any,
        shape: Any,
        border: Any,
        bits: int,
    ) -> None:
        number, width, constant = np.int32(cuda.threadIdx.x), shape[2][0], stage_constant(bits)
        while number < np.int32(shape[0][0] * width):
            group, column = divide(number, shape[2])
            x = extended(index(left + column), columns[INPUTS], border[0], border[1])
            rows = read_rows(sources, np.int32(group * depth))
            found = load_each((base, rows, x, index(x * columns[IN_STRIDE])))
            for k in range(depth):
                value = stage(found[k]) if (rows[k] != nowhere) & (x >= 0) else constant
                buffer[np.int32((group * depth + k) * width + column)] = value
            number = np.int32(number + THREADS)

    return stage_tile


def _packs(spec: WindowSpec) -> folds.Packs:
    """A place is the staged buffer, and where each of the thread's windows begins in it."""

    def operation(name: str) -> Function:
        scalar = folds.scalar_operation(TARGET, spec.function, name)
        each = unrolled(device(lambda k, a, b: scalar(a[k], b[k])), spec.lanes)
        return device(lambda a, b: each((a, b)))

    read = unrolled(device(lambda k, staged, at, by: staged[np.int64(at[k]) + by]), spec.lanes)
    spread = unrolled(device(lambda k, value: value), spec.lanes)
    return folds.Packs(
        device(lambda place, offset: read((place[0], place[1], np.int64(offset)))),
        folds.regular_planes(TARGET),
        device(lambda value: spread((value,))),
        operation,
        np.int32,
    )


def build(spec: WindowSpec) -> tuple[Any, tuple[Any, ...]]:
    function, index, lanes = spec.function, index_type(spec.wide), spec.lanes
    allocate = shared_allocator(function.staged, TILE_BYTES // function.staged.itemsize)
    list_rows, stage_tile, nowhere = _row_lister(spec), _stager(spec), _nowhere(spec)
    fold, symmetry = folds.folder(TARGET, function, _packs(spec)), folds.symmetry(TARGET, function)
    finish, store = (
        values.finisher(TARGET, function, "divide_by_shared"),
        guarded_storer(function.result),
    )

    read_targets, read_starts = shared_loader(np.dtype(index), lanes), shared_loader(INT32, lanes)
    moved = unrolled(device(lambda k, starts, column: np.int32(starts[k] + column)), lanes)

    @cuda.jit
    def windows(
        axes: Any,
        grid: Any,  # Divisors by the numbers of tiles, innermost first.
        shapes: Any,  # For the staged buffer and a tile: by groups of rows, by rows, by columns.
        taps: Any,
        border: Any,
        constant: int,
        operands: Any,
    ) -> None:
        (out, source, table), (batch, planes, rows, columns) = pointers(operands), axes
        (staged, tile), buffer = shapes, allocate()
        rest, column = divide(np.int32(cuda.blockIdx.x), grid[0])
        rest, row = divide(rest, grid[1])
        item, plane = divide(rest, grid[2])
        z, y, x = (
            index(plane * planes[TILE]),
            index(row * rows[TILE]),
            index(column * columns[TILE]),
        )
        sources, targets, starts = list_rows(z, y, planes, rows, staged, tile, border[0])
        cuda.syncthreads()
        base, left = source + index(item * batch[IN_STRIDE]), index(x - columns[BEFORE])
        stage_tile(buffer, base, sources, left, columns, staged, border, constant)
        sign, count = symmetry(table, taps), np.int32(tile[0][0] * tile[2][0])
        base = out + index(item * batch[OUT_STRIDE] + x * columns[OUT_STRIDE])
        width, number = index(columns[OUTPUTS] - x), np.int32(cuda.threadIdx.x)
        cuda.syncthreads()
        while number < count:
            group, column = divide(number, tile[2])
            first, offset = np.int32(group * lanes), index(column * columns[OUT_STRIDE])
            if column < width:
                folded = fold(
                    (buffer, moved((read_starts(starts, first), column))), table, taps, sign
                )
                own = read_targets(targets, first)
                for k in range(lanes):
                    store(base + index(own[k] + offset), own[k] != nowhere, finish(folded[k], taps))
            number = np.int32(number + THREADS)

    narrow = (3, 3), (2, 3, 3), (len(Taps._fields),), (2,)
    axes = words(spec.wide, 4, len(Axis._fields))
    return windows, (axes, *(words(False, *shape) for shape in narrow), types.int64)
