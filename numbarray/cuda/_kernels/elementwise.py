"""The elementwise kernel for operands that lie in the same order."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from ..._codegen.source import Source, tuple_of
from ..._codegen.target import Function
from ..._logic import dtypes
from ..._logic.expression import Expression
from .access import index_type, operand_types, reader, words, writer
from .primitives import TARGET, cuda
from .specs import THREADS, ElementwiseSpec


def evaluate_if(
    source: Source, exists: str, expression: Expression, inputs: Sequence[str]
) -> list[str]:
    """A user's function might never return on the stand-in for an element that does not exist."""
    if not expression.has_user_operation:
        return source.evaluate(expression, inputs)
    inner = Source(TARGET, "inputs")
    names = [f"inputs[{i}]" for i in range(len(inputs))]
    compute = inner.finish(tuple_of(inner.evaluate(expression, names)))
    zeros = tuple(dtypes.storage(dtype).type(0) for dtype in expression.output_dtypes)
    guarded = TARGET.jit(lambda is_wanted, values: compute(values) if is_wanted else zeros)
    results = source.call(guarded, exists, tuple_of(inputs))
    return [f"{results}[{i}]" for i in range(len(zeros))]


@cache
def _element_function(expression: Expression) -> Function:
    inputs = [f"x{number}" for number in range(len(expression.inputs))]
    source = Source(TARGET, ", ".join(["exists", *inputs]))
    results = evaluate_if(source, "exists", expression, inputs)
    return source.finish(results[0] if len(results) == 1 else tuple_of(results))


def evaluate_groups(
    source: Source, expression: Expression, inputs: Sequence[str], width: int, groups: int
) -> list[list[str]]:
    """Evaluate an expression on each element of the groups that `inputs` hold for `place`."""
    compute = _element_function(expression)
    held = [source.unpack(name, groups, width) for name in inputs]
    exists = "place[1] + {} * place[2] + {} < place[3]" if expression.has_user_operation else "True"
    return [
        [source.call(compute, exists.format(g, k), *(x[g][k] for x in held)) for k in range(width)]
        for g in range(groups)
    ]


def thread_function(
    expression: Expression, accessors: Sequence[Function], width: int, groups: int
) -> Function:
    """Return `apply(operands, strides, place)`. It reads all before it writes, which lets the
    loads overlap, and an output be an input."""
    source = Source(TARGET, "operands, strides, place")
    outputs = len(expression.outputs)
    arguments = [f"operands[{i}], strides[{i}], place" for i in range(len(accessors))]
    inputs = [
        source.call(accessors[i], f"({arguments[i]})") for i in range(outputs, len(accessors))
    ]
    results = evaluate_groups(source, expression, inputs, width, groups)
    for i in range(outputs):
        suffix = f"[{i}]" if outputs > 1 else ""
        values = tuple_of(tuple_of(value + suffix for value in group) for group in results)
        source.call(accessors[i], f"({arguments[i]}, {values})")
    return source.finish()


def build(spec: ElementwiseSpec) -> tuple[Any, tuple[Any, ...]]:
    expression, width, groups, wide = spec.expression, spec.width, spec.groups, spec.wide
    kinds = [writer] * len(expression.outputs) + [reader] * len(expression.inputs)
    dtypes = expression.output_dtypes + expression.inputs
    accessors = [
        make(dtype, access, width, groups, spec.rank, wide)
        for make, dtype, access in zip(kinds, dtypes, spec.accesses, strict=True)
    ]
    apply, index = thread_function(expression, accessors, width, groups), index_type(wide)
    step = index(THREADS * width)

    @cuda.jit
    def elementwise(size: int, axes: Any, strides: Any, operands: Any) -> None:
        first = index(index(cuda.blockIdx.x) * groups * step + cuda.threadIdx.x * width)
        apply(operands, strides, (axes, first, step, size))

    return elementwise, (
        words(wide),
        words(wide, spec.rank, 3),
        words(wide, len(accessors), spec.rank),
        operand_types(spec.accesses),
    )
