"""asin, acos, atan and atan2."""

import math

from ...._codegen.target import Function
from ...._scalar.generic import horner
from ...._scalar.primitives import Scalar, copysign, fabs, like, multiply_add, sqrt, to_bits
from .polynomials import singles

TAN_OF_EIGHTH = math.sqrt(2) - 1
# pi / 4 in two parts.
QUARTER_PI_32 = singles(0.7853982, -2.1855694e-08)
QUARTER_PI_64 = math.pi / 4, 3.061616997868383e-17

# Fits of (f(x) - x) / x**3 in x**2: of atan up to tan(pi / 8), and of asin up to 1 / 2.
ATAN_32 = singles(-0.06451055, 0.107434675, -0.14263931, 0.1999954, -0.3333333)
ATAN_64 = (
    *(-0.01917070039374299, 0.03922660551087136, -0.050852748016420944, 0.05858115476299884),
    *(-0.06664507597561675, 0.07692182917461161, -0.09090904566354399, 0.1111111101496664),
    *(-0.1428571428466294, 0.19999999999995505, -0.3333333333333333),
)
ASIN_32 = singles(0.038085025, 0.026554542, 0.04500138, 0.07498855, 0.16666673)
ASIN_64 = (
    *(0.028757851367421566, -0.014851887071247204, 0.01740087944269402, 0.005457506718640358),
    *(0.01032281435018578, 0.011479177415184906, 0.013971212973552933, 0.017352392720869973),
    *(0.02237217294214989, 0.030381944138531247, 0.04464285714635543, 0.07499999999998433),
    0.16666666666666669,
)


def _family(
    quarter_pi: tuple[Scalar, ...], atan_fit: tuple[Scalar, ...], asin_fit: tuple[Scalar, ...]
) -> dict[str, Function]:
    high, low = quarter_pi

    def angle(quarters: Scalar, x: Scalar, excess: Scalar) -> Scalar:
        """quarters * pi / 4 + x * (1 + excess)."""
        return multiply_add(quarters, high, multiply_add(x, excess, quarters * low) + x)

    def sine_of_part(x: Scalar) -> tuple[bool, Scalar, Scalar]:
        """Return (is_steep, s, e). s * (1 + e) is asin |x| or, if it is steep, acos |x|."""
        size, half = fabs(x), like(x, 0.5)
        is_steep = size > half
        square = multiply_add(size, -half, half) if is_steep else x * x
        sine = like(x, 2) * sqrt(square) if is_steep else size
        return is_steep, sine, square * horner(square, asin_fit)

    def asin(x: Scalar) -> Scalar:
        is_steep, sine, excess = sine_of_part(x)
        return copysign(
            angle(like(x, 2.0 if is_steep else 0.0), -sine if is_steep else sine, excess), x
        )

    def acos(x: Scalar) -> Scalar:
        is_steep, sine, excess = sine_of_part(x)
        quarters = like(x, 2) - (copysign(like(x, 2), x) if is_steep else like(x, 0))
        return angle(quarters, copysign(sine, x if is_steep else -x), excess)

    def first_quadrant(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
        """Return (quarters, t), where atan(a / b) = quarters * pi / 4 + atan(t), and t is small."""
        is_steep, is_flat = b < a * like(a, TAN_OF_EIGHTH), a <= b * like(a, TAN_OF_EIGHTH)
        above = -b if is_steep else a if is_flat else a - b
        below = a if is_steep else b if is_flat else a + b
        return like(a, 2.0 if is_steep else 0.0 if is_flat else 1.0), above / below

    def atan(x: Scalar) -> Scalar:
        quarters, t = first_quadrant(fabs(x), like(x, 1))
        return copysign(angle(quarters, t, t * t * horner(t * t, atan_fit)), x)

    def atan2(y: Scalar, x: Scalar) -> Scalar:
        a, b, one, infinity = fabs(y), fabs(x), like(x, 1), like(x, math.inf)
        # Keep the sum of the two finite, and their products with a constant exact enough.
        scale = like(x, 0.5 if a + b == infinity else 2.0**60 if a + b < one else 1.0)
        # Where the quotient would be NaN, only the limit counts.
        is_wide = b == infinity
        a = like(x, 1.0 if a == infinity else 0.0) if is_wide & (a == a) else a * scale
        b = one if is_wide | ((a == like(x, 0)) & (b == b)) else b * scale
        quarters, t = first_quadrant(a, b)
        is_left = to_bits(x) < 0
        quarters, t = (like(x, 4) - quarters if is_left else quarters), (-t if is_left else t)
        return copysign(angle(quarters, t, t * t * horner(t * t, atan_fit)), y)

    return {function.__name__: function for function in (asin, acos, atan, atan2)}


SINGLE = _family(QUARTER_PI_32, ATAN_32, ASIN_32)
DOUBLE = _family(QUARTER_PI_64, ATAN_64, ASIN_64)
