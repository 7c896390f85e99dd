"""Launching the distances between two sets of points."""

from typing import Any

from .._ir.commands import Commands
from .._ir.dense_plans import DistancePlan
from ._gpu import Gpu
from ._kernels.distance_specs import SIDE, DistanceSpec
from ._launcher import command

SHALLOW_SLICE, DEEP_SLICE = 4, 16


def lower(gpu: Gpu, plan: DistancePlan) -> Commands:
    metric, rows, columns, depth, strides = plan
    spec = DistanceSpec(metric, SHALLOW_SLICE if depth <= SHALLOW_SLICE else DEEP_SLICE)
    down, across = -(-rows // SIDE), -(-columns // SIDE)
    return command(spec, (down * across, 1), ((rows, columns, depth, across), strides))


LOWERINGS: dict[str, Any] = {"distances": lower}
