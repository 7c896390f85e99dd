"""Planning gathers and scatters, and the arithmetic on their indices."""

from functools import lru_cache
from typing import NamedTuple

from .._logic import dtypes
from .._logic.expression import ExpressionBuilder, plain_epilogue
from .._logic.layout import MEMO_SIZE, Layout, broadcast_strides, dense, of_result
from .._logic.plans import IndexPlan, Loop
from .._logic.shapes import Shape, broadcast_shapes
from .call import Call, Fold, do_nothing
from .elementwise import expression_call
from .reduce import reduction_launch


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
        return Call(out, do_nothing, [None, None])
    loop = Loop(out.shape, (out.strides, source.strides, indices.strides)).merged()
    plan = IndexPlan(dtypes.raw(source.dtype), indices.dtype, extent, step, loop)
    return Call(out, device._backend.gather(device, plan), [None, None])


@lru_cache(MEMO_SIZE)
def rows_call(source: Layout, indices: Layout) -> Call:
    """A gather along the first axis."""
    shape, (step, *inner) = indices.shape + source.shape[1:], source.strides
    origin = source.view(shape, (0,) * len(indices.shape) + tuple(inner))
    spread = indices.view(shape, indices.strides + (0,) * len(inner))
    return gather_call(Slots(origin, spread, source.shape[0], step))


@lru_cache(MEMO_SIZE)
def scatter_call(slots: Slots, values: Layout, operation: str | None, is_distinct: bool) -> Call:
    target, indices, extent, step = slots
    strides = broadcast_strides(values, target.shape)
    if not target.size:
        return Call(target, do_nothing, [None, None])
    loop = Loop(target.shape, (target.strides, strides, indices.strides)).merged()
    dtype = target.dtype if operation else dtypes.raw(target.dtype)
    plan = IndexPlan(dtype, indices.dtype, extent, step, loop, operation, is_distinct)
    return Call(target, target.device._backend.scatter(target.device, plan), [None, None])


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
    launch = reduction_launch(indices.device, builder.finish(value), ("array",), fold, loop)
    return Call(dense((), dtypes.UINT64, indices.device), launch, [None])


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
