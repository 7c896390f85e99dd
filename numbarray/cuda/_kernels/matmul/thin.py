"""The product of a few rows and a large matrix, which is read once, at the speed of memory.

The rows go through shared memory in slices of the K axis (the *depth*). The matrix goes straight
into registers. A thread sums four columns for all the rows, over its share of the depth, and at the
end the block adds those shares in order. A warp's lanes lie along the matrix's densest axis.
"""

from typing import Any

import numpy as np

from ...._codegen.source import scalar_function
from ...._codegen.target import Function
from ...._ir import dtypes
from ...._ir.expression import conversion
from ..access import index_type
from ..primitives import (
    TARGET,
    cuda,
    device,
    guarded_loader,
    guarded_storer,
    pointers,
    shared_allocator,
    shared_loader,
    shared_storer,
    unrolled,
)
from ..specs import QUAD, THREADS, ThinMatmulSpec
from . import tasks
from .portable import multiply_adder

SLICE_DEPTH = 512


def _row_stager(spec: ThinMatmulSpec) -> Function:
    """Return `stage(tile, left, strides, rows, depth)`, which stores [quad of rows][k][row]."""
    summed, index = dtypes.widened(spec.dtypes[0]), index_type(spec.wide)
    load, put = guarded_loader(spec.dtypes[1]), shared_storer(summed)
    convert = scalar_function(TARGET, conversion(spec.dtypes[1], spec.dtypes[0], summed))
    passes = SLICE_DEPTH * QUAD // THREADS

    @device
    def fetch(i: int, first: int, k_stride: int, is_row: bool, depth: int) -> Any:
        k = i * (THREADS // QUAD)
        return load(first + index(k * k_stride), is_row & (k < depth))

    @device
    def store(i: int, tile: Any, first: int, values: Any) -> int:
        put(tile, np.int32(first + i * THREADS), convert(values[i]))
        return 0

    fetch_all, store_all = unrolled(fetch, passes), unrolled(store, passes)

    @device
    def fetch_quad(q: int, left: int, strides: Any, rows: int, depth: int) -> Any:
        row, k = np.int32(q * QUAD + (cuda.threadIdx.x & 3)), np.int32(cuda.threadIdx.x >> 2)
        first = left + index(row * strides[0] + k * strides[1])
        return fetch_all((first, strides[1], row < rows, index(depth - k)))

    @device
    def store_quad(q: int, tile: Any, values: Any) -> int:
        store_all((tile, np.int32(q * QUAD * SLICE_DEPTH + cuda.threadIdx.x), values[q]))
        return 0

    fetch_quads, store_quads = (unrolled(x, spec.rows // QUAD) for x in (fetch_quad, store_quad))

    @device
    def stage(tile: Any, left: int, strides: Any, rows: int, depth: int) -> None:
        values = fetch_quads((left, strides, rows, depth))
        cuda.syncthreads()
        store_quads((tile, values))
        cuda.syncthreads()

    return stage


def _multiplier(spec: ThinMatmulSpec) -> Function:
    """Return `multiply(sums, tile, k, columns, stride, depth)`, for a thread's next steps."""
    summed, index = dtypes.widened(spec.dtypes[0]), index_type(spec.wide)
    load, load_quad = guarded_loader(spec.dtypes[2]), shared_loader(summed, QUAD)
    convert = scalar_function(TARGET, conversion(spec.dtypes[2], spec.dtypes[0], summed))
    multiply_add, shares = multiply_adder(summed), spec.shares

    @device
    def fetch(n: int, columns: Any, stride: int, depth: int) -> Any:
        k = (n >> 2) * shares
        return load(columns[n & 3] + index(k * stride), k < depth)

    @device
    def update(n: int, sums: Any, a: Any, b: Any, step: int) -> int:
        factor = convert(b[step * QUAD + (n & 3)])
        sums[n] = multiply_add(a[n >> 4][(n >> 2) & 3], factor, sums[n])
        return 0

    load_quads = unrolled(
        device(lambda q, tile, k: load_quad(tile, np.int32((q * SLICE_DEPTH + k) * QUAD))),
        spec.rows // QUAD,
    )
    update_all = unrolled(update, spec.rows * QUAD)

    @device
    def advance(step: int, sums: Any, tile: Any, k: int, b: Any) -> int:
        update_all((sums, load_quads((tile, np.int32(k + step * shares))), b, step))
        return 0

    fetch_all, advance_all = unrolled(fetch, spec.steps * QUAD), unrolled(advance, spec.steps)

    @device
    def multiply(sums: Any, tile: Any, k: int, columns: Any, stride: int, depth: int) -> None:
        advance_all((sums, tile, k, fetch_all((columns, stride, depth))))

    return multiply


def _result_writer(spec: ThinMatmulSpec) -> Function:
    """Return `write((sums, tile, (share, column), corner, strides, (rows, columns)))`."""
    result, index = spec.dtypes[0], index_type(spec.wide)
    summed, width, shares = dtypes.widened(result), spec.columns, spec.shares
    narrow, store = scalar_function(TARGET, conversion(summed, result)), guarded_storer(result)
    put, get, add = shared_storer(summed), shared_loader(summed, 1), multiply_adder(summed)
    one, spacing, pitch = summed.type(1), width // QUAD, width + 1

    @device
    def deposit(n: int, sums: Any, first: int, tile: Any, place: int) -> int:
        put(tile, np.int32(place + n * spacing), sums[first + n])
        return 0

    deposit_all = unrolled(deposit, QUAD)

    @device
    def write_row(
        row: int, sums: Any, tile: Any, place: Any, corner: int, strides: Any, extents: Any
    ) -> int:
        column = np.int32(cuda.threadIdx.x)
        cuda.syncthreads()
        deposit_all((sums, row * QUAD, tile, np.int32(place[0] * pitch + place[1])))
        cuda.syncthreads()
        if column < width:
            total = get(tile, column)[0]
            for share in range(1, shares):
                total = add(get(tile, np.int32(share * pitch + column))[0], one, total)
            is_inside = (row < extents[0]) & (column < extents[1])
            store(corner + index(row * strides[0] + column * strides[1]), is_inside, narrow(total))
        return 0

    return unrolled(write_row, spec.rows)


def build(spec: ThinMatmulSpec) -> tuple[Any, tuple[Any, ...]]:
    index, summed, shares = index_type(spec.wide), dtypes.widened(spec.dtypes[0]), spec.shares
    stage, multiply, write = _row_stager(spec), _multiplier(spec), _result_writer(spec)
    allocate = shared_allocator(summed, spec.rows * SLICE_DEPTH)
    find_task = tasks.task_finder(spec.rows, spec.columns, spec.batch_rank, spec.wide)
    sum_type, zero, count = summed.type, summed.type(0), spec.rows * QUAD
    spacing, reach, along_depth = spec.columns // QUAD, spec.steps * shares, spec.along_depth

    @device
    def column_start(n: int, right: int, first: int, columns: int, stride: int) -> int:
        """Beyond the last column, that one is summed again, and the sums are dropped."""
        return right + index(min(first + n * spacing, columns - 1) * stride)

    column_starts = unrolled(column_start, QUAD)
    moved = unrolled(device(lambda n, starts, distance: starts[n] + distance), QUAD)

    @cuda.jit
    def thin_matmul(
        sizes: Any, strides: Any, batch_axes: Any, batch_strides: Any, operands: Any
    ) -> None:
        bases = pointers(operands)
        offsets, _, start, front, depth = find_task(
            cuda.blockIdx.x, sizes, batch_axes, batch_strides
        )
        rows, columns = sizes[0], index(sizes[2] - start)
        out_strides, left_strides, (down, across) = strides
        warp, lane = np.int32(cuda.threadIdx.x >> 5), np.int32(cuda.threadIdx.x & 31)
        share, column = (lane, warp) if along_depth else (warp, lane)
        left = bases[1] + offsets[1] + front * left_strides[1]
        right = bases[2] + offsets[2] + start * across + (front + share) * down
        starts = column_starts((right, column, columns, across))
        tile, sums = allocate(), cuda.local.array(count, sum_type)
        for n in range(count):
            sums[n] = zero

        while depth > 0:
            stage(tile, left, left_strides, rows, depth)
            k = np.int32(0)
            while k < min(depth, SLICE_DEPTH):
                multiply(sums, tile, np.int32(k + share), starts, down, index(depth - k - share))
                starts, k = moved((starts, index(reach * down))), np.int32(k + reach)
            left, depth = left + SLICE_DEPTH * left_strides[1], index(depth - SLICE_DEPTH)

        corner = bases[0] + offsets[0] + start * out_strides[1]
        write((sums, tile, (share, column), corner, out_strides, (rows, columns)))

    return thin_matmul, tasks.parameters(spec)
