"""The error function, the normal distribution, and their inverses."""

import math
from collections.abc import Callable

from ..primitives import (
    Scalar,
    copysign,
    fabs,
    inline_exp,
    inline_log,
    like,
    multiply_add,
    polynomial,
    sqrt,
)
from .basics import at_most, by_width, inverse, log_of_rounded
from .coefficients import ERFC_SLOPE, FAR_ERF, FAR_ERFINV, MIDDLE_ERFINV, NEAR_ERF, NEAR_ERFINV

__all__ = ["erf", "erfc", "erfinv", "log_ndtr", "ndtr", "ndtri"]

ROOT_TWO, ROOT_HALF = math.sqrt(2), math.sqrt(0.5)
FLAT_TAIL = 40  # From here on, the tails are 0 in any precision.


def erf(x: Scalar) -> Scalar:
    one = like(x, 1)
    if fabs(x) >= one:
        size = at_most(fabs(x), by_width(x, 4, 6))
        return copysign(one - inline_exp(polynomial(size - one, FAR_ERF)), x)
    return multiply_add(polynomial(x * x, NEAR_ERF), x, x)


def inverse_erfcx(x: Scalar) -> Scalar:
    """exp(-x**2) / erfc(x), from 0 on."""
    one = like(x, 1)
    mapped = multiply_add(inverse(x + like(x, 3)), like(x, -6), one)
    return multiply_add(polynomial(mapped, ERFC_SLOPE), x, one)


def _gaussian(x: Scalar, factor: Scalar) -> Scalar:
    """exp(factor * x**2), where that is a power of two. It would magnify the product's rounding."""
    scaled = x * like(x, factor)
    exponent = scaled * x
    rough = inline_exp(exponent)
    return multiply_add(rough, multiply_add(scaled, x, -exponent), rough)


def erfc(x: Scalar) -> Scalar:
    size = at_most(fabs(x), FLAT_TAIL)
    tail = _gaussian(size, -1.0) * inverse(inverse_erfcx(size))
    return like(x, 2) - tail if x < like(x, 0) else tail


def _mills(size: Scalar) -> Scalar:
    """ndtr(-size) * exp(size**2 / 2)."""
    return like(size, 0.5) * inverse(inverse_erfcx(size * like(size, ROOT_HALF)))


def ndtr(x: Scalar) -> Scalar:
    size = at_most(fabs(x), FLAT_TAIL)
    tail = _gaussian(size, -0.5) * _mills(size)
    return like(x, 1) - tail if x > like(x, 0) else tail


def log_ndtr(x: Scalar) -> Scalar:
    one, ratio = like(x, 1), _mills(fabs(x))
    if x > like(x, 0):
        tail = _gaussian(at_most(x, FLAT_TAIL), -0.5) * ratio
        total, above_one, exponent = one - tail, -tail, like(x, 0)
    else:
        total, above_one, exponent = ratio, ratio - one, x * like(x, 0.5) * x
    return -fabs(log_of_rounded(total, above_one) - exponent)


def _erfinv_ratio(reaches_far: bool) -> Callable[[Scalar], Scalar]:
    def ratio(rest: Scalar) -> Scalar:
        """erfinv(y) / y, given 1 - y**2."""
        w = -inline_log(rest)
        if not w > like(w, 6):
            return polynomial(w - like(w, 3), NEAR_ERFINV)
        root = sqrt(w)
        if reaches_far and w > like(w, 36):
            return root * polynomial(inverse(root) - like(w, 3 / 32), FAR_ERFINV)
        return w if w == like(w, math.inf) else polynomial(root - like(w, 4), MIDDLE_ERFINV)

    return ratio


_near_ratio = _erfinv_ratio(reaches_far=False)  # No float64 below 1 needs more.


def erfinv(y: Scalar) -> Scalar:
    one = like(y, 1)
    return multiply_add(y, _near_ratio((one - y) * (one + y)), like(y, 0))


def _normal_quantile(ratio: Callable[[Scalar], Scalar]) -> Callable[[Scalar], Scalar]:
    def quantile(p: Scalar) -> Scalar:
        factor = ratio(like(p, 4) * p * (like(p, 1) - p))
        return (p - like(p, 0.5)) * like(p, 2 * ROOT_TWO) * factor

    return quantile


def is_near_quantile(p: Scalar) -> bool:
    """NaN counts too, and so do 0 and 1, which are infinite in either form."""
    return not ((p < like(p, 2.0**-53)) & (p > like(p, 0)))


ndtri, near_ndtri = map(_normal_quantile, (_erfinv_ratio(reaches_far=True), _near_ratio))
