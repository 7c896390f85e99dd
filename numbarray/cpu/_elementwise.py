"""Choosing the elementwise kernel and its tiles."""

from .._ir.commands import Commands
from .._ir.dtypes import DType
from .._ir.expression import CHEAP_OPERATIONS, Expression
from .._ir.plans import ADDRESS_ROLES, ElementwisePlan
from ._kernels import processor
from ._kernels.specs import ElementwiseSpec, InnerStride, LongMathSpec
from ._walk import walk, with_rows

TILE_ELEMENTS = 1 << 15
TRANSPOSED_TILE = 64, 64  # Rows and columns, for operands that lie in different orders.
SHORTEST_LONG_ROW = 128
STREAMED_BYTES = 48 << 20  # An output so large would not be found in the cache again.
SHORTEST_STREAMED_ROW = 4096  # In bytes.


def step_class(stride: int, dtype: DType) -> InnerStride:
    """The innermost stride if it is worth compiling in, since it lets the loop vectorize."""
    return int(stride) if stride in (dtype.itemsize, 0) else None


def relative_cost(expression: Expression) -> int:
    return 1 if all(step.operation in CHEAP_OPERATIONS for step in expression.steps) else 4


def lower(plan: ElementwisePlan) -> Commands:
    loop = with_rows(plan.loop)
    if plan.loop.size == 1:  # Any step will do, so take the usual kernel.
        strides = [
            d.itemsize * (r == "array") for d, r in zip(plan.dtypes, plan.roles, strict=True)
        ]
    else:
        strides = [strides[-1] for strides in loop.strides]
    steps = tuple(map(step_class, strides, plan.dtypes))
    positions = tuple(role in ADDRESS_ROLES for role in plan.roles[len(plan.expression.outputs) :])
    cost = relative_cost(plan.expression)
    # A single row counts as long, so that one kernel serves dense arrays of any size.
    is_long = len(plan.loop.shape) == 1 or loop.shape[-1] >= SHORTEST_LONG_ROW
    kind = LongMathSpec if is_long and cost > 1 else ElementwiseSpec
    spec = kind(plan.expression, positions, steps)

    transposed = [a for i in range(len(steps)) if (a := loop.transposed_axis(i)) is not None]
    if transposed:
        row_axis, (rows, columns) = transposed[0], TRANSPOSED_TILE
        rows = max(rows, rows * columns // loop.shape[-1])
        columns = max(columns, rows * columns // loop.shape[row_axis])
    else:
        row_axis, columns = len(loop.shape) - 2, min(loop.shape[-1], TILE_ELEMENTS)
        rows = TILE_ELEMENTS // columns
    work = loop.size * cost
    itemsize = plan.dtypes[0].itemsize
    streams = (
        loop.size * itemsize >= STREAMED_BYTES
        and columns * itemsize >= SHORTEST_STREAMED_ROW
        and steps[0] == itemsize
        and cost == 1  # Else the work hides ordinary stores.
        and not (transposed or processor.is_arm())
    )
    outputs = len(plan.expression.outputs)
    return walk(spec, plan.roles, outputs, loop, (row_axis, rows, columns), work, streams)
