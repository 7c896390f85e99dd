"""Planning reductions."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from .._ir import dtypes
from .._ir.commands import Commands, Slot, on
from .._ir.dtypes import DType
from .._ir.expression import Expression, ExpressionBuilder, conversion, plain_epilogue
from .._ir.layout import MEMO_SIZE, Layout, broadcast_strides, memory_order, of_result
from .._ir.numbers import as_float
from .._ir.plans import Loop, ReductionPlan, Role
from .._runtime.device import Device
from .._runtime.launching import lower
from .call import Call, Fold, Formula, check_shape, hazard, roles_of
from .elementwise import copy_call

ARG_REDUCTIONS = ("argmax", "argmin")
NEUTRAL = {"sum": 0, "prod": 1, "any": 0, "all": 1}


def result_dtype(name: str, source: DType, requested: DType | None, out: Layout | None) -> DType:
    """The dtype that is computed, before any cast to `out`."""
    if name in ARG_REDUCTIONS:
        return dtypes.INT64
    if name in ("any", "all"):
        return dtypes.BOOL
    if name in ("max", "min"):
        return source
    if requested is None and out is not None and dtypes.kind(out.dtype) in "fc":
        # As in NumPy, a wider `out` is not given a result that was rounded or wrapped on the way.
        return dtypes.promote(result_dtype(name, source, None, None), out.dtype)
    if requested is None and source.kind in "biu":
        whole = dtypes.UINT64 if source.kind == "u" else dtypes.INT64
        return whole if name in ("sum", "prod") else dtypes.FLOAT64
    if name in ("var", "std"):
        if dtypes.kind(requested or source) not in "fc":
            raise TypeError(f"{name} needs a floating dtype, got {requested}")
        return requested or dtypes.component(source)
    return requested or source


@lru_cache(MEMO_SIZE)
def result_layout(source: Layout, axes: tuple[int, ...], keepdims: bool, dtype: DType) -> Layout:
    """Dense, with the kept axes in the order that they have in the source."""
    kept = [axis for axis in range(len(source.shape)) if keepdims or axis not in axes]
    shape = tuple(1 if axis in axes else source.shape[axis] for axis in kept)
    order = memory_order(shape, [tuple(source.strides[axis] for axis in kept)])
    return of_result(shape, dtype, source.device, order)


@lru_cache(MEMO_SIZE)
def reduction_call(
    name: str,
    source: Layout,
    axes: tuple[int, ...],
    keepdims: bool,
    dtype: DType | None,
    out: Layout | None,
) -> Call:
    """Plan any reduction but var and std. `axes` are in ascending order."""
    result = result_dtype(name, source.dtype, dtype, out)
    layout = result_layout(source, axes, keepdims, result)
    if out is not None:
        check_shape(out, layout.shape)
        if name in ARG_REDUCTIONS and out.dtype.kind not in "iu":
            raise TypeError(f"{name} gives integers, which cannot go into an out of {out.dtype}")
        layout = out
    count = math.prod(source.shape[axis] for axis in axes)
    if count == 0 and name not in (*NEUTRAL, "mean"):
        raise ValueError(
            f"cannot take the {name} of no elements: shape {source.shape}, axes {axes}"
        )

    operand = source.dtype if name in ARG_REDUCTIONS else result
    summed = dtypes.widened(operand)
    builder = ExpressionBuilder(dtypes.INT64 if name in ARG_REDUCTIONS else summed, dtypes.FLOAT64)
    value = quotient(builder, 0, 1, summed) if name == "mean" else 0
    epilogue = builder.finish(builder.cast(value, result, layout.dtype))
    if count == 0:
        return Call(layout, partial(fill_commands, layout, NEUTRAL.get(name, math.nan)), [None])
    fold = Fold("sum" if name == "mean" else name, axes, epilogue, count)
    return folding_call(name, conversion(source.dtype, operand, summed), fold, layout, [source])


@lru_cache(MEMO_SIZE)
def padded_products_call(windows: Layout, is_inside: Layout, kernel: Layout) -> Call:
    """The dot product of each row with a vector, where padding counts for nothing.

    The padding is zeros, but those would give NaN with an infinity in the vector.
    """
    dtype = dtypes.promote(windows.dtype, kernel.dtype)
    summed = dtypes.widened(dtype)
    builder = ExpressionBuilder(windows.dtype, is_inside.dtype, kernel.dtype)
    sample, weight = (builder.cast(factor, dtype, summed) for factor in (0, 2))
    product = builder.apply("multiply", (sample, weight), summed)
    expression = builder.finish(builder.apply("where", (1, product, sample), summed))
    out, inputs = result_layout(windows, (1,), False, dtype), [windows, is_inside, kernel]
    fold = Fold("sum", (1,), plain_epilogue(summed, dtype), 1)
    return folding_call("convolve", expression, fold, out, inputs)


def quotient(builder: ExpressionBuilder, total: int, divisor: int, summed: DType) -> int:
    dtype = summed if summed.kind in "fc" else dtypes.FLOAT64
    arguments = builder.cast(total, dtype), builder.cast(divisor, dtype)
    return builder.apply("divide", arguments, dtype)


def fill_commands(out: Layout, value: float) -> Commands:
    """Commands that ignore their inputs, for an operation over no elements."""
    with np.errstate(invalid="ignore"):
        packed = np.array(value).astype(out.dtype).tobytes()
    return on(copy_call(out, None).commands, Slot(0), packed)


def loop_of_reduction(out: Layout, inputs: Sequence[Layout | None], axes: tuple[int, ...]) -> Loop:
    """The loop over the first input. None stands for a scalar."""
    assert inputs[0]
    shape, out_strides = inputs[0].shape, list(out.strides)
    keeps_axes = len(out_strides) == len(shape)
    for axis in axes:
        out_strides[axis : axis + keeps_axes] = [0]
    strides = [broadcast_strides(x, shape) if x else (0,) * len(shape) for x in inputs]
    return Loop(shape, (tuple(out_strides), *strides))


def folding_call(
    name: str, expression: Expression, fold: Fold, out: Layout, inputs: Sequence[Layout]
) -> Call:
    packers, hazards = [None] * len(inputs), [hazard(out, x) for x in inputs]
    if not out.size:
        return Call(out, None, packers, hazards)
    loop, roles = loop_of_reduction(out, inputs, fold.axes), roles_of(inputs)
    commands = partial(reduction_commands, out.device, expression, roles, fold, loop)
    return Call(
        out, commands, packers, hazards, Formula(name, expression, tuple(inputs), roles, fold)
    )


def reduction_commands(
    device: Device, expression: Expression, roles: tuple[Role, ...], fold: Fold, loop: Loop
) -> Commands:
    """Reduce some axes of a loop whose operands are the output and the expression's inputs."""
    reducer, axes, epilogue, divisor = fold
    kept = loop.take([axis for axis in range(len(loop.shape)) if axis not in axes])
    reduced = Loop(loop.shape, loop.strides[1:]).take(axes)
    # A position counts in C order, so those axes must stay as they are.
    reduced = reduced.merged() if reducer in ARG_REDUCTIONS else reduced.simplified(slice(None))
    kept = kept.simplified(slice(1, None))
    plan = ReductionPlan(reducer, expression, roles, epilogue, as_float(divisor), kept, reduced)
    return lower(device, "reduce", plan)
