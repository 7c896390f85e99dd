"""What the dense modules share: the arrays that they accept, and their fused formulas."""

from collections.abc import Callable
from typing import Any

from .._core import convert, recording
from .._core.array import NDArray
from .._core.replaying import replayed
from .._ir.errors import UnsupportedError
from .._ops import on_host


def built_in_arrays(*values: Any) -> list[NDArray]:
    """Arrays on one device, which has our own kernels."""
    arrays = convert.arrays(values)
    if not on_host.is_built_in(device := arrays[0].device):
        raise UnsupportedError(f"{device} lacks the kernels for this")
    return arrays


def fused(formula: Callable[..., NDArray]) -> Callable[..., NDArray]:
    """For a formula whose kernels follow from its arguments' layouts."""
    return replayed(recording.recorder(formula))
