"""Choosing how a reduction runs: along or across its axis, and in how many parts."""

from .._ir.commands import Command, CommandList, Commands, Scratch, Slot, slots
from .._ir.numbers import double_bits
from .._ir.plans import ADDRESS_ROLES, Loop, ReductionPlan
from . import _dot
from ._elementwise import TILE_ELEMENTS, relative_cost, step_class
from ._kernels import processor
from ._kernels.specs import (
    LANE_BYTES,
    LEAF,
    STRIDED_LANES,
    DenseRowsSpec,
    ReduceSpec,
    ReduceWalkSpec,
    WeightedRowsSpec,
)
from ._loader import KernelAddress
from ._steps import even_step, round_up
from ._tasks import WORK_PER_THREAD, Tasks, tasks_for
from ._walk import as_passed, axis_table

ROW_LANES = 32  # Running results kept side by side while reducing along one row.
DENSE_LANES = LANE_BYTES // 16  # The same across rows, with room for any dtype.
SHORTEST_ROW = 64  # Shorter rows are reduced side by side instead.
SHORTEST_DENSE_ROW = 32
WANTED_TASKS = 64  # Fixed, so that the result's bits do not depend on the number of threads.
SCRATCH_BYTES = 1 << 19
LARGE_MATRIX_BYTES = 2 << 20  # Beyond a core's own cache, so that it waits on every line.


def _has_dense_rows(plan: ReductionPlan) -> bool:
    """Whether a loop along the reduced axis is sure to vectorize, which keeps a sum accurate."""
    strides = [strides[-1] for strides in plan.reduced.strides]
    return (
        plan.reduced.shape[-1] >= SHORTEST_DENSE_ROW
        and (plan.kept.size == 1 or plan.lies_along)
        and any(strides)
        and None not in map(step_class, strides, plan.expression.inputs)
        and relative_cost(plan.expression) == 1
        and all(
            dtype.kind != "c" for dtype in plan.expression.inputs + plan.expression.output_dtypes
        )
    )


def lower(plan: ReductionPlan) -> Commands:
    kept, reduced, inputs = plan.kept, plan.reduced, plan.expression.inputs
    # A few long rows are left to the general kernel, which cuts them into parts for threads.
    is_whole = kept.size >= WANTED_TASKS or kept.size * reduced.size < 2 * WORK_PER_THREAD
    if is_whole and (dot := _dot.dot_spec(plan)):
        return _dot.lower(dot, plan)
    is_dense = _has_dense_rows(plan)
    along = not is_dense and (
        kept.size == 1 or (plan.lies_along and reduced.shape[-1] >= SHORTEST_ROW)
    )
    lane_strides = [s[-1] for s in (reduced.strides if along or is_dense else kept.strides[1:])]
    steps = tuple(map(step_class, lane_strides, inputs))
    is_arg_reduction = plan.reducer.startswith("arg")
    wide = is_arg_reduction and reduced.size >= 2**31
    is_weighted = not along and set(steps) == {0, inputs[0].itemsize}
    positions = tuple(role in ADDRESS_ROLES for role in plan.roles)
    formula = plan.reducer, plan.expression, plan.epilogue, positions, steps, wide
    spec, work = ReduceSpec(*formula), kept.size * reduced.size
    itemsize = plan.expression.output_dtypes[0].itemsize
    if is_dense:
        spec = DenseRowsSpec(*formula)
    elif is_weighted and _dot.is_sum_of_float_products(plan):
        is_large = work * itemsize >= LARGE_MATRIX_BYTES
        fetches_ahead = is_large and not processor.is_zen_5()  # There it loses up to a third.
        spec = WeightedRowsSpec(*formula, fetches_ahead)
        work *= WORK_PER_THREAD // _dot.ELEMENTS_PER_THREAD if is_large else 1

    if is_dense:
        width = lanes = max(1, min(kept.shape[-1], DENSE_LANES, TILE_ELEMENTS // reduced.size))
    elif along:
        width, lanes = 1, min(ROW_LANES, max(8, reduced.shape[-1] // (8 * LEAF) * 8))
    else:
        # A sum waits on memory alone, and so gains from reading longer lines.
        dense_lanes = LANE_BYTES // max(itemsize, 4) if plan.reducer == "sum" else DENSE_LANES
        most_lanes = STRIDED_LANES if None in steps else dense_lanes
        # Groups of about one width make tasks of about one size.
        width = lanes = min(kept.shape[-1], even_step(kept.shape[-1], most_lanes, STRIDED_LANES))
    groups = Loop(
        (*kept.shape[:-1], -(-kept.shape[-1] // width)),
        tuple((*strides[:-1], strides[-1] * width) for strides in kept.strides),
    )
    value_bytes = round_up(width * itemsize, 8)
    saved_bytes = value_bytes + 8 * width * is_arg_reduction
    part_bytes = groups.size * saved_bytes
    parts = min(WANTED_TASKS // groups.size, work // WORK_PER_THREAD, SCRATCH_BYTES // part_bytes)
    whole_leaves = LEAF * (lanes if along else 1)
    span = -(-reduced.size // (max(parts, 1) * whole_leaves)) * whole_leaves
    parts = -(-reduced.size // span)

    divisor = double_bits(plan.divisor)
    table = [
        *(KernelAddress(spec), len(inputs), along, lanes, width, kept.shape[-1]),
        *(parts, span, reduced.size, divisor, len(groups.shape), len(reduced.shape)),
        *(saved_bytes, value_bytes),
        *(strides[-1] for strides in kept.strides),
        *axis_table(groups),
        *axis_table(reduced),
    ]
    grid, roles = tasks_for(groups.size * parts, work), as_passed(("array", *plan.roles))
    if parts == 1:
        return Command(ReduceWalkSpec(), roles, (0,), grid, table)
    operands = *slots(len(roles)), Slot(-1)
    reduce = Command(ReduceWalkSpec(), (*roles, "array"), (0, len(roles)), grid, table, operands)
    # One more task for each group, numbered after all the others, combines its parts.
    last_tasks = Tasks(grid.stop + groups.size, grid.releases_gil, start=grid.stop)
    return CommandList((reduce, reduce._replace(grid=last_tasks)), (Scratch(parts * part_bytes),))
