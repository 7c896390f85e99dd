"""Launching a window function. A block takes one tile."""

import math

from .._ir.commands import Commands
from .._ir.plans import Loop
from .._ir.windows import WindowPlan
from . import _geometry as geometry
from ._gpu import Gpu
from ._kernels.window_specs import WindowSpec
from ._launcher import command


def lower(gpu: Gpu, plan: WindowPlan) -> Commands:
    axes, (whole, plane, row) = plan.axes, plan.pitches
    # Twice the extent is the period of a reflection.
    reach = tuple(max(2 * x.inputs, x.tiles * x.tile + x.halo) for x in axes)
    wide = max(reach) >= geometry.NARROW_LIMIT or geometry.needs_wide_indices(
        Loop(tuple(x.outputs for x in axes), (tuple(x.out_stride for x in axes),)),
        Loop(tuple(x.inputs for x in axes), (tuple(x.in_stride for x in axes),)),
    )
    tiles = tuple(x.tiles for x in axes)
    staged = whole // row, plane // row, row
    tile = axes[1].tile * axes[2].tile, axes[2].tile, axes[3].tile
    shapes = [geometry.divisors(shape, False)[::-1] for shape in (staged, tile)]
    constants = axes, geometry.divisors(tiles[1:], False), shapes, plan.taps, plan.border
    return command(WindowSpec(plan.function, wide), (math.prod(tiles), 1), constants)
