"""The elementwise kernel for operands that lie in the same order."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from ..._codegen.source import Source, tuple_of
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.expression import Expression
from .access import index_type, reader, words, writer
from .primitives import TARGET, cuda, device, pointers
from .specs import ElementwiseSpec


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
    source = Source(TARGET, ", ".join(["exists"] * expression.has_user_operation + inputs))
    results = evaluate_if(source, "exists", expression, inputs)
    return source.finish(results[0] if len(results) == 1 else tuple_of(results))


def evaluate_groups(
    source: Source, expression: Expression, inputs: Sequence[str], width: int, groups: int
) -> list[list[str]]:
    """Evaluate an expression on each element of the groups that `inputs` hold for `place`."""
    held = [source.unpack(name, groups, width) for name in inputs]
    if not expression.steps and len(expression.outputs) == 1:
        return held[expression.outputs[0]]
    compute = _element_function(expression)

    def evaluate(g: int, k: int) -> str:
        exists = [f"place[1] + {g} * place[2] + {k} < place[3]"] * expression.has_user_operation
        return source.call(compute, *exists, *(x[g][k] for x in held))

    return [[evaluate(g, k) for k in range(width)] for g in range(groups)]


@cache
def inputs_reader(first: int, *readers: Function) -> Function:
    """Return `read(operands, strides, place)`, for the operands from number `first` on."""
    source = Source(TARGET, "operands, strides, place")
    values = [
        source.call(read, f"(operands[{i}], strides[{i}], place)")
        for i, read in enumerate(readers, first)
    ]
    return source.finish(tuple_of(values))


def thread_function(
    expression: Expression, writers: Sequence[Function], read: Function, width: int, groups: int
) -> Function:
    """Return `apply(operands, strides, place)`. It reads all before it writes, which lets the
    loads overlap, and an output be an input."""
    source, outputs = Source(TARGET, "operands, strides, place"), len(writers)
    loaded = source.call(read, "operands, strides, place")
    inputs = [f"{loaded}[{i}]" for i in range(len(expression.inputs))]
    results = evaluate_groups(source, expression, inputs, width, groups)
    for i in range(outputs):
        suffix = f"[{i}]" if outputs > 1 else ""
        values = tuple_of(tuple_of(value + suffix for value in group) for group in results)
        source.call(writers[i], f"(operands[{i}], strides[{i}], place, {values})")
    return source.finish()


def _reader(spec: ElementwiseSpec) -> Function:
    width, groups, first = spec.width, spec.groups, len(spec.expression.outputs)
    inputs = list(zip(spec.expression.inputs, spec.accesses[first:], strict=True))
    read_some, read_all = (
        inputs_reader(
            first, *(reader(*each, width, groups, spec.rank, spec.wide, whole) for each in inputs)
        )
        for whole in (False, True)
    )
    if width == 1 or all(d.itemsize >= 4 or a not in ("dense", "vector") for d, a in inputs):
        return read_some
    index = index_type(spec.wide)

    @device
    def read(operands: Any, strides: Any, place: Any) -> Any:
        """Narrow items are unpacked where they are loaded, so a branch for each vector would make
        it wait for the one before."""
        _, start, step, stop = place
        if index(start + (groups - 1) * step + width) <= stop:
            return read_all(operands, strides, place)
        return read_some(operands, strides, place)

    return read


def build(spec: ElementwiseSpec) -> tuple[Any, tuple[Any, ...]]:
    expression, width, groups, wide = spec.expression, spec.width, spec.groups, spec.wide
    writers = [
        writer(dtype, access, width, groups, spec.rank, wide)
        for dtype, access in zip(expression.output_dtypes, spec.accesses, strict=False)
    ]
    apply = thread_function(expression, writers, _reader(spec), width, groups)
    index = index_type(wide)
    step = index(spec.threads * width)

    @cuda.jit
    def elementwise(size: int, axes: Any, strides: Any, operands: Any) -> None:
        first = index(index(cuda.blockIdx.x) * groups * step + cuda.threadIdx.x * width)
        apply(pointers(operands), strides, (axes, first, step, size))

    return elementwise, (
        words(wide),
        words(wide, spec.rank, 3),
        words(wide, len(spec.accesses), spec.rank),
    )
