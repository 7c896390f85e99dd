"""Bringing factors into the form that tensor cores read: one dtype, and rows on 16-byte bounds.

A factor that has that form is used where it lies. Any other is copied, keeping the axis along which
it is densest. A float32 factor becomes three bfloat16 *parts* whose sum is exactly its value.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._ir import dtypes
from ..._ir.commands import (
    CommandList,
    Commands,
    Scratch,
    Slot,
    if_aligned,
    on,
    slots,
)
from ..._ir.dtypes import DType
from ..._ir.expression import Expression, ExpressionBuilder, conversion
from ..._ir.layout import Strides, dense_strides
from ..._ir.plans import ElementwisePlan, Loop, MatmulPlan, Role
from .. import _elementwise
from .._gpu import Gpu
from .._kernels.specs import SPLIT_SCALE
from .tiling import along_depth

ALIGNMENT, CACHE_LINE = 16, 128
LONGEST_STEP = 2**40  # The TMA's limit, in bytes.


class Factor(NamedTuple):
    """Matrices of `shape` whose rows are dense. Lengths are in bytes."""

    shape: tuple[int, int]
    pitch: int
    batch_strides: Strides
    matrix_step: int  # Every batch stride is a multiple of it.
    matrices: int  # Those steps that one part covers.


def _stored(plan: MatmulPlan, operand: int) -> tuple[tuple[int, int], Strides, bool]:
    """A factor's shape and strides with its densest axis last, and whether that swapped them."""
    shape = (plan.rows, plan.depth) if operand == 1 else (plan.depth, plan.columns)
    is_swapped = along_depth(plan)[operand - 1] != (operand == 1)
    order = -1 if is_swapped else 1
    return shape[::order], plan.strides[operand][::order], is_swapped  # type: ignore[return-value]


def _in_place(plan: MatmulPlan, operand: int, element: DType) -> Factor | None:
    (rows, length), (pitch, step), _ = _stored(plan, operand)
    batch_strides = plan.batch.strides[operand]
    matrix_step = math.gcd(*batch_strides) or rows * pitch
    is_readable = (
        (plan.dtypes[operand], step) == (element, element.itemsize)
        and not (pitch % ALIGNMENT or matrix_step % ALIGNMENT)
        and length * step <= pitch
        and rows * pitch <= matrix_step < LONGEST_STEP
        and min(batch_strides) >= 0
    )
    if not is_readable:
        return None
    reach = sum(s * (n - 1) for s, n in zip(batch_strides, plan.batch.shape, strict=True))
    return Factor((rows, length), pitch, batch_strides, matrix_step, reach // matrix_step + 1)


def _split(source: DType) -> Expression:
    """An infinity, a NaN, or a value that overflows when scaled, leaves NaN in the last part."""
    single = dtypes.FLOAT32
    builder = ExpressionBuilder(source, single)
    rest = builder.apply("multiply", (builder.cast(0, single), 1), single)
    parts = [builder.cast(rest, dtypes.BFLOAT16)]
    for _ in range(2):
        rest = builder.apply("subtract", (rest, builder.cast(parts[-1], single)), single)
        parts.append(builder.cast(rest, dtypes.BFLOAT16))
    return builder.finish(*parts)


def _packed(
    gpu: Gpu, plan: MatmulPlan, operand: int, element: DType, parts: int
) -> tuple[Factor, Commands]:
    """The copy of a factor, and the commands that make it from the operands (copy, factor).

    A broadcast matrix is copied once.
    """
    (rows, length), strides, _ = _stored(plan, operand)
    row_bytes, source = length * element.itemsize, plan.batch.strides[operand]
    unit = CACHE_LINE if row_bytes >= 8 * CACHE_LINE else ALIGNMENT
    pitch = -(-row_bytes // unit) * unit
    batch = tuple(n if step else 1 for n, step in zip(plan.batch.shape, source, strict=True))
    dense = dense_strides(batch, rows * pitch)
    target = tuple(ours if theirs else 0 for ours, theirs in zip(dense, source, strict=True))
    factor = Factor((rows, length), pitch, target, rows * pitch, math.prod(batch))

    operands = [(*target, pitch, element.itemsize)] * parts + [(*source, *strides)]
    roles: list[Role] = ["array"] * len(operands)
    expression, scalars = conversion(plan.dtypes[operand], element), []
    if parts > 1:
        expression, scalars = _split(plan.dtypes[operand]), [np.float32(SPLIT_SCALE).tobytes()]
        operands, roles = [*operands, (0,) * len(operands[0])], [*roles, "scalar"]
    loop = Loop((*batch, rows, length), tuple(operands)).merged()
    copy = _elementwise.lower(gpu, ElementwisePlan(expression, tuple(roles), loop))
    part_bytes = factor.matrices * factor.matrix_step
    targets = [Slot(0, part * part_bytes) for part in range(parts)]
    return factor, on(copy, *targets, Slot(1), *scalars)


def over_readable_factors(
    gpu: Gpu,
    plan: MatmulPlan,
    element: DType,
    parts: int,
    multiply: Callable[[MatmulPlan, Factor, Factor], Commands],
    copied: tuple[int, ...] = (),
) -> Commands:
    """Give `multiply` a plan whose factors are readable, after copying those that are not.

    The factors whose numbers are in `copied` are known to start off a 16-byte bound.
    """
    steps: list[Commands] = []
    scratch: list[Scratch] = []
    operands, factors, strides, used_in_place = list(slots(3)), [], [], []
    for operand in (1, 2):
        factor = _in_place(plan, operand, element) if parts == 1 and operand not in copied else None
        if factor:
            used_in_place.append(operand)
        else:
            factor, pack = _packed(gpu, plan, operand, element, parts)
            scratch.append(Scratch(parts * factor.matrices * factor.matrix_step, is_optional=True))
            operands[operand] = Slot(-len(scratch))
            steps.append(on(pack, operands[operand], Slot(operand)))
        factors.append(factor)
        strides.append((factor.pitch, element.itemsize)[:: -1 if _stored(plan, operand)[2] else 1])
    left, right = factors
    readable = plan._replace(
        dtypes=(plan.dtypes[0], element, element),
        strides=(plan.strides[0], strides[0], strides[1]),
        batch=Loop(
            plan.batch.shape, (plan.batch.strides[0], left.batch_strides, right.batch_strides)
        ),
    )
    steps.append(on(multiply(readable, left, right), *operands))
    commands: Commands = CommandList(tuple(steps), tuple(scratch))
    for operand in used_in_place:
        copying = partial(
            over_readable_factors, gpu, plan, element, parts, multiply, (*copied, operand)
        )
        commands = if_aligned(commands, (*[1] * operand, ALIGNMENT), copying)
    return commands
