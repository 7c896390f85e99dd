"""Scratch memory that a kernel needs to find filled."""

from .._ir import dtypes
from .._ir.commands import CommandList, Commands, Scratch, Slot, on
from .._ir.expression import conversion
from .._ir.plans import ElementwisePlan, Loop
from . import _elementwise
from ._gpu import Gpu


def with_filled_scratch(gpu: Gpu, nbytes: int, byte: int, *steps: Commands) -> Commands:
    """Steps whose `Slot(-1)` is scratch that has `byte` all through."""
    count = -(-nbytes // 8)
    loop = Loop((count,), ((8,), (0,)))
    fill = _elementwise.lower(
        gpu, ElementwisePlan(conversion(dtypes.UINT64), ("array", "scalar"), loop)
    )
    return CommandList((on(fill, Slot(-1), bytes([byte]) * 8), *steps), (Scratch(8 * count),))
