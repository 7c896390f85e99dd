"""The kernel in which a block stages a tile in shared memory, and folds its windows."""

from typing import Any

import numpy as np
from numba import types

from ..._codegen.target import Function
from ..._codegen.windows import borders, folds, values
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
from .window_specs import WindowSpec

OUTPUTS, INPUTS, OUT_STRIDE, IN_STRIDE, BEFORE, _, TILE, _ = range(len(Axis._fields))
LOADS = 4  # That a thread has in flight.

divide = divider(False)


@device
def _split(number: int, rows: Any, columns: Any) -> tuple[int, int, int]:
    rest, x = divide(number, columns)
    z, y = divide(rest, rows)
    return z, y, x


def _stager(spec: WindowSpec) -> Function:
    function, index = spec.function, index_type(spec.wide)
    load, stage = guarded_loader(function.source), values.stager(TARGET, function, function.source)
    extended, by_channel = map(TARGET.bind, (borders.extended, borders.extended_by_channel))

    @device
    def locate(
        k: int, first: int, count: int, corner: Any, axes: Any, shape: Any, border: Any
    ) -> Any:
        """The offset of one element to stage, and whether it is in the array."""
        number = np.int32(first + k * THREADS)
        i, j, n = _split(number, shape[0], shape[1])
        z, y, x = index(corner[0] + i), index(corner[1] + j), index(corner[2] + n)
        is_inside = (0 <= z < axes[1][INPUTS]) & (0 <= y < axes[2][INPUTS])
        is_inside &= 0 <= x < axes[3][INPUTS]
        if not is_inside:
            z, y = extended(z, axes[1][INPUTS], border[0]), extended(y, axes[2][INPUTS], border[0])
            x = by_channel(x, axes[3][INPUTS], border[0], border[1])
            is_inside = (z | y | x) >= 0
        offset = z * axes[1][IN_STRIDE] + y * axes[2][IN_STRIDE] + x * axes[3][IN_STRIDE]
        return index(offset), is_inside & (number < count)

    locate_each = unrolled(locate, LOADS)
    load_each = unrolled(device(lambda k, base, at: load(base + at[k][0], at[k][1])), LOADS)

    @device
    def stage_tile(
        staged: Any,
        base: Any,
        count: int,
        corner: Any,
        axes: Any,
        shape: Any,
        border: Any,
        fill: Any,
    ) -> None:
        first = np.int32(cuda.threadIdx.x)
        while first < count:
            places = locate_each((first, count, corner, axes, shape, border))
            found = load_each((base, places))
            for k in range(LOADS):
                number = np.int32(first + k * THREADS)
                if number < count:
                    staged[number] = stage(found[k]) if places[k][1] else fill
            first = np.int32(first + LOADS * THREADS)

    return stage_tile


def _packs(spec: WindowSpec) -> folds.Packs:
    """A place is the staged buffer, and where each of the thread's windows begins in it."""

    def operation(name: str) -> Function:
        scalar = folds.scalar_operation(TARGET, spec.function, name)
        each = unrolled(device(lambda k, a, b: scalar(a[k], b[k])), spec.lanes)
        return device(lambda a, b: each((a, b)))

    read = unrolled(device(lambda k, staged, at, by: staged[np.int32(at[k] + by)]), spec.lanes)
    spread = unrolled(device(lambda k, value: value), spec.lanes)
    return folds.Packs(
        device(lambda place, offset: read((place[0], place[1], np.int32(offset)))),
        folds.regular_planes(TARGET),
        device(lambda value: spread((value,))),
        operation,
    )


def build(spec: WindowSpec) -> tuple[Any, tuple[Any, ...]]:
    function, index, lanes = spec.function, index_type(spec.wide), spec.lanes
    allocate = shared_allocator(function.staged, spec.elements)
    stage_tile, stage_constant = _stager(spec), values.constant_stager(TARGET, function)
    fold, symmetry = folds.folder(TARGET, function, _packs(spec)), folds.symmetry(TARGET, function)
    finish, store = values.finisher(TARGET, function), guarded_storer(function.result)

    @device
    def position(k: int, first: int, count: int, shape: Any) -> Any:
        """A thread with no result left folds the last one again."""
        return _split(min(np.int32(first + k * THREADS), np.int32(count - 1)), shape[0], shape[1])

    @device
    def start(k: int, at: Any, shape: Any) -> int:
        return np.int32((at[k][0] * shape[0][0] + at[k][1]) * shape[1][0] + at[k][2])

    positions, starts = unrolled(position, lanes), unrolled(start, lanes)

    @cuda.jit
    def windows(
        axes: Any,
        grid: Any,  # Divisors by the numbers of tiles, innermost first.
        shapes: Any,  # Divisors by the rows and columns of the staged buffer, and of a tile.
        counts: Any,  # The elements of those two.
        taps: Any,
        border: Any,
        constant: int,
        operands: Any,
    ) -> None:
        out, source, table = pointers(operands)
        rest, row, column = _split(np.int32(cuda.blockIdx.x), grid[1], grid[0])
        item, plane = divide(rest, grid[2])
        z, y = index(plane * axes[1][TILE]), index(row * axes[2][TILE])
        x, staged = index(column * axes[3][TILE]), allocate()
        corner = index(z - axes[1][BEFORE]), index(y - axes[2][BEFORE]), index(x - axes[3][BEFORE])
        base, fill = source + index(item * axes[0][IN_STRIDE]), stage_constant(constant)
        stage_tile(staged, base, counts[0], corner, axes, shapes[0], border, fill)
        sign, first = symmetry(table, taps), np.int32(cuda.threadIdx.x)
        base = out + index(item * axes[0][OUT_STRIDE])
        cuda.syncthreads()
        while first < counts[1]:
            at = positions((first, counts[1], shapes[1]))
            folded = fold((staged, starts((at, shapes[0]))), table, taps, sign)
            for k in range(lanes):
                a, b, c = index(z + at[k][0]), index(y + at[k][1]), index(x + at[k][2])
                is_wanted = (a < axes[1][OUTPUTS]) & (b < axes[2][OUTPUTS]) & (c < axes[3][OUTPUTS])
                is_wanted &= np.int32(first + k * THREADS) < counts[1]
                offset = a * axes[1][OUT_STRIDE] + b * axes[2][OUT_STRIDE] + c * axes[3][OUT_STRIDE]
                store(base + index(offset), is_wanted, finish(folded[k], taps))
            first = np.int32(first + lanes * THREADS)

    narrow = (3, 3), (2, 2, 3), (2,), (len(Taps._fields),), (2,)
    axes = words(spec.wide, 4, len(Axis._fields))
    return windows, (axes, *(words(False, *shape) for shape in narrow), types.int64)
