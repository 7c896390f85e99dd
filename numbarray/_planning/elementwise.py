"""Planning elementwise operations, copies and fills."""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Literal, TypeAlias

from .._ir import dtypes
from .._ir.commands import CommandList, Commands, Slot, on
from .._ir.dtypes import DType, Promotable
from .._ir.errors import UnsupportedError
from .._ir.expression import CAST, Expression, ExpressionBuilder, conversion
from .._ir.layout import (
    MEMO_SIZE,
    Layout,
    broadcast_strides,
    memory_order,
    of_result,
    offset_of,
    strided,
)
from .._ir.plans import ElementwisePlan, Loop
from .._ir.shapes import broadcast_shapes
from .._runtime.backend import KernelBackend
from .._runtime.device import Device
from .._runtime.launching import lower
from .._scalar.table import OPERATIONS, SPECIAL
from .call import Call, Formula, check_shape, hazard, roles_of
from .scalars import packer, promotable

MOST_ROLLED_BOXES = 8  # Of a roll that fuses.
# An array's layout, or a scalar's type.
Operand: TypeAlias = Layout | type
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]


@lru_cache(MEMO_SIZE)
def operation_call(
    name: str,
    operands: tuple[Operand, ...],
    device: Device,
    dtype: DType | None,
    casting: Casting,
    out: Layout | None,
    masking: tuple[Layout, Layout] | None = None,
) -> Call:
    """`masking` is two more inputs: a mask, and the elements to store where it is false."""
    if name.startswith(SPECIAL) and not isinstance(device._backend, KernelBackend):
        raise UnsupportedError(f"the backend of {device} has no kernel for {name}")
    *computed, result = loop_dtypes(name, operands, dtype, casting)
    arrays = [x if isinstance(x, Layout) else None for x in operands]
    inputs = [x.dtype if x else d for x, d in zip(arrays, computed, strict=True)]
    if masking:
        arrays += masking
        inputs += [x.dtype for x in masking]
    out = layout_of_result(name, arrays, result, device, casting, out)
    expression = _expression(name, tuple(inputs), tuple(computed), result, out.dtype)
    return expression_call(name, expression, out, arrays)


@lru_cache(MEMO_SIZE)
def _expression(
    name: str, inputs: tuple[DType, ...], computed: tuple[DType, ...], result: DType, stored: DType
) -> Expression:
    """Any inputs beyond those `computed` on are a mask, and what to store where it is false."""
    builder, count = ExpressionBuilder(*inputs), len(computed)
    value = builder.apply(name, tuple(map(builder.cast, range(count), computed)), result)
    value = builder.cast(value, stored)
    if len(inputs) > count:
        value = builder.apply("where", (count, value, count + 1), stored)
    return builder.finish(value)


def layout_of_result(
    name: str,
    arrays: Sequence[Layout | None],
    result: DType,
    device: Device,
    casting: Casting,
    out: Layout | None,
) -> Layout:
    """`out` if it can take the result, or without it a new layout in the order of the arrays."""
    shapes = [x.shape for x in arrays if x]
    if out is None:
        shape = broadcast_shapes(*shapes)
        if all(x.c_contiguous for x in arrays if x):
            return of_result(shape, result, device)
        order = memory_order(shape, [broadcast_strides(x, shape) for x in arrays if x])
        return of_result(shape, result, device, order)
    _check_cast(name, "output", result, out.dtype, casting)
    check_shape(out, broadcast_shapes(*shapes, out.shape))
    return out


@lru_cache(MEMO_SIZE, typed=True)  # Typed, because np.dtype(float) == float.
def _by_rule(name: str, dtype: DType | None, *given: Promotable) -> tuple[DType, ...]:
    return OPERATIONS[name].rule(given, dtype)


def loop_dtypes(
    name: str, operands: Sequence[Operand], dtype: DType | None, casting: Casting = "same_kind"
) -> tuple[DType, ...]:
    """The dtype that each operand is converted to, and then the result's."""
    given = [x.dtype if isinstance(x, Layout) else promotable(x) for x in operands]
    try:
        found = _by_rule(name, dtype, *given)
    except TypeError:
        if casting != "unsafe" or dtype is None:
            raise
        found = _by_rule(name, dtype, *[dtype] * len(given))
    is_checked = dtype is not None or casting != "same_kind"
    if is_checked and not name.startswith("logical_"):  # Anything has a truth value.
        check_inputs(name, operands, found[:-1], casting)
    return found


def check_inputs(
    name: str, operands: Sequence[Operand], computed: Sequence[DType], casting: Casting
) -> None:
    for operand, target in zip(operands, computed, strict=True):
        source = operand.dtype if isinstance(operand, Layout) else promotable(operand)
        source = dtypes.promote(source, target) if isinstance(source, type) else source
        _check_cast(name, "input", source, target, casting)


def _check_cast(name: str, side: str, source: DType, target: DType, casting: Casting) -> None:
    if not dtypes.can_cast(source, target, casting):
        raise TypeError(
            f"cannot cast the {side} of {name!r} from {source} to {target} "
            f"with casting rule {casting!r}"
        )


@lru_cache(MEMO_SIZE)
def copy_call(out: Layout, source: Layout | None) -> Call:
    """Copy `source`, broadcast and cast, to `out`. None stands for a scalar."""
    dtype = source.dtype if source else out.dtype
    name = "copy" if dtype == out.dtype else CAST
    return expression_call(name, conversion(dtype, out.dtype), out, [source])


@lru_cache(MEMO_SIZE)
def iota_call(out: Layout) -> Call:
    """Fill a vector with consecutive integers, cast to its dtype. The operand is the first."""
    if not out.size:
        return Call(out, None, [int])
    expression = conversion(dtypes.INT64, out.dtype)
    counting = strided(out.shape, (1,), dtypes.INT64, out.device)
    loop = Loop(out.shape, (out.strides, counting.strides))
    plan = ElementwisePlan(expression, ("array", "position"), loop)
    formula = Formula("arange", expression, (counting,), plan.roles[1:])
    return Call(out, partial(lower, out.device, "elementwise", plan), [int], (), formula)


@lru_cache(MEMO_SIZE)
def roll_call(out: Layout, source: Layout, shifts: tuple[int, ...]) -> Call:
    """Copy each box of `source` to its new place. Each shift is less than its axis's length."""
    # For each axis, the length of each part, where it starts, and where it goes.
    parts = [
        [(n - shift, 0, shift), (shift, n - shift, 0)][: 1 + bool(shift)]
        for n, shift in zip(out.shape, shifts, strict=True)
    ]

    def copy(*box: tuple[int, int, int]) -> Commands:
        shape, starts, places = zip(*box, strict=True)
        call = copy_call(out.view(shape, out.strides), source.view(shape, source.strides))
        target, origin = offset_of(places, out.strides), offset_of(starts, source.strides)
        return on(call.commands, Slot(0, target), Slot(1, origin))

    def commands() -> Commands:
        return CommandList(tuple(itertools.starmap(copy, itertools.product(*parts))))

    boxes, formula = math.prod(map(len, parts)), None
    if boxes <= MOST_ROLLED_BOXES:
        formula = Formula("roll", conversion(out.dtype), (source,), ("array",), shifts=shifts)
    return Call(out, commands, [None], (), formula, boxes)


@lru_cache(MEMO_SIZE)
def divmod_call(source: Layout) -> Call:
    """The quotients and the remainders of integers and one scalar, as two outputs."""
    dtype, out = source.dtype, of_result(source.shape, source.dtype, source.device)
    builder = ExpressionBuilder(dtype, dtype)
    results = [builder.apply(name, (0, 1), dtype) for name in ("floor_divide", "remainder")]
    loop = Loop(out.shape, (out.strides, out.strides, source.strides, (0,) * len(out.shape)))
    plan = ElementwisePlan(
        builder.finish(*results), ("array", "array", "array", "scalar"), loop.merged()
    )
    commands = partial(lower, out.device, "elementwise", plan) if out.size else None
    return Call((out, out), commands, [None, packer(dtype)])


def expression_call(
    name: str, expression: Expression, out: Layout, inputs: Sequence[Layout | None]
) -> Call:
    strides = [broadcast_strides(x, out.shape) if x else (0,) * len(out.shape) for x in inputs]
    steps = broadcast_strides(out, out.shape), out.dtype.itemsize
    packers = [None if x else packer(d) for x, d in zip(inputs, expression.inputs, strict=True)]
    hazards = [
        hazard(out, x, (s, x.dtype.itemsize) == steps) if x else None
        for x, s in zip(inputs, strides, strict=True)
    ]
    if not out.size:
        return Call(out, None, packers, hazards)
    formula = Formula(name, expression, tuple(inputs), roles_of(inputs))
    loop = Loop(out.shape, (out.strides, *strides))
    return Call(out, partial(_lower, out.device, formula, loop), packers, hazards, formula)


def _lower(device: Device, formula: Formula, loop: Loop) -> Commands:
    plan = ElementwisePlan(formula.expression, ("array", *formula.roles), loop.simplified(slice(1)))
    if plan.expression.steps:
        return lower(device, "elementwise", plan)
    bits = conversion(dtypes.raw(plan.expression.inputs[0]))
    return lower(device, "copy", plan._replace(expression=bits))
