"""Reductions: the loop kernel that updates running results side by side.

Running results ("lanes") are independent, so LLVM vectorizes across them without reordering any
sum. *Across* the reduced axis, each lane is one output. *Along* it, a row is cut into pieces as
wide as the lanes, which are combined at the end.
"""

from typing import Any

from ..._codegen.reducers import Reducer, fold_leaf, reducer
from ..._codegen.source import Source, scalar_function
from ..._codegen.target import Function
from ..._logic.dtypes import DType
from ..._scalar.primitives import from_bits as bits_to_float
from .elementwise import ELEMENT_PARAMETERS, operand_value
from .memory import loader, prefetch, stack_allocator, storer, tuple_loader
from .specs import LANE_BYTES, LEAF, STRIDED_LANES, ReduceSpec
from .target import TARGET, inlined, kernel

# The loop kernel gets (frame, command or number of rows to accumulate, number of lanes).
RESET, COLLAPSE, SAVE, RESTORE, FINISH = range(-5, 0)
# The words of a frame. Each input's address and its two strides follow them.
STATES, TARGET_ADDRESS, TARGET_STEP, DIVISOR, POSITION, POSITION_STEP = range(6)
FRAME_HEADER = 6
PIECE_BYTES = 512  # Wide rows are reduced in pieces, between which the next rows are asked for.
PREFETCH_BYTES = 4096
# A state's second half lies this far on; not a multiple of 4096, which would share cache sets.
SECOND_HALF = LANE_BYTES + 1024


def _leaf_function(element: Function, steps: Reducer) -> Function:
    source = Source(TARGET, f"{ELEMENT_PARAMETERS}, position, step")
    values = [source.call(element, f"bases, down, across, row + {i}, column") for i in range(LEAF)]
    positions = [f"position + {i} * step" for i in range(LEAF)]
    return source.finish(fold_leaf(source, steps, values, positions))


def _element_function(spec: ReduceSpec) -> Function:
    source = Source(TARGET, ELEMENT_PARAMETERS)
    inputs = [
        operand_value(source, i, dtype, spec.steps[i], spec.positions[i])
        for i, dtype in enumerate(spec.expression.inputs)
    ]
    return source.finish(*source.evaluate(spec.expression, inputs))


@inlined
def _stage_nothing(
    stage: int, bases: Any, down: Any, across: Any, row: int, rows: int, lanes: int
) -> Any:
    return bases


def _through_stage(element: Function, dtype: DType) -> tuple[Function, Function]:
    """Return a new `element`, and the `stage` that copies a leaf's rows to where it reads them.

    LLVM will not vectorize a search over strided elements, and scalar comparisons mispredict.
    """
    load, store, size = loader(dtype, "stage"), storer(dtype, "stage"), dtype.itemsize

    @inlined
    def staged_element(stage: int, down: Any, across: Any, row: int, lane: int) -> Any:
        return load(stage, ((row & (LEAF - 1)) * STRIDED_LANES + lane) * size)

    @inlined
    def fill(
        stage: int, bases: Any, down: Any, across: Any, row: int, rows: int, lanes: int
    ) -> int:
        for lane in range(lanes):
            for i in range(rows):
                value = element(bases, down, across, row + i, lane)
                store(stage, (i * STRIDED_LANES + lane) * size, value)
        return stage

    return staged_element, fill


def build(spec: ReduceSpec) -> Function:
    steps = reducer(TARGET, spec.reducer, spec.expression.output_dtypes[0], spec.wide)
    identity, accumulate, combine = steps.identity, steps.accumulate, steps.combine
    element, stage = _element_function(spec), _stage_nothing
    if steps.locates and None in spec.steps:
        element, stage = _through_stage(element, steps.state_dtypes[0])
    leaf = _leaf_function(element, steps)
    epilogue, result_part = scalar_function(TARGET, spec.epilogue), int(steps.locates)
    store_result = storer(spec.epilogue.output_dtypes[0])
    from_bits = TARGET.bind(bits_to_float)

    first, second = steps.state_dtypes
    load_first, store_first = loader(first, "first"), storer(first, "first")
    load_second, store_second = loader(second, "second"), storer(second, "second")
    locates, index = steps.locates, second.type
    first_size, second_size = first.itemsize, second.itemsize
    count, allocate_stage = len(spec.steps), stack_allocator(LEAF * STRIDED_LANES * first_size)
    read, read_header = tuple_loader(count), tuple_loader(FRAME_HEADER)

    @inlined
    def get(states: int, lane: int) -> tuple:
        return (
            load_first(states, lane * first_size),
            load_second(states, SECOND_HALF + lane * second_size),
        )

    @inlined
    def put(states: int, lane: int, state: tuple) -> None:
        store_first(states, lane * first_size, state[0])
        store_second(states, SECOND_HALF + lane * second_size, state[1])

    itemsize = spec.expression.inputs[0].itemsize
    is_dense, piece = spec.steps[0] == itemsize, max(STRIDED_LANES, PIECE_BYTES // itemsize)

    @inlined
    def fetch_ahead(next_leaf: int, pitch: int, lanes: int, first: int, last: int) -> None:
        """Fetch a share of the next leaf's rows, in the order that they have in memory."""
        row, lane = divmod(first * LEAF, lanes)
        at, left = row * pitch + lane * itemsize, (lanes - lane) * itemsize
        for _ in range(0, (last - first) * LEAF * itemsize, 64):
            prefetch(next_leaf, at)
            at, left = at + 64, left - 64
            if left <= 0:
                at, left = at + left + pitch - lanes * itemsize, lanes * itemsize

    @kernel
    def reduce(frame: int, rows: int, lanes: int) -> int:
        states, target, step, divisor, origin, pace = read_header(frame, 0)
        if rows >= 0:
            bases = read(frame, FRAME_HEADER)
            down, across = read(frame, FRAME_HEADER + count), read(frame, FRAME_HEADER + 2 * count)
            whole = rows - rows % LEAF
            room = allocate_stage()
            for row in range(0, whole, LEAF):
                # A leaf reads these bytes out of order, which defeats the hardware's prefetcher.
                if down[0] == lanes * across[0] and 0 < down[0] <= PREFETCH_BYTES // LEAF:
                    for offset in range(0, LEAF * down[0], 64):
                        prefetch(bases[0], row * down[0] + offset + PREFETCH_BYTES)
                source = stage(room, bases, down, across, row, LEAF, lanes)
                for first in range(0, lanes, piece):
                    last = min(first + piece, lanes)
                    if is_dense and lanes > piece and row + 2 * LEAF <= rows:
                        fetch_ahead(bases[0] + (row + LEAF) * down[0], down[0], lanes, first, last)
                    for lane in range(first, last):
                        value, position = leaf(
                            source, down, across, row, lane, origin + row * pace, pace
                        )
                        put(states, lane, accumulate(get(states, lane), value, position))
            source = stage(room, bases, down, across, whole, rows - whole, lanes)
            for row in range(whole, rows):
                for lane in range(lanes):
                    value = element(source, down, across, row, lane)
                    put(states, lane, accumulate(get(states, lane), value, origin + row * pace))
        elif rows == RESET:
            for lane in range(lanes):
                put(states, lane, identity)
        elif rows == COLLAPSE:
            if locates:  # So far each lane has held the position of its piece's start.
                for lane in range(lanes):
                    value, position = get(states, lane)
                    put(states, lane, (value, index(position + lane)))
            while lanes > 1:
                pairs = lanes // 2
                lanes -= pairs
                for lane in range(pairs):
                    put(states, lane, combine(get(states, lane), get(states, lanes + lane)))
        elif rows == SAVE:  # The values, and `step` bytes on, any positions.
            for lane in range(lanes):
                state = get(states, lane)
                store_first(target, lane * first_size, state[0])
                if locates:
                    store_second(target, step + lane * second_size, state[1])
        elif rows == RESTORE:
            for lane in range(lanes):
                value = load_first(target, lane * first_size)
                position = load_second(target, step + lane * second_size) if locates else 0
                put(states, lane, accumulate(get(states, lane), value, position))
        else:
            for lane in range(lanes):
                result = epilogue(get(states, lane)[result_part], from_bits(divisor))
                store_result(target, lane * step, result)
        return 0

    return reduce
