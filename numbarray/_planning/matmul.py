"""Planning matrix products, with NumPy's rules for vectors and batches."""

from collections.abc import Callable
from functools import cache, lru_cache, partial

from .._ir import dtypes
from .._ir.commands import Commands
from .._ir.dtypes import DType
from .._ir.expression import Expression, ExpressionBuilder, plain_epilogue
from .._ir.layout import MEMO_SIZE, Layout, broadcast_strides, of_result
from .._ir.plans import SMALLEST_TILED_RESULT, Loop, MatmulPlan
from .._ir.shapes import broadcast_shapes
from .._runtime import dry_runs
from .._runtime.device import Device
from .._runtime.launching import lower
from .call import Call, Fold, Formula, check_shape, hazard
from .reduce import fill_commands, reduction_commands

PRODUCT = "matmul"  # The name of its formula.
# The CPU has a kernel for many short sums, which a reduction would spend its time setting up.
FEWEST_SHORT_SUMS = 512
SHORT_DEPTH, SHORT_DEPTH_OF_VECTOR = 64, 15  # A longer product with a vector is compensated.


@lru_cache(MEMO_SIZE)
def matmul_call(left: Layout, right: Layout, out: Layout | None, tier: int | None = None) -> Call:
    """If `out` has another dtype than the product, the call's layout is that of a temporary.

    `tier` forces one of a GPU's kernels, so that tests and benchmarks reach those for other cards.
    """
    if not (left.shape and right.shape):
        raise ValueError(f"matmul needs at least one dimension, got {left.shape} @ {right.shape}")
    # A vector on the left is a row, and on the right a column; the result drops that axis.
    is_row, is_column = len(left.shape) == 1, len(right.shape) == 1
    a = left.view((1, *left.shape), (0, *left.strides)) if is_row else left
    b = right.view((*right.shape, 1), (*right.strides, 0)) if is_column else right
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    if depth != b.shape[-2]:
        raise ValueError(
            f"matmul: shapes {left.shape} and {right.shape} do not align: {depth} != {b.shape[-2]}"
        )
    try:
        batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ValueError(
            f"matmul: the batches of shapes {left.shape} and {right.shape} do not broadcast"
        ) from None
    shape = batch + (rows,) * (not is_row) + (columns,) * (not is_column)
    dtype = dtypes.promote(left.dtype, right.dtype)
    if out is not None:
        check_shape(out, shape)
        if not dtypes.can_cast(dtype, out.dtype, "same_kind"):
            raise TypeError(
                f"cannot cast the output of 'matmul' from {dtype} to {out.dtype} "
                "with casting rule 'same_kind'"
            )
    if out is None or out.dtype != dtype:
        out = of_result(shape, dtype, left.device)

    commands: Callable[[], Commands] | None
    formula = None
    if not out.size:
        commands = None
    elif depth == 0:
        commands = partial(fill_commands, out, 0)
    else:
        c = (*out.strides, 0) if is_column else out.strides
        c = (*c[:-1], 0, c[-1]) if is_row else c
        a_strides = broadcast_strides(a, (*batch, rows, depth))
        b_strides = broadcast_strides(b, (*batch, depth, columns))
        # One loop over (*batch, rows, columns, depth).
        loop = Loop(
            (*batch, rows, columns, depth),
            (
                (*c, 0),
                (*a_strides[:-1], 0, a_strides[-1]),
                (*b_strides[:-2], 0, b_strides[-1], b_strides[-2]),
            ),
        )
        commands = partial(_lower, out.device, loop, (dtype, left.dtype, right.dtype), tier)
        formula = None if batch else _formula(a, b, dtype)
    return Call(out, commands, [None, None], [hazard(out, left), hazard(out, right)], formula)


def _formula(left: Layout, right: Layout, dtype: DType) -> Formula | None:
    """That of a product with a vector, which is a reduction."""
    (rows, depth), columns = left.shape, right.shape[1]
    if dry_runs.running and dry_runs.current():  # It fuses nothing, and would only gain guards.
        return None
    has_short_sums = depth <= SHORT_DEPTH_OF_VECTOR and rows * columns >= FEWEST_SHORT_SUMS
    if min(rows, columns) > 1 or depth == 1 or has_short_sums:
        return None
    inputs = left.view((rows, depth, 1), (*left.strides, 0)), right
    expression = _product(dtype, left.dtype, right.dtype)
    return Formula(PRODUCT, expression, inputs, ("array", "array"), _sum_along(1, dtype))


def _sum_along(axis: int, dtype: DType) -> Fold:
    return Fold("sum", (axis,), plain_epilogue(dtypes.widened(dtype), dtype), 1)


def _lower(
    device: Device, loop: Loop, types: tuple[DType, DType, DType], tier: int | None
) -> Commands:
    # Batches that share the right matrix, and follow on in memory, are only more rows.
    outer = loop.take(range(len(loop.shape) - 2))
    folded = outer.merged()
    if folded.strides[2][-1] == 0:
        outer = folded
    rows, (columns, depth) = outer.shape[-1], loop.shape[-2:]
    has_vector, is_tiny = min(rows, columns) == 1, rows * columns < SMALLEST_TILED_RESULT
    has_short_sums = (
        device.type == "cpu"
        and (is_tiny or columns == 1)
        and depth <= (SHORT_DEPTH_OF_VECTOR if has_vector else SHORT_DEPTH)
        and outer.size * columns >= FEWEST_SHORT_SUMS
    )
    if (has_vector or is_tiny) and not has_short_sums:
        return _sum_of_products(device, loop, types)
    out, left, right = loop.strides
    strides = (outer.strides[0][-1], out[-2]), (outer.strides[1][-1], left[-1]), right[:-3:-1]
    batch = outer.take(range(len(outer.shape) - 1)).merged()
    options = {} if tier is None else {"forced_tier": tier}
    return lower(
        device, "matmul", MatmulPlan(rows, depth, columns, types, strides, batch), **options
    )


def _sum_of_products(device: Device, loop: Loop, types: tuple[DType, DType, DType]) -> Commands:
    """Without reuse to exploit, a product is a reduction that runs at the speed of memory."""
    fold = _sum_along(len(loop.shape) - 1, types[0])
    return reduction_commands(device, _product(*types), ("array", "array"), fold, loop)


@cache
def _product(dtype: DType, left: DType, right: DType) -> Expression:
    builder, summed = ExpressionBuilder(left, right), dtypes.widened(dtype)
    factors = tuple(builder.cast(factor, dtype, summed) for factor in range(2))
    return builder.finish(builder.apply("multiply", factors, summed))
