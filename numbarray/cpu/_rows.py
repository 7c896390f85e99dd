"""Choosing the kernel that folds rows, and what it keeps between its passes."""

from .._logic.dtypes import UINT8
from .._logic.expression import CHEAP_OPERATIONS
from .._logic.passes import passes, varying_values
from .._logic.plans import RowPlan
from .._runtime.backend import Launch
from ._elementwise import TILE_ELEMENTS, relative_cost, step_class
from ._kernels.specs import CACHE_LINE, KEPT_BYTES, RowSpec
from ._steps import round_up
from ._walk import launcher, walker


def _costly_values(plan: RowPlan) -> frozenset[int]:
    """Those that are slower to compute again, for each element, than to keep."""
    varying, costly = varying_values(plan.expression, plan.varies), set[int]()
    for number, step in enumerate(plan.expression.steps, len(plan.expression.inputs)):
        is_cheap = step.operation in CHEAP_OPERATIONS and costly.isdisjoint(step.arguments)
        if number in varying and not is_cheap:
            costly.add(number)
    return frozenset(costly)


def prepare(plan: RowPlan) -> Launch:
    expression, loop, length = plan.expression, plan.loop, plan.loop.shape[-1]
    # A position counts in ones, as an array of bytes would.
    units = [UINT8 if r == "position" else d for r, d in zip(plan.roles, plan.dtypes, strict=True)]
    steps = tuple(map(step_class, (strides[-1] for strides in loop.strides), units))
    positions = tuple(role == "position" for role in plan.roles[len(expression.outputs) :])
    spec = RowSpec(
        expression, positions, steps, passes(expression, plan.varies, _costly_values(plan))
    )
    kept_bytes = sum(expression.dtype_of(value).itemsize for value in spec.kept)
    if kept_bytes * round_up(length, CACHE_LINE) > KEPT_BYTES:
        spec = RowSpec(expression, positions, steps, passes(expression, plan.varies, ()))
    work, rows = loop.size * relative_cost(expression), max(1, TILE_ELEMENTS // length)
    return launcher(*walker(spec, loop, len(loop.shape) - 2, rows, length, work), work)
