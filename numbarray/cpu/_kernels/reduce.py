"""Reductions: a loop kernel that updates running results side by side, and its walker.

Running results ("lanes") are independent, so LLVM vectorizes across them without reordering any
sum. *Across* the reduced axis, each lane is one output. *Along* it, a row is cut into pieces as
wide as the lanes, which are combined at the end.
"""

from ..._codegen.reducers import Reducer, fold_leaf, reducer
from ..._codegen.source import Source, scalar_function
from ..._codegen.target import Function
from ..._scalar.primitives import from_bits as bits_to_float
from .elementwise import ELEMENT_PARAMETERS, offset_of
from .memory import call_kernel, loader, prefetch, stack_allocator, storer, tuple_loader, words_at
from .specs import LEAF, MAX_LANES, MAX_OPERANDS, STATE_BYTES, ReduceSpec, ReduceWalkSpec
from .target import TARGET, inlined, kernel
from .walk import advance

# The loop kernel gets (frame, command or number of rows to accumulate, number of lanes).
RESET, COLLAPSE, SAVE, RESTORE, FINISH = range(-5, 0)
# The words of a frame. Each input's address and its two strides follow them.
STATES, TARGET_ADDRESS, TARGET_STEP, DIVISOR, POSITION, POSITION_STEP = range(6)
FRAME_HEADER = 6
TABLE_HEADER = 12
PREFETCH_BYTES = 4096
# A state's second half lies this far on; not a multiple of 4096, which would share cache sets.
SECOND_HALF = MAX_LANES * STATE_BYTES // 2 + 1024


def _leaf_function(element: Function, steps: Reducer) -> Function:
    source = Source(TARGET, f"{ELEMENT_PARAMETERS}, position, step")
    values = [source.call(element, f"bases, down, across, row + {i}, column") for i in range(LEAF)]
    positions = [f"position + {i} * step" for i in range(LEAF)]
    return source.finish(fold_leaf(source, steps, values, positions))


def _element_function(spec: ReduceSpec) -> Function:
    source = Source(TARGET, ELEMENT_PARAMETERS)
    inputs = [
        source.call(loader(dtype), f"bases[{i}]", offset_of(i, step))
        for i, (dtype, step) in enumerate(zip(spec.expression.inputs, spec.steps, strict=True))
    ]
    return source.finish(*source.evaluate(spec.expression, inputs))


def build(spec: ReduceSpec) -> Function:
    steps = reducer(TARGET, spec.reducer, spec.expression.output_dtypes[0], spec.wide)
    identity, accumulate, combine = steps.identity, steps.accumulate, steps.combine
    element = _element_function(spec)
    leaf = _leaf_function(element, steps)
    epilogue, result_part = scalar_function(TARGET, spec.epilogue), int(steps.locates)
    store_result = storer(spec.epilogue.output_dtypes[0])
    from_bits = TARGET.bind(bits_to_float)

    first, second = steps.state_dtypes
    load_first, store_first = loader(first, "first"), storer(first, "first")
    load_second, store_second = loader(second, "second"), storer(second, "second")
    locates, index = steps.locates, second.type
    first_size, second_size = first.itemsize, second.itemsize
    count = len(spec.steps)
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

    @kernel
    def reduce(frame: int, rows: int, lanes: int) -> int:
        states, target, step, divisor, origin, pace = read_header(frame, 0)
        if rows >= 0:
            bases = read(frame, FRAME_HEADER)
            down, across = read(frame, FRAME_HEADER + count), read(frame, FRAME_HEADER + 2 * count)
            whole = rows - rows % LEAF
            for row in range(0, whole, LEAF):
                # A leaf reads these bytes out of order, which defeats the hardware's prefetcher.
                if down[0] == lanes * across[0] and 0 < down[0] <= PREFETCH_BYTES // LEAF:
                    for offset in range(0, LEAF * down[0], 64):
                        prefetch(bases[0], row * down[0] + offset + PREFETCH_BYTES)
                for lane in range(lanes):
                    value, position = leaf(
                        bases, down, across, row, lane, origin + row * pace, pace
                    )
                    put(states, lane, accumulate(get(states, lane), value, position))
            for row in range(whole, rows):
                for lane in range(lanes):
                    value = element(bases, down, across, row, lane)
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
        elif rows == SAVE:
            for lane in range(lanes):
                state = get(states, lane)
                store_first(target, lane * step, state[0])
                store_second(target, lane * step + STATE_BYTES // 2, state[1])
        elif rows == RESTORE:
            for lane in range(lanes):
                value = load_first(target, lane * step)
                position = load_second(target, lane * step + STATE_BYTES // 2)
                put(states, lane, accumulate(get(states, lane), value, position))
        else:
            for lane in range(lanes):
                result = epilogue(get(states, lane)[result_part], from_bits(divisor))
                store_result(target, lane * step, result)
        return 0

    return reduce


@inlined
def _accumulate_run(
    loop: int, frame_address: int, count: int, length: int, lanes: int, along: int
) -> None:
    """Accumulate `length` elements of the innermost reduced axis."""
    if not along:
        call_kernel(loop, frame_address, length, lanes)
        return
    frame = words_at(frame_address)
    rows, rest = divmod(length, lanes)
    call_kernel(loop, frame_address, rows, lanes)
    if rest:
        for operand in range(count):
            frame[FRAME_HEADER + operand] += rows * frame[FRAME_HEADER + count + operand]
        frame[POSITION] += rows * lanes
        call_kernel(loop, frame_address, 1, rest)


def build_walker(spec: ReduceWalkSpec) -> Function:
    allocate_frame = stack_allocator(8 * (FRAME_HEADER + 3 * MAX_OPERANDS))
    allocate_bases = stack_allocator(8 * MAX_OPERANDS)
    allocate_states = stack_allocator(2 * SECOND_HALF)
    read_six = tuple_loader(6)

    @kernel
    def walk(arguments: int, start: int, stop: int) -> int:
        """A task reduces one part of the axis for one group of outputs.

        With several parts, each saves its states to the scratch that follows the operands, and
        one more task for each group, numbered after all the others, combines them.
        """
        operands, table = words_at(arguments + 8), words_at(arguments)[0]
        loop, count, along, lanes, width, last_extent = read_six(table, 0)
        parts, span, length, divisor, group_rank, reduced_rank = read_six(table, 6)
        lane_strides = words_at(table + 8 * TABLE_HEADER)
        group_axes = table + 8 * (TABLE_HEADER + count + 1)
        reduced_axes = group_axes + 8 * group_rank * (count + 2)
        inner = words_at(reduced_axes)
        groups = 1
        for axis in range(group_rank):
            groups *= words_at(group_axes)[axis * (count + 2)]

        frame_address = allocate_frame()
        frame, inputs = words_at(frame_address), words_at(frame_address + 8 * FRAME_HEADER)
        bases = words_at(allocate_bases())
        frame[STATES], frame[DIVISOR] = allocate_states(), divisor
        frame[POSITION_STEP] = lanes if along else 1
        for i in range(count):
            inputs[count + i] = inner[1 + i] * (lanes if along else 1)
            inputs[2 * count + i] = inner[1 + i] if along else lane_strides[1 + i]

        for task in range(start, stop):
            part, group = divmod(task, groups)
            for operand in range(count + 1):
                bases[operand] = operands[operand]
            advance(bases, count + 1, group_axes, group_rank, group)
            outputs = min(width, last_extent - group % words_at(group_axes)[0] * width)
            used = lanes if along else outputs
            call_kernel(loop, frame_address, RESET, used)

            position, end = part * span, min(length, (part + 1) * span)
            while position < end:
                for i in range(count):
                    inputs[i] = bases[1 + i]
                advance(inputs, count, reduced_axes, reduced_rank, position)
                run = min(end - position, inner[0] - position % inner[0])
                frame[POSITION] = position
                _accumulate_run(loop, frame_address, count, run, used, along)
                position += run
            if along:
                call_kernel(loop, frame_address, COLLAPSE, used)

            if parts > 1:
                saved = operands[count + 1] + group * parts * width * STATE_BYTES
                frame[TARGET_STEP] = STATE_BYTES
                if part < parts:
                    frame[TARGET_ADDRESS] = saved + part * width * STATE_BYTES
                    call_kernel(loop, frame_address, SAVE, outputs)
                    continue
                for other in range(parts):
                    frame[TARGET_ADDRESS] = saved + other * width * STATE_BYTES
                    call_kernel(loop, frame_address, RESTORE, outputs)
            frame[TARGET_ADDRESS], frame[TARGET_STEP] = bases[0], lane_strides[0]
            call_kernel(loop, frame_address, FINISH, outputs)
        return 0

    return walk
