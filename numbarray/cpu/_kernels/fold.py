"""The loop kernels that apply any binary operation along a line, and keep only the last result."""

from typing import Any

from ..._codegen.source import Source, binary_function
from ..._codegen.target import Function
from ..._ir import dtypes
from .elementwise import ELEMENT_PARAMETERS, operand_value
from .memory import loader, stack_allocator, storer, tuple_loader
from .running_steps import serial_name
from .specs import FoldSpec
from .target import TARGET, inlined, kernel

OUT, START, VALUES, FLAGS = range(4)
# A line that may be reordered is folded in this many lanes, if each gets enough of its values.
MOST_LANES, FEWEST_LANES, VALUES_PER_LANE = 256, 16, 8


def _reader(spec: FoldSpec, operand: int) -> Function:
    source = Source(TARGET, ELEMENT_PARAMETERS)
    if operand >= len(spec.steps):
        return source.finish("True")
    dtype = dtypes.BOOL if operand == FLAGS else spec.dtype
    return source.finish(operand_value(source, operand, dtype, spec.steps[operand], False))


def build(spec: FoldSpec) -> Function:
    dtype, count, size = spec.dtype, len(spec.steps), spec.dtype.itemsize
    name = serial_name(spec.operation, dtype) if spec.along else spec.operation
    combine, read = binary_function(TARGET, name, dtype), tuple_loader(count)
    start_at, value_at, flag_at = (_reader(spec, operand) for operand in (START, VALUES, FLAGS))
    get, put, out_step = loader(dtype, "output"), storer(dtype), spec.steps[OUT]
    allocate_lanes, in_any_order = stack_allocator(MOST_LANES * size), spec.in_any_order

    @inlined
    def step(running: Any, bases: Any, down: Any, across: Any, row: int, column: int) -> Any:
        result = combine(running, value_at(bases, down, across, row, column))
        return result if flag_at(bases, down, across, row, column) else running

    @inlined
    def in_lanes(running: Any, bases: Any, down: Any, across: Any, row: int, columns: int) -> Any:
        """Return the running result, and how many columns it has taken in."""
        lanes, width = allocate_lanes(), min(MOST_LANES, columns // VALUES_PER_LANE & -FEWEST_LANES)
        for lane in range(width):
            put(lanes, lane * size, value_at(bases, down, across, row, lane))
        done = width
        while width and done + width <= columns:
            for lane in range(width):
                result = step(get(lanes, lane * size), bases, down, across, row, done + lane)
                put(lanes, lane * size, result)
            done += width
        for lane in range(width):
            running = combine(running, get(lanes, lane * size))
        return running, done

    @kernel
    def along_rows(frame: int, rows: int, columns: int) -> int:
        bases, down, across = read(frame, 0), read(frame, count), read(frame, 2 * count)
        for row in range(rows):
            running, done = start_at(bases, down, across, row, 0), 0
            if in_any_order:
                running, done = in_lanes(running, bases, down, across, row, columns)
            for column in range(done, columns):
                running = step(running, bases, down, across, row, column)
            put(bases[OUT], row * down[OUT], running)
        return 0

    @kernel
    def down_columns(frame: int, rows: int, columns: int) -> int:
        bases, down, across = read(frame, 0), read(frame, count), read(frame, 2 * count)
        out, pace = bases[OUT], across[OUT] if out_step is None else out_step
        for column in range(columns):
            put(out, column * pace, start_at(bases, down, across, 0, column))
        for row in range(rows):
            for column in range(columns):
                result = step(get(out, column * pace), bases, down, across, row, column)
                put(out, column * pace, result)
        return 0

    return along_rows if spec.along else down_columns
