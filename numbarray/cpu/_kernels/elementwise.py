"""The elementwise loop kernel."""

from ..._codegen.source import Source
from ..._codegen.target import Function
from .memory import loader, storer, tuple_loader
from .specs import ElementwiseSpec, Step
from .target import TARGET, kernel

ELEMENT_PARAMETERS = "bases, down, across, row, column"


def offset_of(operand: int, step: Step) -> str:
    """The text of an operand's offset, in terms of ELEMENT_PARAMETERS."""
    return f"row * down[{operand}] + column * {f'across[{operand}]' if step is None else step}"


def _element_function(spec: ElementwiseSpec) -> Function:
    source = Source(TARGET, ELEMENT_PARAMETERS)
    expression = spec.expression
    places = [(f"bases[{i}]", offset_of(i, step)) for i, step in enumerate(spec.steps)]
    inputs = [
        f"{base} + {offset}" if is_position else source.call(loader(dtype), base, offset)
        for dtype, is_position, (base, offset) in zip(
            expression.inputs, spec.positions, places[len(expression.outputs) :], strict=True
        )
    ]
    results = source.evaluate(expression, inputs)
    for dtype, place, result in zip(expression.output_dtypes, places, results, strict=False):
        source.call(storer(dtype), *place, result)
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
