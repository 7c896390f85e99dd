"""The tensor-core matmul for compute capability 8.0 and later: `mma.sync` and `cp.async`.

A block walks the K axis (the *depth*) in slices of 128 bytes, through a multistage pipeline in
shared memory. There a slice has the layout that it has in global memory, with the 16-byte chunks of
each row swizzled against bank conflicts. A slice takes four steps. In each, a warp loads the
fragments for the next step while it multiplies those of this one. A *line* is a row of the left
operand or a column of the right one.
"""

from typing import Any

import numpy as np

from ...._codegen.target import Function
from ...._ir import dtypes
from ..access import index_type
from ..primitives import accessed, cuda, device, pointers, unrolled
from ..specs import SLICE_BYTES, THREADS, AmpereMatmulSpec
from ..tensor_cores import (
    commit_copies,
    copy_chunk,
    copy_waiter,
    dynamic_shared,
    load_double,
    matrix_loader,
    warp_multiplier,
)
from . import tasks
from .fragments import strip_writer

CHUNK = 16


def _placer(spec: AmpereMatmulSpec, factor: int) -> tuple[Function, int]:
    """Return `place(row, byte)`, an offset in a factor's slice, and the bytes in a row."""
    itemsize = spec.element.itemsize
    row_bytes = SLICE_BYTES if spec.along_depth[factor] else spec.tile[factor] * itemsize
    # One read takes 16 bytes from each of 8 rows, or for doubles 32 bytes from each of 4.
    mask, shift = (3, 5) if itemsize == 8 else (7, 4)

    @device
    def place(row: int, byte: int) -> Any:
        return np.int32(row * row_bytes + (byte ^ ((row & mask) << shift)))

    return place, row_bytes


def _slice_copier(spec: AmpereMatmulSpec, factor: int) -> Function:
    """Return `copy(target, corner, pitch, lines, depth)`. What lies past those two is zero."""
    place, row_bytes = _placer(spec, factor)
    along_depth, itemsize = spec.along_depth[factor], spec.element.itemsize
    per_row, index = row_bytes // CHUNK, index_type(spec.wide)
    shift, rows_at_once = per_row.bit_length() - 1, THREADS // per_row

    @device
    def copy_one(i: int, target: int, source: int, pitch: int, rows: int, nbytes: int) -> int:
        row = i * rows_at_once
        at = np.int32(target + row * row_bytes)
        wanted = nbytes if row < rows else np.int32(0)
        copy_chunk((at, accessed(source + index(row * pitch), wanted), wanted))
        return 0

    copy_all = unrolled(copy_one, spec.tile[factor] * SLICE_BYTES // (CHUNK * THREADS))

    @device
    def copy(target: int, corner: int, pitch: int, lines: int, depth: int) -> None:
        row, byte = cuda.threadIdx.x >> shift, (cuda.threadIdx.x & (per_row - 1)) * CHUNK
        rows, length = (lines, depth) if along_depth else (depth, lines)
        nbytes = np.int32(max(0, min(CHUNK, min(length, 1024) * itemsize - byte)))
        source = corner + index(row * pitch + byte)
        copy_all(
            (target + place(row, byte), source, pitch, np.int32(min(rows, 1024) - row), nbytes)
        )

    return copy


def _fragment_loader(spec: AmpereMatmulSpec, factor: int, lines: int) -> Function:
    """Return `load((slice, first_line, step))`: a fragment for each 16 of a warp's lines."""
    (place, _), along_depth = _placer(spec, factor), spec.along_depth[factor]
    load_matrices = matrix_loader(transposed=not along_depth)

    @device
    def of_halves(n: int, start: int, first_line: int, step: int) -> Any:
        # Each lane names one row of one of four 8 by 8 matrices, in the order that mma wants.
        lane = cuda.threadIdx.x & 31
        row, first, second = lane & 7, lane & 8, (lane >> 1) & 8
        line = first_line + 16 * n + (second if factor else first)
        k = 16 * step + (first if factor else second)
        at = place(line + row, 2 * k) if along_depth else place(k + row, 2 * line)
        return load_matrices((start + at,))

    @device
    def one_double(start: int, line: int, k: int) -> float:
        return load_double((start + (place(line, 8 * k) if along_depth else place(k, 8 * line)),))

    @device
    def of_doubles(n: int, start: int, first_line: int, step: int) -> Any:
        lane = cuda.threadIdx.x & 31
        line, k = first_line + 16 * n + (lane >> 2), 4 * step + (lane & 3)
        return one_double(start, line, k), one_double(start, line + 8, k)

    return unrolled(of_doubles if spec.element == dtypes.FLOAT64 else of_halves, lines // 16)


def _step_multiplier(spec: AmpereMatmulSpec, strips: int, blocks: int) -> Function:
    """Return `multiply((sums, a, b))`, the sums after one step."""
    lower, upper = (warp_multiplier(spec.element, half, spec.has_tall_doubles) for half in (0, 1))

    @device
    def block(j: int, strip: Any, a: Any, b: Any) -> Any:
        return upper(strip[j], a, b[j >> 1]) if j & 1 else lower(strip[j], a, b[j >> 1])

    each_block = unrolled(block, blocks)
    return unrolled(device(lambda i, sums, a, b: each_block((sums[i], a[i], b))), strips)


def build(spec: AmpereMatmulSpec) -> tuple[Any, tuple[Any, ...]]:
    (height, width), stages, index = spec.tile, spec.stages, index_type(spec.wide)
    warps_across = 4 if width > 64 else 2
    warp_rows, warp_columns = height * warps_across // 8, width // warps_across
    strips, blocks = warp_rows // 16, warp_columns // 8
    right_at, stage_bytes = height * SLICE_BYTES, (height + width) * SLICE_BYTES
    ring_bytes, slice_depth = stages * stage_bytes, SLICE_BYTES // spec.element.itemsize
    left_along, right_along = spec.along_depth

    find_task = tasks.task_finder(height, width, spec.batch_rank, spec.wide)
    copy_left, copy_right = _slice_copier(spec, 0), _slice_copier(spec, 1)
    load_left = _fragment_loader(spec, 0, warp_rows)
    load_right = _fragment_loader(spec, 1, warp_columns)
    multiply = _step_multiplier(spec, strips, blocks)
    write_strip = strip_writer(spec.result, blocks)
    wait_for_next_slice, zero = copy_waiter(stages - 2), dtypes.widened(spec.element).type(0)
    zero_strip = unrolled(device(lambda j: (zero, zero, zero, zero)), blocks)
    zeros = unrolled(device(lambda i: zero_strip(())), strips)

    @device
    def load(stage: int, row: int, column: int, step: int) -> Any:
        return load_left((stage, row, step)), load_right((stage + right_at, column, step))

    @device
    def write(i: int, sums: Any, corner: int, strides: Any, rows: int, columns: int) -> int:
        write_strip(sums[i], corner + 16 * i * strides[0], strides, rows - 16 * i, columns)
        return 0

    write_all = unrolled(write, strips)

    @cuda.jit
    def ampere_matmul(
        sizes: Any, strides: Any, batch_axes: Any, batch_strides: Any, operands: Any
    ) -> None:
        bases = pointers(operands)
        offsets, top, start, front, depth = find_task(
            cuda.blockIdx.x, sizes, batch_axes, batch_strides
        )
        rows, columns = index(sizes[0] - top), index(sizes[2] - start)
        out_strides, (left_down, left_across), (right_down, right_across) = strides
        left = bases[1] + offsets[1] + top * left_down + front * left_across
        right = bases[2] + offsets[2] + start * right_across + front * right_down
        left_pitch = left_down if left_along else left_across
        right_pitch = right_across if right_along else right_down
        warp = cuda.threadIdx.x >> 5
        row, column = warp // warps_across * warp_rows, warp % warps_across * warp_columns

        ring, uncopied = dynamic_shared(), depth
        for stage in range(stages - 1):
            copy_left(ring + stage * stage_bytes, left, left_pitch, rows, uncopied)
            copy_right(ring + stage * stage_bytes + right_at, right, right_pitch, columns, uncopied)
            commit_copies(())
            left, right = left + slice_depth * left_across, right + slice_depth * right_down
            uncopied = index(uncopied - slice_depth)
        wait_for_next_slice(())
        cuda.syncthreads()

        reading, writing = ring, np.int32(ring + ring_bytes - stage_bytes)
        sums, (a, b) = zeros(()), load(reading, row, column, 0)
        while depth > 0:
            next_a, next_b = load(reading, row, column, 1)
            copy_left(writing, left, left_pitch, rows, uncopied)
            sums = multiply((sums, a, b))
            a, b = load(reading, row, column, 2)
            copy_right(writing + right_at, right, right_pitch, columns, uncopied)
            commit_copies(())
            sums = multiply((sums, next_a, next_b))
            next_a, next_b = load(reading, row, column, 3)
            sums = multiply((sums, a, b))

            # This slice has been read to its end, so after the barrier its stage is free.
            wait_for_next_slice(())
            cuda.syncthreads()
            writing, reading = reading, np.int32(reading + stage_bytes)
            reading = ring if reading == np.int32(ring + ring_bytes) else reading
            a, b = load(reading, row, column, 0)
            sums = multiply((sums, next_a, next_b))
            left, right = left + slice_depth * left_across, right + slice_depth * right_down
            depth, uncopied = index(depth - slice_depth), index(uncopied - slice_depth)

        corner = bases[0] + offsets[0]
        corner += (top + row) * out_strides[0] + (start + column) * out_strides[1]
        write_all((sums, corner, out_strides, index(rows - row), index(columns - column)))

    return ampere_matmul, tasks.parameters(spec)
