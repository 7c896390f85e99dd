"""Launching a window function. A block takes one tile."""

import math
from collections.abc import Sequence

from .._ir.commands import Commands
from .._ir.plans import Loop
from .._ir.windows import Axis, WindowPlan
from . import _geometry as geometry
from ._gpu import Gpu
from ._kernels.window_specs import DEPTH, WindowSpec
from ._launcher import command


def has_depth(axes: Sequence[Axis]) -> bool:
    return axes[1].outputs * axes[2].outputs >= DEPTH - 1


def lower(gpu: Gpu, plan: WindowPlan) -> Commands:
    axes, (whole, plane, row) = plan.axes, plan.pitches
    # Twice the extent is the period of a reflection.
    reach = tuple(max(2 * x.inputs, x.tiles * x.tile + x.halo) for x in axes)
    wide = max(reach) >= geometry.NARROW_LIMIT or geometry.needs_wide_indices(
        Loop(tuple(x.outputs for x in axes), (tuple(x.out_stride for x in axes),)),
        Loop(tuple(x.inputs for x in axes), (tuple(x.in_stride for x in axes),)),
    )
    tiles = tuple(x.tiles for x in axes)
    spec = WindowSpec(plan.function, wide, DEPTH if has_depth(axes) else 1)
    staged = whole // row // spec.depth, plane // row, row
    tile = -(-axes[1].tile * axes[2].tile // spec.lanes), axes[2].tile, axes[3].tile
    shapes = [geometry.divisors(shape, False)[::-1] for shape in (staged, tile)]
    constants = axes, geometry.divisors(tiles[1:], False), shapes, plan.taps, plan.border
    return command(spec, (math.prod(tiles), 1), constants)
