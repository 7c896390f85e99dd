"""The matmul for Hopper's tensor cores: the tensor memory accelerator (TMA) and `wgmma`.

It is a persistent, warp-specialized kernel: a block stays on its multiprocessor and takes tile
after tile. One producer thread has the TMA load slices of the operands, 64 deep, into a circular
buffer of stages in shared memory. There is a consumer warpgroup for each 64 of the tile's rows.
Every stage has a "full" and an "empty" mbarrier. The TMA moves boxes of 64 by 64, and fills in
zeros past the edges. A tile of 64 rows is only for a result that has no more.

The operands' parameters differ from the other tiers': a batch offset is the number of a matrix in
the operand's tensor map, and the first of its strides counts the matrices from one bfloat16 part of
a float32 to the next.
"""

from typing import Any

import numpy as np

from ...._codegen.target import Function
from ..access import index_type
from ..primitives import cuda, device, pointers, unrolled
from ..specs import BOX, SLICE_BYTES, SPLIT_SCALE, TENSOR_MAP_BYTES, WARP, HopperMatmulSpec
from ..tensor_cores import (
    arrive,
    copy_box,
    dynamic_shared,
    expect_bytes,
    group_multiplier,
    group_waiter,
    publish_barriers,
    start_barrier,
    tensor_maps,
    wait_for_phase,
)
from . import tasks
from .fragments import strip_writer

BOX_BYTES, BARRIER_BYTES = BOX * SLICE_BYTES, 8
# The parts of the two factors that are multiplied, smallest product first. Those left out are
# below float32's precision.
PART_PAIRS = {1: [(0, 0)], 3: [(2, 0), (0, 2), (1, 1), (1, 0), (0, 1), (0, 0)]}


def _slice_copier(spec: HopperMatmulSpec, factor: int) -> Function:
    """Return `copy((stage, barrier, line, k, matrix, per_part))` for all of a factor's parts."""
    boxes = spec.tile[factor] // BOX
    along_depth = spec.along_depth[factor]
    part_bytes = spec.part_bytes
    offset = factor * spec.tile[0] * SLICE_BYTES

    @device
    def copy(n: int, stage: int, full: int, first: int, k: int, matrix: int, per_part: int) -> int:
        part, box = n // boxes, n % boxes
        target, line = stage + offset + part * part_bytes + box * BOX_BYTES, first + box * BOX
        inner, outer = (
            (np.int32(k), np.int32(line)) if along_depth else (np.int32(line), np.int32(k))
        )
        tensor_map = tensor_maps(()) + factor * TENSOR_MAP_BYTES
        copy_box((target, tensor_map, inner, outer, matrix + part * per_part, full))
        return 0

    return unrolled(copy, spec.parts * boxes)


def _slice_multiplier(spec: HopperMatmulSpec) -> Function:
    """Return `start(strip, left, right)`, which starts a warpgroup on a slice."""
    left_step, right_step = (32 if along else 16 * SLICE_BYTES for along in spec.along_depth)
    offsets = tuple(
        (i * spec.part_bytes + step * left_step, j * spec.part_bytes + step * right_step)
        for i, j in PART_PAIRS[spec.parts]
        for step in range(4)
    )
    return group_multiplier(spec.element, spec.tile[1], spec.along_depth, offsets, spec.parts == 1)


def _summer(spec: HopperMatmulSpec, advance: Function) -> Function:
    """Return `sum_slices(ring, stage, phase, depth)`: a task's strip, the next stage and phase."""
    blocks, index, zero = spec.tile[1] // 8, index_type(spec.wide), np.float32(0)
    stage_bytes, right_at = spec.parts * spec.part_bytes, spec.tile[0] * SLICE_BYTES
    full_at = spec.stages * stage_bytes
    empty_at, unscale = full_at + spec.stages * BARRIER_BYTES, np.float32(SPLIT_SCALE**-2)
    start, finish, finish_previous = _slice_multiplier(spec), *(group_waiter(n) for n in (0, 1))
    zeros = unrolled(device(lambda j: (zero, zero, zero, zero)), blocks)

    @device
    def add(j: int, total: Any, more: Any) -> Any:
        a, b = total[j], more[j]
        return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]

    @device
    def scale(j: int, total: Any) -> Any:
        a = total[j]
        return a[0] * unscale, a[1] * unscale, a[2] * unscale, a[3] * unscale

    add_all, scale_all = unrolled(add, blocks), unrolled(scale, blocks)

    @device
    def start_slice(strip: Any, ring: int, group: int, stage: int, phase: int) -> Any:
        wait_for_phase((ring + full_at + stage * BARRIER_BYTES, phase))
        at = ring + stage * stage_bytes
        return start(strip, np.int32(at + group * BOX_BYTES), np.int32(at + right_at))

    @device
    def release(ring: int, stage: Any) -> None:
        if cuda.threadIdx.x & (WARP - 1) == 0:
            arrive((ring + empty_at + stage * BARRIER_BYTES,))

    @device
    def in_one_sum(ring: int, group: int, stage: Any, phase: int, depth: int) -> Any:
        strip, previous = zeros(()), np.int32(-1)
        while depth > 0:
            strip = finish_previous(start_slice(strip, ring, group, stage, phase))
            if previous >= 0:
                release(ring, previous)
            previous, (stage, phase), depth = stage, advance(stage, phase), index(depth - BOX)
        strip = finish(strip)
        release(ring, previous)
        return strip, stage, phase

    @device
    def slice_by_slice(ring: int, group: int, stage: int, phase: int, depth: int) -> Any:
        # Tensor cores truncate as they add, so their sums are kept short.
        total, strip = zeros(()), zeros(())
        while depth > 0:
            strip = finish(start_slice(strip, ring, group, stage, phase))
            release(ring, stage)
            total = add_all((total, strip))
            (stage, phase), depth = advance(stage, phase), index(depth - BOX)
        return scale_all((total,)), stage, phase

    return in_one_sum if spec.parts == 1 else slice_by_slice


def build(spec: HopperMatmulSpec) -> tuple[Any, tuple[Any, ...]]:
    (height, width), stages, index = spec.tile, spec.stages, index_type(spec.wide)
    stage_bytes = spec.parts * spec.part_bytes
    full_at = stages * stage_bytes
    empty_at = full_at + stages * BARRIER_BYTES
    multipliers, has_short_boxes = spec.threads - WARP, spec.has_short_boxes

    @device
    def advance(stage: int, phase: int) -> tuple[Any, Any]:
        if stage == stages - 1:
            return np.int32(0), np.int32(phase ^ 1)
        return np.int32(stage + 1), phase

    find_task = tasks.task_finder(height, width, spec.batch_rank, spec.wide)
    copy_left, copy_right = _slice_copier(spec, 0), _slice_copier(spec, 1)
    sum_slices, write = _summer(spec, advance), strip_writer(spec.result, width // 8)

    @device
    def produce(ring: int, sizes: Any, strides: Any, batch_axes: Any, batch_strides: Any) -> None:
        task, stage, phase = index(cuda.blockIdx.x), np.int32(0), np.int32(0)
        # Rows that are left out hold anything, but reach only results that are not stored.
        arriving = np.int32(stage_bytes - has_short_boxes * (BOX - sizes[0]) * SLICE_BYTES)
        while task < sizes[6]:
            matrices, top, start, k, depth = find_task(task, sizes, batch_axes, batch_strides)
            stop = index(k + depth)
            while k < stop:
                at, full = ring + stage * stage_bytes, ring + full_at + stage * BARRIER_BYTES
                # A new barrier counts as having ended the phase before its first.
                wait_for_phase((ring + empty_at + stage * BARRIER_BYTES, phase ^ 1))
                expect_bytes((full, arriving))
                copy_left((at, full, top, k, matrices[1], strides[1][0]))
                copy_right((at, full, start, k, matrices[2], strides[2][0]))
                (stage, phase), k = advance(stage, phase), index(k + BOX)
            task = index(task + cuda.gridDim.x)

    @device
    def consume(
        ring: int, sizes: Any, strides: Any, batch_axes: Any, batch_strides: Any, out: int
    ) -> None:
        warp = np.int32(cuda.threadIdx.x >> 5)
        task, stage, phase = index(cuda.blockIdx.x), np.int32(0), np.int32(0)
        while task < sizes[6]:
            offsets, top, start, _, depth = find_task(task, sizes, batch_axes, batch_strides)
            strip, stage, phase = sum_slices(ring, np.int32(warp >> 2), stage, phase, depth)
            row = index(top + 16 * warp)
            corner = out + offsets[0] + row * strides[0] + start * strides[1]
            write(strip, corner, strides, index(sizes[0] - row), index(sizes[2] - start))
            task = index(task + cuda.gridDim.x)

    @cuda.jit
    def hopper_matmul(
        sizes: Any, strides: Any, batch_axes: Any, batch_strides: Any, operands: Any, maps: int
    ) -> None:
        ring = np.int32((dynamic_shared() + 1023) & -1024)  # The swizzle repeats at this distance.
        if cuda.threadIdx.x == 0:
            for stage in range(stages):
                start_barrier((ring + full_at + stage * BARRIER_BYTES, 1))
                start_barrier((ring + empty_at + stage * BARRIER_BYTES, multipliers // WARP))
            publish_barriers(())
        cuda.syncthreads()
        if cuda.threadIdx.x < multipliers:
            consume(ring, sizes, strides[0], batch_axes, batch_strides, pointers(operands)[0])
        elif cuda.threadIdx.x == multipliers:
            produce(ring, sizes, strides, batch_axes, batch_strides)

    return hopper_matmul, tasks.parameters(spec)
