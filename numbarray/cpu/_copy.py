"""Choosing the copy kernel: transposing blocks in registers where the two sides cross."""

from .._logic.plans import ElementwisePlan
from .._runtime.backend import Launch
from . import _elementwise
from ._kernels.specs import TransposeSpec
from ._walk import launcher, walker

TILE_ROWS, TILE_COLUMNS = 128, 128


def prepare(plan: ElementwisePlan) -> Launch:
    loop, itemsize = plan.loop, plan.dtypes[0].itemsize
    target, source = loop.strides
    row_axis = loop.crossed_axis(1) if plan.roles[1] == "array" else None
    spec = TransposeSpec(itemsize)
    if (
        row_axis is None
        or itemsize > 8
        or not target[-1] == source[row_axis] == itemsize
        or min(loop.shape[-1], loop.shape[row_axis]) < spec.block
    ):
        return _elementwise.prepare(plan)
    run, tiles = walker(spec, loop, row_axis, TILE_ROWS, TILE_COLUMNS, loop.size)
    return launcher(run, tiles, loop.size)
