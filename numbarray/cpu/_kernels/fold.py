"""The loop kernels that apply any binary operation along a line, and keep only the last result."""

from typing import Any

from ..._codegen.source import Source, binary_function
from ..._codegen.target import Function
from ..._ir import dtypes
from .elementwise import ELEMENT_PARAMETERS, operand_value
from .fold_line import line_folder
from .memory import loader, storer, tuple_loader, words_at
from .running_steps import serial_name
from .specs import FoldSpec
from .target import TARGET, inlined, kernel

OUT, START, VALUES, FLAGS = range(4)


def _reader(spec: FoldSpec, operand: int) -> Function:
    source = Source(TARGET, ELEMENT_PARAMETERS)
    if operand >= len(spec.steps):
        return source.finish("True")
    dtype = dtypes.BOOL if operand == FLAGS else spec.dtype
    return source.finish(operand_value(source, operand, dtype, spec.steps[operand], False))


def _segment_folder(spec: FoldSpec) -> Function:
    """Operands: the output, the values, the starts, three words, and the segment's number."""
    load, store, read, read_words = (
        loader(spec.dtype),
        storer(spec.dtype),
        tuple_loader(5),
        tuple_loader(3),
    )
    fold_line = line_folder(spec.operation, spec.dtype, spec.steps[0])

    @kernel
    def fold_segments(frame: int, rows: int, columns: int) -> int:
        bases, down, across = read(frame, 0), read(frame, 5), read(frame, 10)
        starts, (count, length, stride) = words_at(bases[2]), read_words(bases[3], 0)
        for row in range(rows):
            out, values = bases[0] + row * down[0], bases[1] + row * down[1]
            number = bases[4] + row * down[4]
            for _ in range(columns):
                # The starts were checked, but another thread may have written them since.
                start = min(max(starts[number], 0), length - 1)
                stop = min(starts[number + 1], length) if number + 1 < count else length
                first = load(values, start * stride)
                store(out, 0, fold_line(first, values, stride, start + 1, max(stop, start + 1)))
                out, values, number = out + across[0], values + across[1], number + across[4]
        return 0

    return fold_segments


def build(spec: FoldSpec) -> Function:
    if spec.form == "segments":
        return _segment_folder(spec)
    dtype, count, along = spec.dtype, len(spec.steps), spec.form == "along"
    name = serial_name(spec.operation, dtype) if along else spec.operation
    combine, read, has_flags = (
        binary_function(TARGET, name, dtype),
        tuple_loader(count),
        count > FLAGS,
    )
    start_at, value_at, flag_at = (_reader(spec, operand) for operand in (START, VALUES, FLAGS))
    get, put, out_step = loader(dtype, "output"), storer(dtype), spec.steps[OUT]
    fold_line = line_folder(spec.operation, dtype, spec.steps[VALUES])

    @inlined
    def step(running: Any, bases: Any, down: Any, across: Any, row: int, column: int) -> Any:
        result = combine(running, value_at(bases, down, across, row, column))
        return result if flag_at(bases, down, across, row, column) else running

    @kernel
    def along_rows(frame: int, rows: int, columns: int) -> int:
        bases, down, across = read(frame, 0), read(frame, count), read(frame, 2 * count)
        for row in range(rows):
            running = start_at(bases, down, across, row, 0)
            if has_flags:
                for column in range(columns):
                    running = step(running, bases, down, across, row, column)
            else:
                values = bases[VALUES] + row * down[VALUES]
                running = fold_line(running, values, across[VALUES], 0, columns)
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

    return along_rows if along else down_columns
