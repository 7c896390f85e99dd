"""Activations."""

import math
from typing import Any, Literal

from .._api.creation.basic import asarray
from .._api.fusion import fuse
from .._api.math.elementwise import exp, maximum, tanh, where
from .._core.array import NDArray
from .._core.replaying import replayed
from .._ops import shortcuts
from ._precision import cast, widened

_erf = shortcuts.unary("erf")


def relu(x: Any) -> NDArray:
    """The larger of each element and 0. NaN stays NaN."""
    array = asarray(x)
    if array.dtype.kind == "c":
        raise TypeError(f"relu needs real numbers, got dtype {array.dtype}")
    return maximum(array, False)


@replayed
@fuse
def sigmoid(x: Any) -> NDArray:
    """1 / (1 + exp(-x)), without overflow."""
    wide, dtype = widened("sigmoid", x)
    small = exp(-abs(wide))
    return cast(where(wide < 0, small, 1) / (small + 1), dtype)


@replayed
@fuse
def gelu(x: Any, approximate: Literal["none", "tanh"] = "none") -> NDArray:
    """`x` times the normal distribution's function of `x`, or GPT-2's approximation by tanh."""
    wide, dtype = widened("gelu", x)
    if approximate == "none":
        step = _erf(wide * math.sqrt(0.5))
    elif approximate == "tanh":
        step = tanh((wide * wide * 0.044715 + 1) * wide * math.sqrt(2 / math.pi))
    else:
        raise ValueError(f"approximate must be 'none' or 'tanh', got {approximate!r}")
    return cast(wide * 0.5 * (step + 1), dtype)
