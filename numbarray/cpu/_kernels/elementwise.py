"""The elementwise loop kernel."""

from ..._codegen.source import Source
from ..._codegen.target import Function
from ..._logic.dtypes import DType
from .memory import loader, storer, tuple_loader
from .specs import ElementwiseSpec, Step
from .target import TARGET, kernel

ELEMENT_PARAMETERS = "bases, down, across, row, column"


def place_of(operand: int, step: Step) -> tuple[str, str]:
    """The text of an element's base and offset, in terms of ELEMENT_PARAMETERS."""
    across = f"across[{operand}]" if step is None else step
    return f"bases[{operand}]", f"row * down[{operand}] + column * {across}"


def operand_value(source: Source, operand: int, dtype: DType, step: Step, is_position: bool) -> str:
    place = place_of(operand, step)
    return " + ".join(place) if is_position else source.call(loader(dtype), *place)


def _element_function(spec: ElementwiseSpec) -> Function:
    source, expression = Source(TARGET, ELEMENT_PARAMETERS), spec.expression
    first = len(expression.outputs)
    inputs = [
        operand_value(source, first + i, dtype, spec.steps[first + i], spec.positions[i])
        for i, dtype in enumerate(expression.inputs)
    ]
    for i, result in enumerate(source.evaluate(expression, inputs)):
        source.call(storer(expression.output_dtypes[i]), *place_of(i, spec.steps[i]), result)
    return source.finish()


def build(spec: ElementwiseSpec) -> Function:
    element, count = _element_function(spec), len(spec.steps)
    read = tuple_loader(count)

    @kernel
    def elementwise(frame: int, rows: int, columns: int) -> int:
        bases, down, across = read(frame, 0), read(frame, count), read(frame, 2 * count)
        for row in range(rows):
            for column in range(columns):
                element(bases, down, across, row, column)
        return 0

    return elementwise
