"""The kernel in which a block stages a tile in shared memory, and folds its windows."""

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
    unrolled,
)
from .specs import THREADS
from .window_specs import MOST_ROWS, TILE_BYTES, WindowSpec

OUTPUTS, INPUTS, OUT_STRIDE, IN_STRIDE, BEFORE, _, TILE, _ = range(len(Axis._fields))
LOADS = 4  # That a thread has in flight.

divide = divider(False)


def _row_lister(spec: WindowSpec) -> Function:
    """Return a function that fills the tables of a tile's rows, and returns them.

    They say where each staged row comes from, where each row of results goes, and where its
    windows begin in the staged buffer. Then an element needs only its row and its column.
    """
    index, extended = index_type(spec.wide), TARGET.bind(borders.extended)
    new_sources, new_targets = (shared_allocator(np.dtype(index), MOST_ROWS) for _ in range(2))
    new_starts, nowhere = shared_allocator(INT32, MOST_ROWS), _nowhere(spec)

    @device
    def list_rows(z: int, y: int, planes: Any, rows: Any, staged: Any, tile: Any, mode: int) -> Any:
        sources, targets, starts = new_sources(), new_targets(), new_starts()
        row = np.int32(cuda.threadIdx.x)
        while row < staged[0][0]:
            i, j = divide(row, staged[1])
            a = extended(index(z + i - planes[BEFORE]), planes[INPUTS], mode)
            b = extended(index(y + j - rows[BEFORE]), rows[INPUTS], mode)
            offset = index(a * planes[IN_STRIDE] + b * rows[IN_STRIDE])
            sources[row] = offset if (a | b) >= 0 else nowhere
            i, j = divide(row, tile[1])
            a, b = index(z + i), index(y + j)
            offset = index(a * planes[OUT_STRIDE] + b * rows[OUT_STRIDE])
            is_wanted = (a < planes[OUTPUTS]) & (b < rows[OUTPUTS]) & (row < tile[0][0])
            targets[row] = offset if is_wanted else nowhere
            starts[row] = np.int32((i * staged[1][0] + j) * staged[2][0])
            row = np.int32(row + THREADS)
        return sources, targets, starts

    return list_rows


def _nowhere(spec: WindowSpec) -> Any:
    """In place of the offset of a row that the array lacks."""
    return index_type(spec.wide)(np.iinfo(index_type(spec.wide)).min)


def _stager(spec: WindowSpec) -> Function:
    function, index, nowhere = spec.function, index_type(spec.wide), _nowhere(spec)
    load, stage = guarded_loader(function.source), values.stager(TARGET, function, function.source)
    extended, stage_constant = (
        TARGET.bind(borders.extended_by_channel),
        values.constant_stager(TARGET, function),
    )

    @device
    def locate(
        k: int,
        first: int,
        last: int,
        sources: Any,
        left: int,
        columns: Any,
        width: Any,
        border: Any,
    ) -> Any:
        """An element's number and offset, and whether it is in the array. The last is repeated."""
        number = min(np.int32(first + k * THREADS), last)
        row, column = divide(number, width)
        x = extended(index(left + column), columns[INPUTS], border[0], border[1])
        offset = index(sources[row] + index(x * columns[IN_STRIDE]))
        return number, offset, (sources[row] != nowhere) & (x >= 0)

    locate_each = unrolled(locate, LOADS)
    load_each = unrolled(device(lambda k, base, at: load(base + at[k][1], at[k][2])), LOADS)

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
        count, constant = np.int32(shape[0][0] * shape[2][0]), stage_constant(bits)
        first, last = np.int32(cuda.threadIdx.x), np.int32(count - 1)
        while first < count:
            places = locate_each((first, last, sources, left, columns, shape[2], border))
            found = load_each((base, places))
            for k in range(LOADS):
                if np.int32(first + k * THREADS) < count:
                    buffer[places[k][0]] = stage(found[k]) if places[k][2] else constant
            first = np.int32(first + LOADS * THREADS)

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
    finish, store = values.finisher(TARGET, function), guarded_storer(function.result)

    @device
    def position(k: int, first: int, last: int, width: Any) -> Any:
        """A thread with no result left folds the last one again."""
        return divide(min(np.int32(first + k * THREADS), last), width)

    positions = unrolled(position, lanes)
    beginnings = unrolled(
        device(lambda k, starts, at: np.int32(starts[at[k][0]] + at[k][1])), lanes
    )

    @cuda.jit
    def windows(
        axes: Any,
        grid: Any,  # Divisors by the numbers of tiles, innermost first.
        shapes: Any,  # For the staged buffer and a tile: by all rows, a plane's rows, and columns.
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
        width, turn = index(columns[OUTPUTS] - x), np.int32(0)
        cuda.syncthreads()
        while turn < count:  # All threads take the same turns, so the taps' offsets are uniform.
            first = np.int32(turn + cuda.threadIdx.x)
            at = positions((first, np.int32(count - 1), tile[2]))
            folded = fold((buffer, beginnings((starts, at))), table, taps, sign)
            for k in range(lanes):
                target, n = targets[at[k][0]], at[k][1]
                is_wanted = (
                    (target != nowhere) & (n < width) & (np.int32(first + k * THREADS) < count)
                )
                store(
                    base + index(target + index(n * columns[OUT_STRIDE])),
                    is_wanted,
                    finish(folded[k], taps),
                )
            turn = np.int32(turn + lanes * THREADS)

    narrow = (3, 3), (2, 3, 3), (len(Taps._fields),), (2,)
    axes = words(spec.wide, 4, len(Axis._fields))
    return windows, (axes, *(words(False, *shape) for shape in narrow), types.int64)
