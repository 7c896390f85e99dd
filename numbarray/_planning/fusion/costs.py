"""The cost model: about how long a fused kernel takes, in the time to move one byte of memory.

It only has to rank two ways of computing the same values. The figures were fitted to a Zen 4 core.
A GPU is ahead by about the same factor in memory and in arithmetic, but for its launches.
"""

import math

from ..._ir import dtypes
from ..._ir.expression import CHEAP_OPERATIONS, FOLDS, LOAD, Step
from ..._ir.plans import Loop
from .merging import Merged, Part

CHEAP = 0.04  # For each byte of an operation's result, in a vector.
# In cheap operations. Those that are not named cost as much as the last.
WEIGHTS = {
    **dict.fromkeys((*CHEAP_OPERATIONS, *FOLDS), 1),
    **dict.fromkeys(
        (
            "divide",
            "reciprocal",
            "sqrt",
        ),
        5,
    ),
    **dict.fromkeys(("slot_offset", LOAD), 3),
    **dict.fromkeys(("exp", "log", "tanh"), 24),
}
LONG_FUNCTION = 60
# On the CPU, which has no `bytes_per_launch`.
LAUNCH, ROW, ROW_OPERAND = 4000, 30, 6
SHORTEST_VECTOR_LOOP, LONG_LOOP, VECTOR_BYTES = 8, 32, 48
LINE_BYTES, FAR_LOAD = 64, 20  # A load that starts a new cache line, as in a transposed array.
CACHED_BYTES, CACHED_SPEED = 1 << 20, 3


def weight(step: Step) -> int:
    return WEIGHTS.get(step.operation, LONG_FUNCTION)


def _walked(kernel: Merged, part: Part) -> Loop:
    """The loop whose last axis is the one that a CPU's vectors run along."""
    if not kernel.domain.reduced:
        return part.loop.simplified(slice(1))
    _, rows, row, lead = part.rows
    is_along = (
        abs(row.strides[lead][-1]) < abs(rows.strides[lead][-1]) and row.shape[-1] >= LONG_LOOP
    )
    return row if kernel.folds_rows or is_along or rows.size == 1 else rows


def _looks_up(part: Part, loop: Loop) -> bool:
    """Whether it gathers for each element. One value for a whole row costs nothing."""
    expression, strides = part.expression, loop.strides[-len(part.inputs) :]
    steps = enumerate(expression.steps, len(expression.inputs))
    sources = expression.ancestry(number for number, step in steps if step.operation == LOAD)
    return any(s[-1] for number, s in enumerate(strides) if number in sources)


def _vectorizes(kernel: Merged, part: Part, loop: Loop) -> bool:
    first = len(part.outputs) if kernel.final_fold else 0
    sizes = [dtype.itemsize for dtype in part.expression.output_dtypes + part.expression.inputs]
    roles = ["array"] * len(part.outputs) + [operand.role for operand in part.inputs]
    operands = list(zip(loop.strides, sizes, roles, strict=True))[first:]
    are_dense = all(s[-1] in (0, size) for s, size, role in operands if role == "array")
    return are_dense and not _looks_up(part, loop) and loop.shape[-1] >= SHORTEST_VECTOR_LOOP


def is_plain(kernel: Merged) -> bool:
    """Whether no other way to group its operations can be much faster."""
    part, *others = kernel.parts
    nodes = [kernel.nodes[number] for number in kernel.members]
    if len(nodes) == 1:
        return True
    if others or any(node.is_piecewise or node.formula.table for node in nodes):
        return False
    pairs = [
        (node, i) for node in nodes for i, x in enumerate(node.inputs) if x in part.evaluations
    ]
    if not all(node.is_in_step(position) for node, position in pairs):
        return False
    if kernel.domain.device._backend.bytes_per_launch or part.loop.size < 4096:
        return True
    loop = _walked(kernel, part)
    is_cheap = all(weight(step) <= WEIGHTS["divide"] for step in part.expression.steps)
    return loop.shape[-1] >= LONG_LOOP and (is_cheap or _vectorizes(kernel, part, loop))


def cost(kernel: Merged) -> float:
    return sum(_cost(kernel, part) for part in kernel.parts)


def _cost(kernel: Merged, part: Part) -> float:
    size, expression = part.loop.size, part.expression
    # Views of one array mostly read the same lines of memory.
    reads = {operand.source: part.bytes_read(operand) for operand in reversed(part.inputs)}
    written = sum(kernel.nodes[root].layout.nbytes for root in kernel.roots)
    moved = sum(reads.values()) + 2 * written * size / math.prod(kernel.domain.shape)
    loads = [x.dtype for x in part.inputs if x.role == "array" and any(x.access.strides)]
    work = [(1, dtype) for dtype in loads] + [(weight(x), x.dtype) for x in expression.steps]
    each = CHEAP * sum(count * max(dtypes.widened(dtype).itemsize, 4) for count, dtype in work)
    if launch := kernel.domain.device._backend.bytes_per_launch:
        return launch / 2 + max(moved, size * each) + size * each / 8
    loop = _walked(kernel, part)
    if len(kernel.members) == 1 and kernel.nodes[kernel.members[0]].formula.table:
        # The kernel for a gather alone moves whole rows if they are dense.
        index = next(x.access.strides for x in part.inputs if x.role == "array")
        each = CHEAP * (VECTOR_BYTES * 8 if index[-1:] != (0,) else 4)
    elif not _vectorizes(kernel, part, loop):
        # A long elementwise loop loads single elements into vectors, and still computes in those.
        is_long = (
            not kernel.domain.reduced and loop.shape[-1] >= LONG_LOOP and not _looks_up(part, loop)
        )
        singly = len(loads) if is_long else sum(count for count, _ in work)
        each = each * is_long + CHEAP * VECTOR_BYTES * singly
        steps = [strides[-1] for strides in loop.strides[-len(part.inputs) :]]
        each += FAR_LOAD * is_long * sum(abs(step) >= LINE_BYTES for step in steps)
    each += (ROW + ROW_OPERAND * len(loads)) / loop.shape[-1]
    return LAUNCH + size * each + moved / (CACHED_SPEED if moved < CACHED_BYTES else 1)
