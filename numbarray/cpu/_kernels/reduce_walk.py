"""The walker that drives a reduction's loop kernel over outputs and parts of the axis."""

from ..._codegen.target import Function
from .lanes import (
    COLLAPSE,
    DIVISOR,
    FINISH,
    FRAME_HEADER,
    POSITION,
    POSITION_STEP,
    RESET,
    RESTORE,
    SAVE,
    SECOND_HALF,
    STATES,
    TARGET_ADDRESS,
    TARGET_STEP,
)
from .memory import call_kernel, stack_allocator, tuple_loader, words_at
from .specs import MAX_OPERANDS, ReduceWalkSpec
from .target import inlined, kernel
from .walk import advance

TABLE_HEADER = 14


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


def build(spec: ReduceWalkSpec) -> Function:
    allocate_frame = stack_allocator(8 * (FRAME_HEADER + 3 * MAX_OPERANDS))
    allocate_bases = stack_allocator(8 * MAX_OPERANDS)
    allocate_states = stack_allocator(2 * SECOND_HALF)
    read_two, read_six = tuple_loader(2), tuple_loader(6)

    @kernel
    def walk(arguments: int, start: int, stop: int) -> int:
        """A task reduces one part of the axis for one group of outputs.

        With several parts, each saves its states to the scratch that follows the operands, and
        one more task for each group, numbered after all the others, combines them.
        """
        operands, table = words_at(arguments + 8), words_at(arguments)[0]
        loop, count, along, lanes, width, last_extent = read_six(table, 0)
        parts, span, length, divisor, group_rank, reduced_rank = read_six(table, 6)
        saved_bytes, positions_offset = read_two(table, 12)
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
                saved = operands[count + 1] + group * parts * saved_bytes
                frame[TARGET_STEP] = positions_offset
                if part < parts:
                    frame[TARGET_ADDRESS] = saved + part * saved_bytes
                    call_kernel(loop, frame_address, SAVE, outputs)
                    continue
                for other in range(parts):
                    frame[TARGET_ADDRESS] = saved + other * saved_bytes
                    call_kernel(loop, frame_address, RESTORE, outputs)
            frame[TARGET_ADDRESS], frame[TARGET_STEP] = bases[0], lane_strides[0]
            call_kernel(loop, frame_address, FINISH, outputs)
        return 0

    return walk
