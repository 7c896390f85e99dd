"""Sums of exponentials, shifted by their largest exponent so that they cannot overflow."""

import math
from typing import Any

from ... import nn
from ..._api.creation.basic import full
from ..._api.fusion import fuse
from ..._api.math.elementwise import exp, isfinite, log, log1p, sign, where
from ..._core import convert, views
from ..._core.array import NDArray
from ..._core.replaying import replayed
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.errors import UnsupportedError
from ..._ir.shapes import AxesLike, broadcast_shapes
from ..._ir.symbols import type_of
from ..._planning.elementwise import loop_dtypes
from ...nn._precision import cast


def _refuse_complex(name: str, dtype: DType) -> None:
    if dtype.kind == "c":
        raise UnsupportedError(f"{name} has no kernel for complex numbers")


def _floats(name: str, x: Any) -> NDArray:
    """`x` in the dtype of its exponential."""
    (array,) = convert.arrays((x,))
    _refuse_complex(name, array.dtype)
    if array.dtype.kind == "b":
        raise TypeError(f"{name} needs numbers, got dtype bool")
    return cast(array, loop_dtypes("exp", (array._layout,), None)[-1])


def _shift(x: NDArray, axis: AxesLike) -> NDArray:
    top = x.max(axis, keepdims=True)
    return where(isfinite(top), top, 0)  # Infinities have no difference.


@replayed
@fuse
def softmax(x: Any, axis: AxesLike = None) -> NDArray:
    """exp(x), scaled to sum to 1 along `axis`, or by default over all of `x`."""
    array = _floats("softmax", x)
    if not array.size:
        array.max(axis)  # It raises for an empty axis.
    return nn.softmax(array, axis)


@replayed
@fuse
def log_softmax(x: Any, axis: AxesLike = None) -> NDArray:
    """log(softmax(x, axis)), accurate where that would underflow."""
    array = _floats("log_softmax", x)
    wide = cast(array, dtypes.widened(array.dtype))
    shifted = wide - _shift(wide, axis)
    return cast(shifted - log(exp(shifted).sum(axis, keepdims=True)), array.dtype)


@fuse
def logsumexp(
    a: Any, axis: AxesLike = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    """log(sum(b * exp(a))) along `axis`, or by default over all of `a`, without overflow.

    A term whose weight is 0 is left out. A negative sum gives NaN, unless `return_sign` asks for
    the logarithm of its size, and its sign.
    """
    given = (a,) if b is None else (a, b)
    arrays = convert.arrays(given)
    kinds = [type_of(x) for x in given]
    weak = [k if k in (int, float) else x.dtype for k, x in zip(kinds, arrays, strict=True)]
    dtype = dtypes.promote(*weak, float)
    _refuse_complex("logsumexp", dtype)
    shape = broadcast_shapes((1,), *(x.shape for x in arrays))
    exponents, *weights = (
        views.broadcast_to(x, shape) if x.shape != shape else x
        for x in (cast(x, dtypes.widened(dtype)) for x in arrays)
    )
    if not exponents.size:
        size = full(
            exponents.sum(axis, keepdims=keepdims).shape, -math.inf, dtype, device=exponents.device
        )
        return (size, sign(size)) if return_sign else size
    weight = weights[0] if weights else None
    size, total = _log_of_sum(exponents, weight, axis, keepdims)
    if return_sign:
        return cast(size, dtype), cast(sign(total), dtype)
    return cast(size if weight is None else where(total < 0, math.nan, size), dtype)


def _log_of_sum(
    exponents: NDArray, weights: NDArray | None, axis: AxesLike, keepdims: bool
) -> tuple[NDArray, NDArray]:
    """The logarithm of the sum's size, and a number with the sum's sign."""
    if weights is not None:
        exponents = where(weights == 0, -math.inf, exponents)
    shift = _shift(exponents, axis)
    shifted = exponents - shift
    terms = exp(shifted) if weights is None else exp(shifted) * weights
    # The largest terms are summed apart, so that they do not round away much smaller ones.
    is_top = shifted == 0
    top = where(is_top, terms, 0).sum(axis, keepdims=keepdims)
    rest = where(is_top, 0, terms).sum(axis, keepdims=keepdims)
    total = top + rest
    if weights is None:
        size = log1p(top - 1 + rest)
    else:
        above_one = (top - sign(total) + rest) * sign(total)
        size = where(abs(total) > 0.5, log1p(above_one), log(abs(total)))
    return size + shift.reshape(total.shape), total
