"""The portable matrix product, tiled through shared memory and registers.

A block walks the summed axis in slices. While it multiplies one slice out of shared memory, the
next is on its way from global memory, converted to the dtype of the sums. Threads form a square of
16 by 16, and each sums one or four quads of 4 by 4 that lie 64 apart.
"""

from typing import Any

import numpy as np

from ..._codegen.source import scalar_function
from ..._codegen.target import Function
from ..._logic import dtypes
from ..._logic.dtypes import DType
from ..._logic.expression import ExpressionBuilder, conversion
from .access import locator, nothing, words
from .primitives import (
    TARGET,
    cuda,
    device,
    loader,
    shared_allocator,
    shared_loader,
    shared_storer,
    storer,
    unrolled,
)
from .specs import THREADS, MatmulSpec

QUAD, QUAD_SPACING = 4, 64
BAND = 8  # Blocks go through this many rows of tiles together, and so share the L2 cache.


def _slice_movers(spec: MatmulSpec, dtype: DType, along_depth: bool) -> tuple[Function, Function]:
    """Return `fetch` and `stage`, which move a thread's share of one factor's slice.

    In shared memory a slice is stored depth first, whichever way it lies in global memory.
    """
    summed, pitch = dtypes.widened(spec.dtypes[0]), spec.side + QUAD
    load, absent, put = loader(dtype), nothing(dtype), shared_storer(summed)
    convert = scalar_function(TARGET, conversion(dtype, spec.dtypes[0], summed))
    # Eight threads read 32 bytes of floats along the depth, and then hit different banks.
    run = 8 if along_depth else spec.side
    shift, lines = run.bit_length() - 1, THREADS // run
    passes = spec.side // lines if along_depth else 1

    @device
    def cell(i: int) -> tuple[int, int]:
        thread = cuda.threadIdx.x
        if along_depth:
            return np.int32((thread >> shift) + i % passes * lines), np.int32(
                (thread & 7) + i // passes * 8
            )
        return np.int32(thread & (run - 1)), np.int32((thread >> shift) + i * lines)

    @device
    def fetch(
        i: int, corner: int, side_stride: int, depth_stride: int, extent: int, depth: int
    ) -> Any:
        line, k = cell(i)
        first_line, first_k = cell(np.int32(0))
        # Split so that all but the first term is the same for every thread.
        address = corner + first_line * side_stride + first_k * depth_stride
        address += np.int32(line - first_line) * side_stride + np.int32(k - first_k) * depth_stride
        return load(address) if (line < extent) & (k < depth) else absent

    @device
    def stage(i: int, tile: Any, start: int, values: Any) -> int:
        line, k = cell(i)
        put(tile, np.int32(start + k * pitch + line), convert(values[i]))
        return 0

    count = spec.side * spec.depth // THREADS
    return unrolled(fetch, count), unrolled(stage, count)


def _slice_multiplier(spec: MatmulSpec) -> Function:
    """Return `multiply((sums, left, left_start, right, right_start))` for one slice."""
    summed, pitch, quads = (
        dtypes.widened(spec.dtypes[0]),
        spec.side + QUAD,
        spec.side // QUAD_SPACING,
    )
    builder = ExpressionBuilder(summed, summed, summed)
    total = builder.apply("add", (builder.apply("multiply", (0, 1), summed), 2), summed)
    multiply_add = scalar_function(TARGET, builder.finish(total))
    load_quad, held = shared_loader(summed, QUAD), quads * QUAD
    load_quads = unrolled(
        device(lambda q, tile, at: load_quad(tile, np.int32(at + q * QUAD_SPACING))), quads
    )

    @device
    def update(n: int, sums: Any, a: Any, b: Any) -> int:
        i, j = n // held, n % held
        sums[n] = multiply_add(a[i >> 2][i & 3], b[j >> 2][j & 3], sums[n])
        return 0

    update_all = unrolled(update, held * held)

    @device
    def step(k: int, sums: Any, left: Any, left_start: int, right: Any, right_start: int) -> int:
        a = load_quads((left, np.int32(left_start + k * pitch)))
        b = load_quads((right, np.int32(right_start + k * pitch)))
        update_all((sums, a, b))
        return 0

    return unrolled(step, spec.depth)


def build(spec: MatmulSpec) -> tuple[Any, tuple[Any, ...]]:
    result, left_dtype, right_dtype = spec.dtypes
    summed, side, slice_depth = dtypes.widened(result), spec.side, spec.depth
    slice_size, held = slice_depth * (side + QUAD), side // QUAD_SPACING * QUAD
    fetch_left, stage_left = _slice_movers(spec, left_dtype, spec.along_depth[0])
    fetch_right, stage_right = _slice_movers(spec, right_dtype, spec.along_depth[1])
    allocate_left = shared_allocator(summed, 2 * slice_size)
    allocate_right = shared_allocator(summed, 2 * slice_size)
    multiply, locate = _slice_multiplier(spec), locator(spec.batch_rank, True)
    narrow, store = scalar_function(TARGET, conversion(summed, result)), storer(result)
    sum_type, zero = summed.type, summed.type(0)

    @device
    def write(n: int, sums: Any, corner: int, strides: Any, rows: int, columns: int) -> int:
        i, j = n // held, n % held
        row, column = (i >> 2) * QUAD_SPACING + (i & 3), (j >> 2) * QUAD_SPACING + (j & 3)
        if (row < rows) & (column < columns):
            store(corner + row * strides[0] + column * strides[1], narrow(sums[n]))
        return 0

    count = held * held
    write_all = unrolled(write, count)

    @cuda.jit
    def matmul(
        sizes: Any, strides: Any, batch_axes: Any, batch_strides: Any, operands: Any
    ) -> None:
        rows, depth, columns, down, across = sizes
        out_strides, (left_down, left_across), (right_down, right_across) = strides
        batch, tile = divmod(np.int64(cuda.blockIdx.x), down * across)
        band, within = divmod(tile, BAND * across)
        tile_column, tile_row = divmod(within, min(BAND, down - band * BAND))
        top, start = (band * BAND + tile_row) * side, tile_column * side
        height, width = np.int32(min(side, rows - top)), np.int32(min(side, columns - start))
        left = operands[1] + locate(batch, batch_axes, batch_strides[1]) + top * left_down
        right = operands[2] + locate(batch, batch_axes, batch_strides[2]) + start * right_across

        # A warp covers 4 by 8 quads, so that its reads from shared memory are mostly broadcasts.
        warp, lane = cuda.threadIdx.x >> 5, cuda.threadIdx.x & 31
        row = np.int32(((warp >> 1) * 4 + (lane >> 4) * 2 + (lane & 1)) * QUAD)
        column = np.int32(((warp & 1) * 8 + ((lane >> 1) & 7)) * QUAD)
        left_tile, right_tile = allocate_left(), allocate_right()
        sums = cuda.local.array(count, sum_type)
        for n in range(count):
            sums[n] = zero

        deep, half = np.int32(min(depth, slice_depth)), np.int32(0)
        a = fetch_left((left, left_down, left_across, height, deep))
        b = fetch_right((right, right_across, right_down, width, deep))
        while depth > 0:
            stage_left((left_tile, half, a))
            stage_right((right_tile, half, b))
            cuda.syncthreads()  # The only one: the next slice goes to the other half.
            depth -= slice_depth
            left += slice_depth * left_across
            right += slice_depth * right_down
            deep = np.int32(min(depth, slice_depth))
            a = fetch_left((left, left_down, left_across, height, deep))
            b = fetch_right((right, right_across, right_down, width, deep))
            multiply((sums, left_tile, np.int32(half + row), right_tile, np.int32(half + column)))
            half = np.int32(slice_size - half)

        corner = operands[0] + locate(batch, batch_axes, batch_strides[0])
        corner += (top + row) * out_strides[0] + (start + column) * out_strides[1]
        write_all((sums, corner, out_strides, height - row, width - column))

    return matmul, (
        *(words(True, 5), words(True, 3, 2)),
        *(words(True, spec.batch_rank, 3), words(True, 3, spec.batch_rank), words(True, 3)),
    )
