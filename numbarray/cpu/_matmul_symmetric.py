"""Products such as `a @ a.T`, of which only the lower triangle is computed.

A plan knows no addresses, so it can only tell that a product may be symmetric. The kernels then
see whether both factors start at the same address.
"""

from .._ir import dtypes
from .._ir.commands import Commands, Slot, on
from .._ir.plans import Loop, MatmulPlan
from ._kernels.specs import MirrorSpec
from ._walk import walk

# With less, the copy costs about as much as the arithmetic that it saves.
FEWEST_ROWS, SHORTEST_DEPTH, FEWEST_PRODUCTS = 16, 32, 1 << 17
TILE = 64


def may_be_symmetric(plan: MatmulPlan) -> bool:
    (result, left_type, right_type), (out, left, right) = plan.dtypes, plan.strides
    return (
        plan.rows == plan.columns >= FEWEST_ROWS
        and plan.depth >= SHORTEST_DEPTH
        and plan.batch.size * plan.rows * plan.columns * plan.depth >= FEWEST_PRODUCTS
        and (left_type, left, plan.batch.strides[1])
        == (right_type, right[::-1], plan.batch.strides[2])
        and out[1] == result.itemsize
    )


def mirror(plan: MatmulPlan) -> Commands:
    """It takes the product's operands."""
    outs, (down, across) = plan.batch.strides[0], plan.strides[0]
    still = (0,) * len(outs)
    loop = Loop(
        (*plan.batch.shape, plan.rows, plan.columns),
        ((*outs, down, across), (*outs, across, down), *[(*still, 0, 0)] * 2, (*still, -1, 1)),
    )
    spec, tile = MirrorSpec(dtypes.raw(plan.dtypes[0])), (len(outs), TILE, TILE)
    command = walk(spec, ("array", "array", "array", "array", "position"), 1, loop, tile, loop.size)
    return on(command, Slot(0), Slot(0), Slot(1), Slot(2), 0)
