"""The reduction kernel.

A block computes `slots` outputs, with `lanes` threads for each. A long axis is also cut into parts,
one for each row of the grid. Their partial results are combined by the last block to finish (a
last-block reduction), or else by a second launch of the same kernel. No sum is atomic, so the order
of each is fixed.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from ..._codegen.reducers import Reducer, fold_leaf, reducer
from ..._codegen.source import Source, scalar_function
from ..._codegen.target import Function
from ..._scalar.primitives import Scalar
from .access import divider, index_type, locator, reader, row_bases, words
from .atomics import arrive
from .elementwise import evaluate_groups
from .primitives import (
    TARGET,
    cuda,
    device,
    loader,
    pointers,
    shared_allocator,
    shared_loader,
    shared_storer,
    shuffler,
    storer,
)
from .specs import COUNTER_BYTES, LAST_BLOCK_COUNTERS, THREADS, WARP, ReduceSpec


@cache
def _masker(steps: Reducer, wide: bool) -> Function:
    index, identity = index_type(wide), steps.identity[0]

    @device
    def masked(value: Scalar, g: int, k: int, place: Any) -> Scalar:
        _, first, step, stop = place
        return value if index(first + g * step + k) < stop else identity

    return masked


def _leaf_function(spec: ReduceSpec, steps: Reducer, whole: bool) -> Function:
    """Return `leaf(bases, strides, place)`: a thread's groups folded, and the winner's position."""
    width, groups, masked = spec.width, spec.groups, _masker(steps, spec.wide)
    source = Source(TARGET, "bases, strides, place")
    inputs = [
        source.call(
            reader(dtype, access, width, groups, spec.reduced_rank, spec.wide, whole),
            f"(bases[{i}], strides[{i}], place)",
        )
        for i, (dtype, access) in enumerate(zip(spec.expression.inputs, spec.accesses, strict=True))
    ]
    numbers = [source.call(np.int32, str(number)) for number in range(max(width, groups))]
    positions = [f"place[1] + {g} * place[2] + {k}" for g in range(groups) for k in range(width)]
    values = [
        value if whole else source.call(masked, value, numbers[g], numbers[k], "place")
        for g, group in enumerate(evaluate_groups(source, spec.expression, inputs, width, groups))
        for k, value in enumerate(group)
    ]
    return source.finish(fold_leaf(source, steps, values, positions))


@cache
def _block_combiner(steps: Reducer, along: bool) -> Function:
    """Return `combine_lanes(state, lane, lanes, slots)`. Lane 0 gets the result for its output."""
    combine, is_arg_reduction = steps.combine, steps.is_arg_reduction
    first, second = steps.state_dtypes
    shuffle_value, shuffle_position = shuffler(first), shuffler(second)
    allocate_values = shared_allocator(first, THREADS)
    allocate_positions = shared_allocator(second, THREADS)
    put_value, get_value = shared_storer(first), shared_loader(first, 1)
    put_position, get_position = shared_storer(second), shared_loader(second, 1)

    @device
    def combine_lanes(state: Any, lane: int, lanes: int, slots: int) -> Any:
        left, number, distance = np.int32(lanes), np.int32(lane), np.int32(slots)
        if along:
            for power in range(5):
                bit = np.int32(1 << power)
                if bit < lanes:
                    position = shuffle_position(state[1], bit) if is_arg_reduction else state[1]
                    state = combine(state, (shuffle_value(state[0], bit), position))
            left, number, distance = np.int32(left >> 5), np.int32(number >> 5), np.int32(WARP)
        # The rest is a tree in shared memory, whose upper half joins its lower half each round.
        values, positions, thread = allocate_values(), allocate_positions(), cuda.threadIdx.x
        while left > 1:
            pairs = np.int32(left >> 1)
            left = np.int32(left - pairs)
            if number >= left and number < left + pairs:
                put_value(values, thread, state[0])
                if is_arg_reduction:
                    put_position(positions, thread, state[1])
            cuda.syncthreads()
            if number < pairs:
                other = np.int32(thread + left * distance)
                position = get_position(positions, other)[0] if is_arg_reduction else state[1]
                state = combine(state, (get_value(values, other)[0], position))
        return state

    return combine_lanes


@device
def _finishes_last(scratch: int) -> bool:
    """Among the blocks that have the same outputs. Their counters lie just before the scratch."""
    cuda.syncthreads()
    is_last, others = False, np.int32(cuda.gridDim.y - 1)
    if cuda.threadIdx.x == 0:
        counter = scratch + (cuda.blockIdx.x - LAST_BLOCK_COUNTERS) * COUNTER_BYTES
        is_last = arrive(counter, (others,)) == others
    return cuda.syncthreads_or(np.int32(is_last)) != 0


def build(spec: ReduceSpec) -> tuple[Any, tuple[Any, ...]]:
    steps = reducer(TARGET, spec.reducer, spec.expression.output_dtypes[0], spec.wide)
    identity, accumulate, is_arg_reduction = (
        steps.identity,
        steps.accumulate,
        steps.is_arg_reduction,
    )
    along = spec.along
    width = spec.width
    groups = spec.groups
    wide = spec.wide
    count = len(spec.accesses)
    index, divide, locate = index_type(wide), divider(wide), locator(spec.kept_rank, wide)
    whole_leaf, last_leaf = _leaf_function(spec, steps, True), _leaf_function(spec, steps, False)
    combine_lanes = _block_combiner(steps, along)
    epilogue, result_part = scalar_function(TARGET, spec.epilogue), int(is_arg_reduction)
    store_result = storer(spec.epilogue.output_dtypes[0])
    first, second = steps.state_dtypes
    load_value, store_value = loader(first), storer(first)
    load_position, store_position = loader(second), storer(second)
    state_bytes, position_at, no_position = spec.state_bytes, spec.state_bytes // 2, identity[1]

    source = Source(TARGET, "operands, row, axes, strides")
    bases_of = source.finish(row_bases(source, spec.accesses, locate, first=1))

    @device
    def saved_at(scratch: int, output: int, outputs: int, part: int, parts: int) -> int:
        return scratch + (output * parts + part if along else part * outputs + output) * state_bytes

    @cuda.jit
    def reduce(
        sizes: Any,
        per_row: Any,
        divisor: float,
        kept_axes: Any,
        kept_strides: Any,
        axes: Any,
        strides: Any,
        operands: Any,
    ) -> None:
        outputs, length, span, lanes, slots, parts_out, parts_in, uses_last_block = sizes
        arrays = pointers(operands)
        target, scratch = arrays[0], arrays[-1]
        row, column = divide(index(cuda.threadIdx.x), per_row)
        slot, lane = (row, column) if along else (column, row)
        output = index(index(cuda.blockIdx.x) * slots + slot)
        is_busy, state = output < outputs and lane < lanes, identity
        if is_busy and not parts_in:
            bases = bases_of(arrays, output, kept_axes, kept_strides)
            start, step = index(index(cuda.blockIdx.y) * span), index(lanes * width)
            stop = index(start + min(span, index(length - start)))
            first = index(start + lane * width)
            last_whole = index(stop - (groups - 1) * step - width)
            while first <= last_whole:
                value, winner = whole_leaf(bases, strides, (axes, first, step, stop))
                state = accumulate(state, value, winner)
                first = index(first + groups * step)
            if first < stop:
                value, winner = last_leaf(bases, strides, (axes, first, step, stop))
                state = accumulate(state, value, winner)

        if parts_out > 1:
            state = combine_lanes(state, lane, lanes, slots)
            if is_busy and lane == 0:
                at = saved_at(scratch, output, outputs, index(cuda.blockIdx.y), parts_out)
                store_value(at, state[0])
                if is_arg_reduction:
                    store_position(at + position_at, state[1])
            if not (uses_last_block and _finishes_last(scratch)):
                return
            state, parts_in = identity, parts_out

        part = lane
        while part < parts_in and is_busy:
            at = saved_at(scratch, output, outputs, part, parts_in)
            position = load_position(at + position_at) if is_arg_reduction else no_position
            state = accumulate(state, load_value(at), position)
            part = index(part + lanes)
        state = combine_lanes(state, lane, lanes, slots)
        if is_busy and lane == 0:
            result = epilogue(state[result_part], divisor)
            store_result(target + locate(output, kept_axes, kept_strides[0]), result)

    return reduce, (
        *(words(wide, 8), words(wide, 3), types.float64),
        *(words(wide, spec.kept_rank, 3), words(wide, count + 1, spec.kept_rank)),
        *(words(wide, spec.reduced_rank, 3), words(wide, count, spec.reduced_rank)),
    )
