"""Choosing the copy kernel: transposing blocks in registers where the two sides differ in order."""

from .._ir.commands import Commands
from .._ir.plans import ElementwisePlan
from . import _elementwise
from ._kernels.specs import TransposeSpec
from ._walk import walk

TILE_ROWS, TILE_COLUMNS = 128, 128


def lower(plan: ElementwisePlan) -> Commands:
    loop, itemsize = plan.loop, plan.dtypes[0].itemsize
    target, source = loop.strides
    row_axis = loop.transposed_axis(1) if plan.roles[1] == "array" else None
    spec = TransposeSpec(itemsize)
    if (
        row_axis is None
        or itemsize > 8
        or not target[-1] == source[row_axis] == itemsize
        or min(loop.shape[-1], loop.shape[row_axis]) < spec.block
    ):
        return _elementwise.lower(plan)
    return walk(spec, plan.roles, 1, loop, (row_axis, TILE_ROWS, TILE_COLUMNS), loop.size)
