"""The portable matmul, tiled through shared memory and registers, with no tensor cores.

A block walks the K axis (the *depth*) in double-buffered slices. While it multiplies one slice out
of shared memory, the next is on its way from global memory, converted to the accumulator's dtype.
Threads form a square of 16 by 16, and each accumulates one or four *quads*, which are register
tiles of 4 by 4 that lie 64 apart.
"""

from typing import Any

import numpy as np

from ...._codegen.source import scalar_function
from ...._codegen.target import Function
from ...._ir import dtypes
from ...._ir.dtypes import DType
from ...._ir.expression import ExpressionBuilder, conversion
from ...._scalar.primitives import multiply_add
from ..access import index_type
from ..primitives import (
    TARGET,
    address_of,
    cuda,
    device,
    guarded_loader,
    pointers,
    shared_allocator,
    shared_loader,
    shared_storer,
    storer,
    unrolled,
)
from ..specs import QUAD, SPLIT_SCALE, THREADS, VECTOR_BYTES, MatmulSpec
from . import tasks

QUAD_SPACING = 64


def multiply_adder(dtype: DType) -> Function:
    """Return the function `a * b + c`."""
    if dtype.kind == "f":  # An expression would round the product.
        return TARGET.bind(multiply_add)
    builder = ExpressionBuilder(dtype, dtype, dtype)
    total = builder.apply("add", (builder.apply("multiply", (0, 1), dtype), 2), dtype)
    return scalar_function(TARGET, builder.finish(total))


def _slice_movers(spec: MatmulSpec, factor: int) -> tuple[Function, Function, Function]:
    """Return `origin`, `fetch` and `stage`, which move a thread's share of one factor's slice.

    An element of a slice is at (line, k), where a line is a left row or a right column. A thread's
    first is at `origin()`, and the distances to its others are the same for every thread. In
    shared memory a slice is stored depth first, whichever way it lies in global memory.
    """
    dtype, along_depth = spec.dtypes[1 + factor], spec.along_depth[factor]
    summed, pitch, index = dtypes.widened(spec.dtypes[0]), spec.side + QUAD, index_type(spec.wide)
    load, put = guarded_loader(dtype), shared_storer(summed)
    convert = scalar_function(TARGET, conversion(dtype, spec.dtypes[0], summed))
    # Eight threads read 32 bytes of floats along the depth, and then store to different banks.
    run = 8 if along_depth else spec.side
    shift, others = run.bit_length() - 1, THREADS // run
    passes = spec.side // others if along_depth else 1

    @device
    def origin() -> tuple[Any, Any]:
        slow, fast = np.int32(cuda.threadIdx.x >> shift), np.int32(cuda.threadIdx.x & (run - 1))
        return (slow, fast) if along_depth else (fast, slow)

    @device
    def distance(i: int) -> tuple[Any, Any]:
        if along_depth:
            return np.int32(i % passes * others), np.int32(i // passes * run)
        return np.int32(0), np.int32(i * others)

    @device
    def fetch(i: int, first: int, line_stride: int, k_stride: int, lines: int, depth: int) -> Any:
        line, k = distance(i)
        return load(first + index(line * line_stride + k * k_stride), (line < lines) & (k < depth))

    @device
    def stage(i: int, tile: Any, first: int, values: Any) -> int:
        line, k = distance(i)
        put(tile, np.int32(first + k * pitch + line), convert(values[i]))
        return 0

    count = spec.side * spec.depth // THREADS
    return origin, unrolled(fetch, count), unrolled(stage, count)


def _slice_multiplier(spec: MatmulSpec) -> Function:
    """Return `multiply((sums, left, left_start, right, right_start))` for one slice."""
    summed = dtypes.widened(spec.dtypes[0])
    pitch = spec.side + QUAD
    quads = spec.side // QUAD_SPACING
    multiply_add = multiply_adder(summed)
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


def _result_writer(spec: MatmulSpec) -> Function:
    """Return `write(sums, corner, strides, rows, columns)`; the last two count what is left."""
    result, index, held = spec.dtypes[0], index_type(spec.wide), spec.side // QUAD_SPACING * QUAD
    narrow = scalar_function(TARGET, conversion(dtypes.widened(result), result))
    store = storer(result)
    itemsize, reach = result.itemsize, spec.side - QUAD_SPACING + QUAD
    width = min(QUAD, VECTOR_BYTES // itemsize)
    store_vector = storer(result, width)
    narrow_vector = unrolled(device(lambda k, sums, first: narrow(sums[first + k])), width)

    @device
    def position(n: int) -> tuple[int, int]:
        i, j = n // held, n % held
        return (i >> 2) * QUAD_SPACING + (i & 3), (j >> 2) * QUAD_SPACING + (j & 3)

    @device
    def write_one(n: int, sums: Any, corner: int, strides: Any, rows: int, columns: int) -> int:
        row, column = position(n)
        if (row < rows) & (column < columns):
            store(corner + index(row * strides[0] + column * strides[1]), narrow(sums[n]))
        return 0

    @device
    def write_vector(v: int, sums: Any, corner: int, pitch: int) -> int:
        row, column = position(v * width)
        store_vector(
            corner + index(row * pitch) + column * itemsize, narrow_vector((sums, v * width))
        )
        return 0

    write_singly = unrolled(write_one, held * held)
    write_vectors = unrolled(write_vector, held * held // width)

    @device
    def write(sums: Any, corner: int, strides: Any, rows: int, columns: int) -> None:
        is_aligned = (strides[1] == itemsize) & (
            (address_of(corner) | strides[0]) & (width * itemsize - 1) == 0
        )
        if is_aligned & (rows >= reach) & (columns >= reach):
            write_vectors((sums, corner, strides[0]))
        else:
            write_singly((sums, corner, strides, rows, columns))

    return write


def _inspector(spec: MatmulSpec) -> Function:
    """Return `needs_work(corner, strides, rows, columns)`, the same for all of a block's threads.

    A split product is trusted where it is zero or of ordinary size. Whatever it could not split, or
    overflowed in its scaled sums, shows as a huge value or a NaN. Tiny values are computed again so
    that they underflow as float32 does.
    """
    if not spec.repairs:
        return device(lambda corner, strides, rows, columns: True)
    index, load, side = index_type(spec.wide), guarded_loader(dtypes.FLOAT32), spec.side
    tiny, huge = np.float32(2.0**-110), np.float32(2.0**127 / SPLIT_SCALE**2)
    shift, count = side.bit_length() - 1, side * side // THREADS

    @device
    def read(i: int, corner: int, strides: Any, rows: int, columns: int) -> float:
        row = (cuda.threadIdx.x >> shift) + i * (THREADS >> shift)
        column = cuda.threadIdx.x & (side - 1)
        inside = (row < rows) & (column < columns)
        return abs(load(corner + index(row * strides[0] + column * strides[1]), inside))

    read_all = unrolled(read, count)

    @device
    def needs_work(corner: int, strides: Any, rows: int, columns: int) -> bool:
        is_trusted = True
        for size in read_all((corner, strides, rows, columns)):
            is_trusted &= (size < huge) & ((size >= tiny) | (size == 0))
        return cuda.syncthreads_or(np.int32(not is_trusted)) != 0

    return needs_work


def build(spec: MatmulSpec) -> tuple[Any, tuple[Any, ...]]:
    index, side, slice_depth, pitch = index_type(spec.wide), spec.side, spec.depth, spec.side + QUAD
    summed, slice_size = dtypes.widened(spec.dtypes[0]), slice_depth * pitch
    left_origin, fetch_left, stage_left = _slice_movers(spec, 0)
    right_origin, fetch_right, stage_right = _slice_movers(spec, 1)
    allocate_left = shared_allocator(summed, 2 * slice_size)
    allocate_right = shared_allocator(summed, 2 * slice_size)
    multiply, write, needs_work = _slice_multiplier(spec), _result_writer(spec), _inspector(spec)
    find_task = tasks.task_finder(side, side, spec.batch_rank, spec.wide)
    sum_type, zero, count = summed.type, summed.type(0), side * side // THREADS

    @cuda.jit
    def matmul(
        sizes: Any, strides: Any, batch_axes: Any, batch_strides: Any, operands: Any
    ) -> None:
        bases = pointers(operands)
        offsets, top, start, front, depth = find_task(
            cuda.blockIdx.x, sizes, batch_axes, batch_strides
        )
        rows, columns = index(sizes[0] - top), index(sizes[2] - start)
        out_strides, (left_down, left_across), (right_down, right_across) = strides
        corner = bases[0] + offsets[0] + top * out_strides[0] + start * out_strides[1]
        if not needs_work(corner, out_strides, rows, columns):
            return
        (left_line, left_k), (right_line, right_k) = left_origin(), right_origin()
        left = bases[1] + offsets[1]
        left += (top + left_line) * left_down + (front + left_k) * left_across
        right = bases[2] + offsets[2]
        right += (start + right_line) * right_across + (front + right_k) * right_down
        left_lines, right_lines = index(rows - left_line), index(columns - right_line)

        # A warp covers 4 by 8 quads, so that its reads from shared memory are mostly broadcasts.
        warp, lane = cuda.threadIdx.x >> 5, cuda.threadIdx.x & 31
        row = np.int32(((warp >> 1) * 4 + (lane >> 4) * 2 + (lane & 1)) * QUAD)
        column = np.int32(((warp & 1) * 8 + ((lane >> 1) & 7)) * QUAD)
        left_tile, right_tile = allocate_left(), allocate_right()
        sums = cuda.local.array(count, sum_type)
        for n in range(count):
            sums[n] = zero

        half = np.int32(0)
        a = fetch_left((left, left_down, left_across, left_lines, index(depth - left_k)))
        b = fetch_right((right, right_across, right_down, right_lines, index(depth - right_k)))
        while depth > 0:
            stage_left((left_tile, np.int32(half + left_k * pitch + left_line), a))
            stage_right((right_tile, np.int32(half + right_k * pitch + right_line), b))
            cuda.syncthreads()  # The only one: the next slice goes to the other half.
            depth = index(depth - slice_depth)
            left += slice_depth * left_across
            right += slice_depth * right_down
            a = fetch_left((left, left_down, left_across, left_lines, index(depth - left_k)))
            b = fetch_right((right, right_across, right_down, right_lines, index(depth - right_k)))
            multiply((sums, left_tile, np.int32(half + row), right_tile, np.int32(half + column)))
            half = np.int32(slice_size - half)

        corner += row * out_strides[0] + column * out_strides[1]
        write(sums, corner, out_strides, index(rows - row), index(columns - column))

    return matmul, tasks.parameters(spec)
