"""The elementwise loop kernel."""

from typing import Any

import numpy as np

from ..._codegen.source import Source
from ..._codegen.target import Function
from ..._ir.dtypes import BOOL, DType, widened
from ..._ir.expression import Expression, Step
from . import complex_loop
from .math_loop import PIECE, math_loop
from .memory import loader, storer, tuple_loader
from .specs import ElementwiseSpec, InnerStride, ReduceSpec
from .target import TARGET, inlined, kernel
from .vector_math import IS_USUAL, SPECIALISTS, USUAL

ELEMENT_PARAMETERS = "bases, down, across, row, column"


def place_of(operand: int, step: InnerStride) -> tuple[str, str]:
    """The text of an element's base and offset, in terms of ELEMENT_PARAMETERS."""
    across = f"across[{operand}]" if step is None else step
    return f"bases[{operand}]", f"row * down[{operand}] + column * {across}"


def operand_value(
    source: Source, operand: int, dtype: DType, step: InnerStride, is_position: bool
) -> str:
    place = place_of(operand, step)
    return " + ".join(place) if is_position else source.call(loader(dtype), *place)


def input_values(source: Source, spec: ElementwiseSpec | ReduceSpec) -> list[str]:
    first = len(spec.steps) - len(spec.expression.inputs)  # Any outputs come before them.
    return [
        operand_value(source, first + i, dtype, spec.steps[first + i], spec.positions[i])
        for i, dtype in enumerate(spec.expression.inputs)
    ]


def _element_function(spec: ElementwiseSpec, expression: Expression) -> Function:
    source = Source(TARGET, ELEMENT_PARAMETERS)
    for i, result in enumerate(source.evaluate(expression, input_values(source, spec))):
        source.call(storer(expression.output_dtypes[i]), *place_of(i, spec.steps[i]), result)
    return source.finish()


def _for_usual_arguments(expression: Expression) -> tuple[Expression, Expression] | None:
    """Its form for usual arguments, if it has one, and their tests. See `vector_math`."""
    steps, tests = list(expression.steps), []
    for number, (name, arguments, dtype) in enumerate(expression.steps):
        if (USUAL.format(name), widened(dtype).name) in SPECIALISTS:
            steps[number] = Step(USUAL.format(name), arguments, dtype)
            tests.append(Step(IS_USUAL.format(name), arguments, BOOL))
    if not tests:
        return None
    inputs = range(len(expression.inputs))
    verdicts = range(len(inputs) + len(steps), len(inputs) + len(steps) + len(tests))
    tested = expression._replace(steps=(*steps, *tests))
    return expression._replace(steps=tuple(steps)), tested.part(inputs, verdicts)


def _math_row(spec: ElementwiseSpec, element: Function) -> Function:
    if not (forms := _for_usual_arguments(spec.expression)):
        return math_loop(element, spec)
    usually, generally = math_loop(_element_function(spec, forms[0]), spec), math_loop(element)
    source = Source(TARGET, ELEMENT_PARAMETERS)
    is_usual = source.finish(" & ".join(source.evaluate(forms[1], input_values(source, spec))))

    @inlined
    def in_pieces(bases: Any, down: Any, across: Any, row: int, start: int, stop: int) -> None:
        """A piece is tested before any of it is stored, since an output may be an input."""
        while start < stop:
            end, are_usual = min(start + PIECE, stop), True
            for column in range(start, end):
                are_usual &= is_usual(bases, down, across, row, column)
            if are_usual:
                usually(bases, down, across, row, start, end)
            else:
                generally(bases, down, across, row, start, end)
            start = end

    return in_pieces


def _row_function(spec: ElementwiseSpec) -> Function:
    expression, element = spec.expression, _element_function(spec, spec.expression)
    is_math = any((name, widened(dtype).name) in SPECIALISTS for name, _, dtype in expression.steps)
    if is_math and not expression.has_user_operation:  # That must not be given a wrong value.
        return _math_row(spec, element)

    @inlined
    def plainly(bases: Any, down: Any, across: Any, row: int, start: int, stop: int) -> None:
        for column in range(start, stop):
            element(bases, down, across, row, column)

    if not complex_loop.fits(spec):
        return plainly
    in_vectors = complex_loop.complex_loop(spec)

    @inlined
    def in_pairs(bases: Any, down: Any, across: Any, row: int, start: int, stop: int) -> None:
        plainly(bases, down, across, row, in_vectors(bases, down, row, start, stop), stop)

    return in_pairs


def build(spec: ElementwiseSpec) -> Function:
    do_row, count = _row_function(spec), len(spec.steps)
    read = tuple_loader(count)

    @kernel
    def elementwise(frame: int, rows: int, columns: int) -> int:
        bases, down, across = read(frame, 0), read(frame, count), read(frame, 2 * count)
        for row in range(rows):
            do_row(bases, down, across, row, np.int64(0), columns)
        return 0

    return elementwise
