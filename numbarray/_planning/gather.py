"""Planning gathers and scatters, and the arithmetic on their indices."""

from functools import lru_cache, partial
from typing import NamedTuple

from .._ir import dtypes
from .._ir.expression import ExpressionBuilder, plain_epilogue
from .._ir.layout import MEMO_SIZE, Layout, broadcast_strides, dense, of_result
from .._ir.plans import IndexPlan, Loop
from .._ir.shapes import Shape, broadcast_shapes
from .._runtime.launching import lower
from .call import Call, Fold
from .elementwise import expression_call
from .reduce import reduction_commands


class Slots(NamedTuple):
    """What an index selects. Both layouts have the selection's shape.

    An element lies where `source` says, plus `step` bytes for each slot that its index counts.
    """

    source: Layout
    indices: Layout
    extent: int
    step: int


@lru_cache(MEMO_SIZE)
def gather_call(slots: Slots) -> Call:
    source, indices, extent, step = slots
    out, device = of_result(source.shape, source.dtype, source.device), source.device
    if not out.size:
        return Call(out, None, [None, None])
    loop = Loop(out.shape, (out.strides, source.strides, indices.strides)).merged()
    plan = IndexPlan(dtypes.raw(source.dtype), indices.dtype, extent, step, loop)
    return Call(out, partial(lower, device, "gather", plan), [None, None])


@lru_cache(MEMO_SIZE)
def take_call(source: Layout, indices: Layout, axis: int) -> Call:
    """A gather along one axis, which the indices' axes replace."""
    before, after = source.strides[:axis], source.strides[axis + 1 :]
    shape = source.shape[:axis] + indices.shape + source.shape[axis + 1 :]
    origin = source.view(shape, before + (0,) * len(indices.shape) + after)
    broadcast = indices.view(shape, (0,) * len(before) + indices.strides + (0,) * len(after))
    return gather_call(Slots(origin, broadcast, source.shape[axis], source.strides[axis]))


@lru_cache(MEMO_SIZE)
def scatter_call(slots: Slots, values: Layout, operation: str | None, is_distinct: bool) -> Call:
    target, indices, extent, step = slots
    strides = broadcast_strides(values, target.shape)
    if not target.size:
        return Call(target, None, [None, None])
    loop = Loop(target.shape, (target.strides, strides, indices.strides)).merged()
    dtype = target.dtype if operation else dtypes.raw(target.dtype)
    plan = IndexPlan(dtype, indices.dtype, extent, step, loop, operation, is_distinct)
    return Call(target, partial(lower, target.device, "scatter", plan), [None, None])


@lru_cache(MEMO_SIZE)
def bin_sum_call(totals: Layout, numbers: Layout, amounts: Layout) -> Call:
    """Add each amount to the element of a vector that its number names."""
    origin = totals.view(numbers.shape, (0,))
    slots = Slots(origin, numbers, totals.shape[0], totals.strides[0])
    return scatter_call(slots, amounts, "add", False)


@lru_cache(MEMO_SIZE)
def reach_call(indices: Layout) -> Call:
    """The furthest that an index reaches from its end of an axis: i, or ~i if it is negative."""
    builder, value = ExpressionBuilder(indices.dtype), 0
    if indices.dtype.kind == "i":
        inverted = builder.apply("bitwise_invert", (0,), indices.dtype)
        value = builder.apply("maximum", (0, inverted), indices.dtype)
    ndim = len(indices.shape)
    fold = Fold("max", tuple(range(ndim)), plain_epilogue(indices.dtype, dtypes.UINT64), 1)
    loop = Loop(indices.shape, ((0,) * ndim, indices.strides))
    commands = partial(
        reduction_commands, indices.device, builder.finish(value), ("array",), fold, loop
    )
    return Call(dense((), dtypes.UINT64, indices.device), commands, [None])


@lru_cache(MEMO_SIZE)
def slot_sum_call(earlier: Layout | None, indices: Layout, shape: Shape) -> Call:
    """`earlier + slot * weight`. Inputs: those two, then the scalars 0, the extent and the weight.

    None stands for a scalar.
    """
    whole = dtypes.INT64
    builder = ExpressionBuilder(whole, indices.dtype, whole, whole, whole)
    index = builder.cast(1, whole)
    is_negative = builder.apply("less", (index, 2), dtypes.BOOL)
    from_end = builder.apply("add", (index, 3), whole)
    slot = builder.apply("where", (is_negative, from_end, index), whole)
    total = builder.apply("add", (0, builder.apply("multiply", (slot, 4), whole)), whole)
    out = dense(broadcast_shapes(shape, indices.shape), whole, indices.device)
    inputs = [earlier, indices, None, None, None]
    return expression_call("indexing", builder.finish(total), out, inputs)
