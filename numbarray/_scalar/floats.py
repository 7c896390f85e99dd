"""Scalar functions of real floats that C's math library lacks."""

import math
from collections.abc import Callable

import numpy as np

from .primitives import (
    Scalar,
    copysign,
    exp,
    exp2,
    fabs,
    floor,
    fmod,
    from_bits,
    like,
    log1p,
    make_complex,
    multiply_add,
    to_bits,
)

LN2 = math.log(2)


def isnan(x: Scalar) -> bool:
    return x != x


def isinf(x: Scalar) -> bool:
    return fabs(x) == like(x, math.inf)


def isfinite(x: Scalar) -> bool:
    return fabs(x) < like(x, math.inf)


def signbit(x: Scalar) -> bool:
    return to_bits(x) < 0


def reciprocal(x: Scalar) -> Scalar:
    return like(x, 1) / x


def cube(x: Scalar) -> Scalar:
    """The square's rounding error is carried along, so this is as accurate as `pow`."""
    square = x * x
    rest = multiply_add(x, x, -square) * x
    return multiply_add(square, x, rest) if isfinite(rest) & (rest != like(x, 0)) else square * x


def divide_by_shared(a: Scalar, b: Scalar) -> Scalar:
    """`a / b` in float32, for many `a` and one `b`: compilers take the reciprocal only once.

    The remainder corrects the quotient, so that it is exact wherever it can be.
    """
    size = fabs(b)
    # The scale keeps the reciprocal normal, and takes the sign so that zeros keep theirs.
    scale = 2.0**32 if size < like(b, 2.0**-96) else 2.0**-32 if size > like(b, 2.0**96) else 1.0
    divisor = size * like(b, scale)
    inverse = like(b, 1) / divisor
    rough = a * inverse
    better = multiply_add(-multiply_add(rough, divisor, -a), inverse, rough)
    return (better if better == better else rough) * copysign(like(b, scale), b)


def first_two_moments(x: Scalar, weight: Scalar) -> Scalar:
    """`x * weight` and `x * x` as one complex number, so that one reduction sums both."""
    return make_complex(x * weight, x * x)


def about_mean(first: Scalar, second: Scalar) -> Scalar:
    """From those two sums, that of the squared distances from the mean."""
    if isinf(second):  # The squares overflowed, unless a value was infinite itself.
        return second + (first - first)
    return fabs(second - first * first)


def remainder(a: Scalar, b: Scalar) -> Scalar:
    """The remainder with the sign of the divisor, as in Python."""
    zero = like(a, 0)
    rest = fmod(a, b)
    if rest == zero:
        return copysign(zero, b)
    return rest + b if (rest < zero) != (b < zero) else rest


def floor_divide(a: Scalar, b: Scalar) -> Scalar:
    """The quotient that goes with `remainder`; `floor(a / b)` can be one more."""
    zero, one = like(a, 0), like(a, 1)
    if b == zero:
        return a / b
    rest = fmod(a, b)
    ratio = (a - rest) / b
    if rest != zero and (rest < zero) != (b < zero):
        ratio -= one
    if ratio == zero:
        return copysign(zero, a / b)
    whole = floor(ratio)  # The ratio is an integer but for rounding.
    return whole + one if ratio - whole > like(a, 0.5) else whole


def logaddexp(a: Scalar, b: Scalar) -> Scalar:
    if a == b:  # Equal infinities have no difference.
        return a + like(a, LN2)
    return (a if a > b else b) + log1p(exp(-fabs(a - b)))


def logaddexp2(a: Scalar, b: Scalar) -> Scalar:
    if a == b:
        return a + like(a, 1)
    return (a if a > b else b) + log1p(exp2(-fabs(a - b))) * like(a, 1 / LN2)


def power_of_two(power: Scalar) -> Scalar:
    """As a float64, of which it must be a normal one."""
    return from_bits(np.int64((np.int64(power) + 1023) << 52))


def exponent(x: Scalar) -> Scalar:
    """That of `frexp`: the power of two by which x is from a half up to 1, or else 0."""
    size = fabs(np.float64(x))
    shift = 64 if size < 2.0**-1022 else 0
    found = (to_bits(size * power_of_two(shift)) >> 52) - 1022 - shift
    return found if (size > 0) & (size < math.inf) else 0


def mantissa(x: Scalar) -> Scalar:
    power = exponent(x)
    return np.float64(x) * power_of_two(-(power >> 1)) * power_of_two((power >> 1) - power)


def ldexp(x: Scalar, n: Scalar) -> Scalar:
    """Only the last product can round."""
    power = min(max(exponent(x) + min(max(np.int64(n), -4096), 4096), -1100), 1100)
    return mantissa(x) * power_of_two(power >> 1) * power_of_two(power - (power >> 1))


def nextafter_on_bits(infinity: int) -> Callable[[Scalar, Scalar], Scalar]:
    """`nextafter` for the 16-bit format whose infinity has these bits."""

    def nextafter(start: Scalar, towards: Scalar) -> Scalar:
        a, b = np.int64(start), np.int64(towards)
        a_size, b_size = a & 0x7FFF, b & 0x7FFF
        if a_size > infinity or b_size > infinity:
            return np.int64(0x7FFF)
        if a == b or a_size + b_size == 0:
            return b
        if a_size == 0:
            return (b & 0x8000) | 1
        return a + 1 if (a ^ b) < 0x8000 and b_size > a_size else a - 1

    return nextafter
