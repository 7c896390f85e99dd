"""The loop for sums and products of complex numbers, on vectors that hold them as memory does.

LLVM's own vectorizer would part the real lanes from the imaginary ones and join them again, which
takes longer than the arithmetic. The roundings are those of the scalar code, so the bits are too.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._codegen.lowering import value_type
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.expression import CAST
from . import processor
from .memory import I64, WORD, pointer_to
from .specs import ElementwiseSpec
from .vectors import shuffled

PRODUCTS = "multiply", "square"
OPERATIONS = (*PRODUCTS, CAST, "add", "subtract", "negative", "positive", "conj")


def fits(spec: ElementwiseSpec) -> bool:
    """Whether the rows are dense, and all values are of one complex dtype or of its real one."""
    expression = spec.expression
    dtype, outputs = expression.output_dtypes[0], len(expression.outputs)
    return (
        dtype.kind == "c"
        and any(step.operation in PRODUCTS for step in expression.steps)
        and all(step.operation in OPERATIONS for step in expression.steps)
        and {step.dtype for step in expression.steps} | set(expression.output_dtypes) == {dtype}
        and set(expression.inputs) <= {dtype, dtypes.component(dtype)}
        and set(spec.steps[:outputs]) == {dtype.itemsize}
        and None not in spec.steps
    )


def _joined(builder: Any, reals: Any, imags: Any) -> Any:
    """The real lanes of one vector, and the imaginary lanes of another."""
    count = reals.type.count
    return shuffled(builder, reals, imags, [i + i % 2 * count for i in range(count)])


def _product(builder: Any, a: Any, b: Any) -> Any:
    lanes = range(a.type.count)
    by_real = builder.fmul(shuffled(builder, a, a, [i & ~1 for i in lanes]), b)
    swapped = shuffled(builder, b, b, [i ^ 1 for i in lanes])
    by_imag = builder.fmul(shuffled(builder, a, a, [i | 1 for i in lanes]), swapped)
    return _joined(builder, builder.fsub(by_real, by_imag), builder.fadd(by_real, by_imag))


def _operate(builder: Any, name: str, a: Any, b: Any) -> Any:
    """A unary operation gets its operand twice."""
    if name in PRODUCTS:
        return _product(builder, a, b)
    if name in ("add", "subtract"):
        return (builder.fadd if name == "add" else builder.fsub)(a, b)
    if name == "conj":
        return _joined(builder, a, builder.fneg(a))
    return builder.fneg(a) if name == "negative" else a  # A real input is widened as it is loaded.


def complex_loop(spec: ElementwiseSpec) -> Function:
    """Return `loop(bases, down, row, start, stop)`, which does whole vectors, and gives the end."""
    expression, outputs = spec.expression, len(spec.expression.outputs)
    dtype = expression.output_dtypes[0]
    count = processor.vector_registers()[0] // dtype.itemsize

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bases, down = (cgutils.unpack_tuple(builder, words) for words in arguments[:2])
        row, start, stop = arguments[2:]
        real = context.get_value_type(value_type(dtypes.component(dtype)))

        def pointer(operand: int, column: Any, lanes: int) -> Any:
            along = builder.mul(column, I64(spec.steps[operand]))
            offset = builder.add(builder.mul(row, down[operand]), along)
            return pointer_to(builder, ir.VectorType(real, lanes), bases[operand], offset)

        def load(operand: int, column: Any) -> Any:
            reals = 2 if expression.inputs[operand - outputs] == dtype else 1
            lanes = reals * (count if spec.steps[operand] else 1)
            values = builder.load(pointer(operand, column, lanes), align=1)
            order = [
                lanes if i % 2 == reals else (i // 2 * reals + i % 2) % lanes
                for i in range(2 * count)
            ]
            return shuffled(builder, values, values.type(None), order)

        inputs = range(outputs, len(spec.steps))
        fixed = {operand: load(operand, start) for operand in inputs if not spec.steps[operand]}
        end = builder.add(start, builder.and_(builder.sub(stop, start), I64(-count)))
        with cgutils.for_range_slice(builder, start, end, I64(count)) as (column, _):
            values = [fixed[x] if x in fixed else load(x, column) for x in inputs]
            for name, numbers, _ in expression.steps:
                values.append(_operate(builder, name, values[numbers[0]], values[numbers[-1]]))
            for operand, number in enumerate(expression.outputs):
                builder.store(values[number], pointer(operand, column, 2 * count), align=1)
        return end

    words = types.UniTuple(WORD, len(spec.steps))
    signature = WORD(words, words, WORD, WORD, WORD)
    return intrinsic(lambda _, bases, down, row, start, stop: (signature, lower))
