"""Planning var and std."""

import math
import struct
from functools import lru_cache, partial

from .._ir import dtypes
from .._ir.commands import CommandList, Commands, Scratch, Slot, on, slots
from .._ir.dtypes import COMPLEX128, FLOAT64, DType
from .._ir.expression import Expression, ExpressionBuilder
from .._ir.layout import MEMO_SIZE, Layout
from .._ir.numbers import double_operand
from .._runtime.backend import KernelBackend
from .call import Call, Fold
from .reduce import (
    fill_commands,
    folding_call,
    loop_of_reduction,
    quotient,
    reduction_call,
    reduction_commands,
)
from .rows import SMALL, rows_of

SHORTEST_ROW = 32  # Shorter ones are reduced faster side by side.
MOST_FOR_ONE_ELEMENT = 1 << 28


def room_for_means(source: Layout) -> int:
    return max(1 << 18, source.nbytes // 256)


def mean_dtype(source: DType, result: DType) -> DType:
    wide = dtypes.widened(result)
    return dtypes.promote(wide, complex) if source.kind == "c" else wide


def _squared_distance(builder: ExpressionBuilder, value: int, mean: int, dtype: DType) -> int:
    real = dtypes.component(dtype)
    distance = builder.apply("subtract", (builder.cast(value, dtype), mean), dtype)
    if dtype == real:
        return builder.apply("square", (distance,), real)
    parts = [builder.apply(part, (distance,), real) for part in ("real", "imag")]
    return builder.apply("add", tuple(builder.apply("square", (p,), real) for p in parts), real)


def _finished(builder: ExpressionBuilder, name: str, total: int, divisor: int, real: DType) -> int:
    value = quotient(builder, total, divisor, real)
    return builder.apply("sqrt", (value,), real) if name == "std" else value


@lru_cache(MEMO_SIZE)
def second_pass_call(
    name: str,
    source: Layout,
    mean: Layout,
    axes: tuple[int, ...],
    correction: float,
    result: DType,
    out: Layout,
) -> Call:
    """Sum the squared distances from `mean`."""
    count = math.prod(source.shape[axis] for axis in axes)
    if count == 0:
        return Call(out, partial(fill_commands, out, math.nan), [None, None])
    builder, real = ExpressionBuilder(source.dtype, mean.dtype), dtypes.component(mean.dtype)
    expression = builder.finish(_squared_distance(builder, 0, 1, mean.dtype))
    builder = ExpressionBuilder(real, FLOAT64)
    epilogue = builder.finish(builder.cast(_finished(builder, name, 0, 1, real), result, out.dtype))
    fold = Fold("sum", axes, epilogue, max(count - correction, 0))
    return folding_call(name, expression, fold, out, [source, mean])


def one_pass_call(
    name: str, source: Layout, axes: tuple[int, ...], correction: float, out: Layout
) -> Call | None:
    """A call that reads the source from memory about once, if there is one for these layouts."""
    if not source.size or source.dtype.kind == "c":
        return None
    count = math.prod(source.shape[axis] for axis in axes)
    arguments = name, source, axes, count, max(count - correction, 0), out
    commands = _by_rows(*arguments) or _by_moments(*arguments)
    return commands and Call(out, lambda: commands, [None])


def _by_rows(
    name: str, source: Layout, axes: tuple[int, ...], count: int, divisor: float, out: Layout
) -> Commands | None:
    """Both passes over a row while it is in the cache."""
    loop = loop_of_reduction(out, [source, None, None], axes)
    rows = rows_of(source.device, loop, axes, outputs=1)
    is_dense = rows.row.strides[1] == (source.dtype.itemsize,)
    if rows.obstacle() or not is_dense or count < SHORTEST_ROW:
        return None
    builder, real = ExpressionBuilder(source.dtype, FLOAT64, FLOAT64), dtypes.widened(out.dtype)
    value = builder.cast(0, real)
    mean = quotient(builder, builder.apply("sum", (value,), real), 1, real)
    total = builder.apply("sum", (_squared_distance(builder, value, mean, real),), real)
    expression = builder.finish(builder.cast(_finished(builder, name, total, 2, real), out.dtype))
    kernel = rows.commands(expression, ("array", "array", "scalar", "scalar"))
    return on(kernel, *slots(2), double_operand(count), double_operand(divisor))


def _moments(
    name: str, source: DType, centre: DType, result: DType
) -> tuple[Expression, Expression]:
    """The expression of (value, centre, count**-0.5) that gives both sums, and its epilogue."""
    builder = ExpressionBuilder(source, centre, FLOAT64)
    values = builder.cast(0, FLOAT64), builder.cast(1, FLOAT64)
    distance = builder.apply("subtract", values, FLOAT64)
    expression = builder.finish(builder.apply("first_two_moments", (distance, 2), COMPLEX128))
    builder = ExpressionBuilder(COMPLEX128, FLOAT64)
    sums = tuple(builder.apply(part, (0,), FLOAT64) for part in ("real", "imag"))
    value = _finished(builder, name, builder.apply("about_mean", sums, FLOAT64), 1, FLOAT64)
    return expression, builder.finish(builder.cast(value, result))


def _by_moments(
    name: str, source: Layout, axes: tuple[int, ...], count: int, divisor: float, out: Layout
) -> Commands | None:
    """Sum the distances from a centre near the mean, and their squares, in float64.

    The mean of one element in k is within sqrt(k - 1) deviations of the mean of all, so taking it
    as the centre costs at most log2(k) bits. A narrow result can spare enough to take the first
    element, and a wide one takes the first quarter.
    """
    backend = source.device._backend
    if not (axes and backend.sums_moments):
        return None
    is_slow = isinstance(backend, KernelBackend) and not backend.has_fast_float64(source.device)
    if is_slow and out.dtype.itemsize <= 4:  # Two passes in float32 then take less time.
        return None
    sample = [1 if axis in axes else extent for axis, extent in enumerate(source.shape)]
    centres, find_centres = source.view(tuple(sample), source.strides), None
    if out.dtype.itemsize > 4 or count > MOST_FOR_ONE_ELEMENT:
        if source.size <= SMALL:  # A second pass costs little, and is exact on simple numbers.
            return None
        sample, cut = list(source.shape), max(axes, key=source.shape.__getitem__)
        sample[cut] = -(-sample[cut] // 4)
        quarter = source.view(tuple(sample), source.strides)
        find_centres = reduction_call("mean", quarter, axes, True, FLOAT64, None)
        centres = find_centres.layout
        if centres.nbytes > room_for_means(source):
            return None
    expression, epilogue = _moments(name, source.dtype, centres.dtype, out.dtype)
    fold, weight = Fold("sum", axes, epilogue, divisor), struct.pack("d", count**-0.5)
    loop = loop_of_reduction(out, [source, centres, None], axes)
    reduce = reduction_commands(source.device, expression, ("array", "array", "scalar"), fold, loop)
    (target, values), means = slots(2), Slot(-1)
    if find_centres is None:
        return on(reduce, target, values, values, weight)
    steps = on(find_centres.commands, means, values), on(reduce, target, values, means, weight)
    return CommandList(steps, (Scratch(centres.nbytes),))
