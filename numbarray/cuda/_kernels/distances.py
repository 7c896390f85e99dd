"""The distances between two sets of points, tiled through shared memory and registers.

A block takes a square of the result, and walks the coordinates in slices. Each thread keeps the
totals of 8 neighbouring rows by 4 columns that lie 16 apart, so a warp stores whole lines.
"""

from typing import Any

import numpy as np

from ..._codegen import metrics
from ..._codegen.target import Function
from ..._ir.dtypes import FLOAT64
from .access import words
from .distance_specs import SIDE, DistanceSpec
from .primitives import (
    TARGET,
    cuda,
    device,
    guarded_loader,
    guarded_storer,
    loader,
    pointers,
    register_allocator,
    scalar_reader,
    shared_allocator,
    shared_loader,
    shared_storer,
    unrolled,
)

ROWS, COLUMNS = 8, 4
SPACING = SIDE // COLUMNS
PITCH = SIDE + 2  # So that the coordinates of a point lie in different banks.


def _slice_stager(spec: DistanceSpec) -> Function:
    """Return `stage(tile, corner, strides, points, depth)`; the last two count what is left."""
    load, put, slice_depth = guarded_loader(FLOAT64), shared_storer(FLOAT64), spec.depth
    shift, together = slice_depth.bit_length() - 1, spec.threads // slice_depth

    @device
    def fetch(i: int, first: int, step: int, points: int, is_inside: bool) -> float:
        return load(first + i * step, is_inside & (np.int32(i * together) < points))

    @device
    def keep(i: int, tile: Any, first: int, values: Any) -> int:
        put(tile, np.int32(first + i * together), values[i])
        return 0

    fetch_all, keep_all = (unrolled(x, SIDE // together) for x in (fetch, keep))

    @device
    def stage(tile: Any, corner: int, strides: Any, points: int, depth: int) -> None:
        thread = np.int32(cuda.threadIdx.x)
        point, k = np.int32(thread >> shift), np.int32(thread & (slice_depth - 1))
        first = corner + point * strides[0] + k * strides[1]
        values = fetch_all((first, together * strides[0], np.int32(points - point), k < depth))
        keep_all((tile, np.int32(k * PITCH + point), values))

    return stage


def build(spec: DistanceSpec) -> tuple[Any, tuple[Any, ...]]:
    slice_depth, is_weighted = spec.depth, spec.metric.is_weighted
    (accumulate, finish), stage = metrics.steps(TARGET, spec.metric), _slice_stager(spec)
    allocate_left, allocate_right = (shared_allocator(FLOAT64, slice_depth * PITCH) for _ in "ab")
    allocate_totals = register_allocator(FLOAT64, ROWS * COLUMNS)
    load, store, read_scalar = loader(FLOAT64), guarded_storer(FLOAT64), scalar_reader(FLOAT64)
    load_pair, load_one = shared_loader(FLOAT64, 2), shared_loader(FLOAT64, 1)
    load_rows = unrolled(
        device(lambda i, tile, first: load_pair(tile, np.int32(first + 2 * i))), ROWS // 2
    )
    load_columns = unrolled(
        device(lambda j, tile, first: load_one(tile, np.int32(first + j * SPACING))[0]), COLUMNS
    )

    @device
    def clear(n: int, totals: Any) -> int:
        totals[n] = 0.0
        return 0

    @device
    def update(n: int, totals: Any, a: Any, b: Any, weight: float, exponent: float) -> int:
        i = n // COLUMNS
        totals[n] = accumulate(totals[n], a[i >> 1][i & 1], b[n % COLUMNS], weight, exponent)
        return 0

    @device
    def write(n: int, totals: Any, corner: int, down: int, room: Any, exponent: float) -> int:
        i, j = np.int32(n // COLUMNS), np.int32(n % COLUMNS * SPACING)
        store(corner + i * down + j * 8, (i < room[0]) & (j < room[1]), finish(totals[n], exponent))
        return 0

    clear_all, update_all, write_all = (unrolled(x, ROWS * COLUMNS) for x in (clear, update, write))

    @cuda.jit
    def distances(sizes: Any, strides: Any, operands: Any) -> None:
        out, left, right, weights, packed_exponent = pointers(operands)
        exponent, block = read_scalar(packed_exponent), np.uint32(cuda.blockIdx.x)
        across = np.uint32(sizes[3])
        top, start = np.int64(block // across) * SIDE, np.int64(block % across) * SIDE
        rows, columns = np.int32(min(sizes[0] - top, SIDE)), np.int32(min(sizes[1] - start, SIDE))
        row = np.int32((cuda.threadIdx.x >> 4) * ROWS)
        column = np.int32(cuda.threadIdx.x & (SPACING - 1))
        left, right = left + top * strides[0][0], right + start * strides[1][0]
        left_tile, right_tile, totals = allocate_left(), allocate_right(), allocate_totals()
        clear_all((totals,))

        front = np.int64(0)
        while front < sizes[2]:
            depth = np.int32(min(sizes[2] - front, slice_depth))
            stage(left_tile, left + front * strides[0][1], strides[0], rows, depth)
            stage(right_tile, right + front * strides[1][1], strides[1], columns, depth)
            cuda.syncthreads()
            k = np.int32(0)
            while k < depth:
                a = load_rows((left_tile, np.int32(k * PITCH + row)))
                b = load_columns((right_tile, np.int32(k * PITCH + column)))
                weight = load(weights + (front + k) * 8) if is_weighted else np.float64(1)
                update_all((totals, a, b, weight, exponent))
                k = np.int32(k + 1)
            front += slice_depth
            cuda.syncthreads()

        corner = out + ((top + row) * sizes[1] + start + column) * 8
        room = np.int32(rows - row), np.int32(columns - column)
        write_all((totals, corner, sizes[1] * 8, room, exponent))

    return distances, (words(True, 4), words(True, 2, 2))


BUILDERS: dict[Any, Any] = {DistanceSpec: build}
