"""Softmax and its relatives, and layer normalization."""

import math
from typing import Any

from .._api.creation.basic import asarray
from .._api.fusion import fuse
from .._api.math.elementwise import exp, isfinite, log, reciprocal, sqrt, where
from .._core.array import NDArray
from .._core.replaying import replayed
from .._ir.shapes import AxesLike, broadcast_shapes
from ._precision import cast, widened


def largest(x: NDArray, axis: AxesLike) -> NDArray:
    """The maximum, which is subtracted so that `exp` cannot overflow."""
    return x.max(axis, keepdims=True, initial=None if x.size else -math.inf)


@replayed
@fuse
def softmax(x: Any, axis: AxesLike = -1) -> NDArray:
    """exp(x), scaled to sum to 1 along `axis`."""
    wide, dtype = widened("softmax", x)
    weights = exp(wide - largest(wide, axis))
    return cast(weights * reciprocal(weights.sum(axis, keepdims=True)), dtype)


@replayed
@fuse
def log_softmax(x: Any, axis: AxesLike = -1) -> NDArray:
    """log(softmax(x)), accurate where that would underflow."""
    wide, dtype = widened("log_softmax", x)
    shifted = wide - largest(wide, axis)
    return cast(shifted - log(exp(shifted).sum(axis, keepdims=True)), dtype)


@replayed
@fuse
def logsumexp(x: Any, axis: AxesLike = -1, keepdims: bool = False) -> NDArray:
    """log(sum(exp(x))) along `axis`, without overflow."""
    wide, dtype = widened("logsumexp", x)
    top = largest(wide, axis)
    shift = where(isfinite(top), top, 0)  # Infinities have no difference.
    total = exp(wide - shift).sum(axis, keepdims=keepdims)
    return cast(log(total) + shift.reshape(total.shape), dtype)


@replayed
@fuse
def layer_norm(
    x: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5, *, axis: AxesLike = -1
) -> NDArray:
    """(x - mean) / sqrt(var + eps) * weight + bias, with the mean and variance along `axis`."""
    wide, dtype = widened("layer_norm", x)
    centred = wide - wide.mean(axis, keepdims=True)
    result = centred * reciprocal(sqrt((centred * centred).mean(axis, keepdims=True) + float(eps)))
    if weight is not None:
        result = result * _fitted("weight", weight, result)
    if bias is not None:
        result = result + _fitted("bias", bias, result)
    return cast(result, dtype)


def _fitted(name: str, value: Any, x: NDArray) -> NDArray:
    array = asarray(
        value, device=x.device if isinstance(value, (list, tuple, float, int)) else None
    )
    if array.dtype.kind == "c":
        raise TypeError(f"a {name} must be real, got dtype {array.dtype}")
    if broadcast_shapes(array.shape, x.shape) != x.shape:
        raise ValueError(f"a {name} of shape {array.shape} does not fit x of shape {x.shape}")
    return cast(array, x.dtype)
