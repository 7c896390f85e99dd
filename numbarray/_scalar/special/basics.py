"""What the special functions share."""

import math

from numpy import float32 as f32

from ..primitives import (
    Scalar,
    bit_width,
    floor,
    inline_log,
    like,
    multiply_add,
    polynomial,
    rint,
    rough_inverse,
)
from .coefficients import SINE


def by_width(x: Scalar, single: Scalar, double: Scalar) -> Scalar:
    """The value for the type of `x`, as that type."""
    return like(x, single) if bit_width(x) == 32 else like(x, double)


def at_most(x: Scalar, limit: Scalar) -> Scalar:
    return like(x, limit) if x > like(x, limit) else x


def inverse(x: Scalar) -> Scalar:
    """1 / x, for which a float32 may be wrong in the last bit, and take subnormals for 0."""
    return like(x, rough_inverse(f32(x))) if bit_width(x) == 32 else like(x, 1) / x


def log_of_rounded(total: Scalar, above_one: Scalar) -> Scalar:
    """The logarithm of `total`, which is 1 + `above_one` but for rounding."""
    one, two = like(total, 1), like(total, 2)
    # Wherever the loss matters, the slope of the logarithm is close enough to 2 - total.
    loss = (above_one - (total - one)) * (two - total) if total < two else like(total, 0)
    return inline_log(total) + loss


def log_one_plus(x: Scalar) -> Scalar:
    return log_of_rounded(like(x, 1) + x, x)


def sine(x: Scalar) -> Scalar:
    """Up to a little over a right angle."""
    square = x * x
    return multiply_add(polynomial(square, SINE) * square, x, x)


def sine_over_pi(x: Scalar) -> Scalar:
    """sin(pi x) / pi up to a half, which is accurate for subnormals too."""
    square = x * x * like(x, math.pi**2)
    return multiply_add(polynomial(square, SINE) * square, x, x)


def beyond_whole(x: Scalar) -> Scalar:
    """How far it is above the nearest whole number."""
    return x - rint(x)


def alternated(value: Scalar, whole: Scalar) -> Scalar:
    """value * (-1) ** whole."""
    half = whole * like(whole, 0.5)
    return value if floor(half) == half else -value
