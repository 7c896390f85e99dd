"""Planning gathers and scatters, and the arithmetic on their indices."""

from functools import cache, lru_cache, partial
from typing import NamedTuple

from .._ir import dtypes
from .._ir.commands import CommandList, Commands, Scratch, Slot, on
from .._ir.dtypes import DType
from .._ir.expression import LOAD, Expression, ExpressionBuilder, plain_epilogue
from .._ir.layout import MEMO_SIZE, Layout, broadcast_strides, dense, of_result, strided
from .._ir.plans import IndexPlan, Loop
from .._ir.shapes import Shape, broadcast_shapes
from .._ir.symbols import memoized
from .._runtime import dry_runs
from .._runtime.backend import KernelBackend
from .._runtime.launching import lower
from .call import Call, Fold, Formula
from .elementwise import expression_call
from .reduce import fill_commands, reduction_commands
from .scalars import packer


class Slots(NamedTuple):
    """What an index selects. Both layouts have the selection's shape.

    An element lies where `source` says, plus `step` bytes for each slot that its index counts.
    """

    source: Layout
    indices: Layout
    extent: int
    step: int


@memoized(MEMO_SIZE)
def gather_call(slots: Slots) -> Call:
    source, indices, extent, step = slots
    out, device = of_result(source.shape, source.dtype, source.device), source.device
    if not out.size:
        return Call(out, None, [None, None])
    loop = Loop(out.shape, (out.strides, source.strides, indices.strides)).merged()
    plan = IndexPlan(dtypes.raw(source.dtype), indices.dtype, extent, step, loop)
    can_fuse = isinstance(device._backend, KernelBackend) and not dry_runs.current()
    formula = _gather_formula(slots) if can_fuse and extent else None
    return Call(out, partial(lower, device, "gather", plan), [None, None], (), formula)


def _gather_formula(slots: Slots) -> Formula:
    source, indices, extent, step = slots
    axes = [(n, s) for n, s in zip(source.shape, source.strides, strict=True) if n > 1 and s]
    shape, strides = zip(*axes, (extent, step), strict=True)
    table = Layout(shape, strides, source.dtype, source.device)
    starts = Layout(source.shape, source.strides, dtypes.INT64, source.device)
    numbers = extent, step, table.low, table.high - source.dtype.itemsize
    return Formula(
        "gather",
        _look_up(source.dtype, indices.dtype),
        (None, indices, starts, *[None] * len(numbers)),
        ("table", "array", "position", *["scalar"] * len(numbers)),  # type: ignore[arg-type]
        constants=(0, *map(packer(dtypes.INT64), numbers)),
        table=table,
    )


@cache
def _look_up(dtype: DType, index_dtype: DType) -> Expression:
    builder = ExpressionBuilder(dtypes.INT64, index_dtype, *[dtypes.INT64] * 5)
    index = builder.cast(1, dtypes.INT64)
    offset = builder.apply("slot_offset", (index, *range(2, 7)), dtypes.INT64)
    return builder.finish(builder.apply(LOAD, (0, offset), dtype))


@lru_cache(MEMO_SIZE)
def take_call(source: Layout, indices: Layout, axis: int) -> Call:
    """A gather along one axis, which the indices' axes replace."""
    before, after = source.strides[:axis], source.strides[axis + 1 :]
    shape = source.shape[:axis] + indices.shape + source.shape[axis + 1 :]
    origin = source.view(shape, before + (0,) * len(indices.shape) + after)
    broadcast = indices.view(shape, (0,) * len(before) + indices.strides + (0,) * len(after))
    return gather_call(Slots(origin, broadcast, source.shape[axis], source.strides[axis]))


@memoized(MEMO_SIZE)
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
def update_call(operation: str, target: Layout, indices: Layout, values: Layout) -> Call:
    """A scatter along the first axis, which the indices' axes replace."""
    shape, rest = indices.shape + target.shape[1:], target.strides[1:]
    origin = target.view(shape, (0,) * len(indices.shape) + rest)
    broadcast = indices.view(shape, indices.strides + (0,) * len(rest))
    slots = Slots(origin, broadcast, target.shape[0], target.strides[0])
    return scatter_call(slots, values, operation, False)


@lru_cache(MEMO_SIZE)
def bin_sum_call(bins: int, numbers: Layout, weights: Layout | None) -> Call:
    """A new vector of the sum of the weights that each number has, or else of its count."""
    amounts = weights or dense((), dtypes.INT64, numbers.device)
    totals = dense((bins,), amounts.dtype, numbers.device)
    slots = Slots(totals.view(numbers.shape, (0,)), numbers, bins, amounts.dtype.itemsize)

    def commands() -> Commands:
        zero, add = fill_commands(totals, 0), scatter_call(slots, amounts, "add", False).commands
        if weights:
            return CommandList((zero, on(add, Slot(0), Slot(2), Slot(1))))
        one = on(fill_commands(amounts, 1), Slot(-1))
        steps = zero, one, on(add, Slot(0), Slot(-1), Slot(1))
        return CommandList(steps, (Scratch(amounts.nbytes),))

    return Call(totals, commands, [None] * (2 if weights else 1), launches=2 if weights else 3)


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
def highest_call(numbers: Layout) -> Call:
    """The largest of some integers, whose bits are read without a sign."""
    unsigned = dtypes.raw(numbers.dtype)
    return reach_call(strided(numbers.shape, numbers.strides, unsigned, numbers.device))


@memoized(MEMO_SIZE)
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
