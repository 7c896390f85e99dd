"""sin, cos and tan of moderate angles, from which multiples of pi are taken with exact products."""

import math

from numpy import float32 as f32
from numpy import float64 as f64

from ...._codegen.target import Function
from ...._scalar.generic import horner
from ...._scalar.primitives import Scalar, fabs, like, multiply_add, to_bits
from .polynomials import ROUNDER_32, ROUNDER_64, singles, sum_and_error

# Each part is what the others lack.
HALF_PI_32 = singles(1.5707964, -4.371139e-08, -1.7151245e-15)
HALF_PI_64 = math.pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33
# Of (sin(r) - r) / r**3 and of (cos(r) - 1 + r**2 / 2) / r**4, in r**2 up to a little over pi / 4.
# For float32 they are fits, and for float64 Taylor's series.
SIN_32 = singles(2.7185797e-06, -0.0001983954, 0.008333331, -0.16666667)
COS_32 = singles(2.4495015e-05, -0.0013888032, 0.041666664)
SIN_64 = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(17, 1, -2))
COS_64 = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(16, 2, -2))


def is_moderate_32(x: Scalar) -> bool:
    """NaN counts too, so that data with gaps stay fast."""
    return not fabs(x) > f32(2.0**20)


def is_moderate_64(x: Scalar) -> bool:
    return not fabs(x) > 2.0**40


def _sin_and_cos_32(x: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Return (bits, sin(r), cos(r)), where x = n pi / 2 + r and the low bits are n."""
    shifted, r = multiply_add(x, f32(2 / math.pi), ROUNDER_32), x
    for part in HALF_PI_32:
        r = multiply_add(shifted - ROUNDER_32, -part, r)
    square = r * r
    sine = multiply_add(horner(square, SIN_32), square * r, r)
    cosine = horner(square, (horner(square, COS_32), f32(-0.5), f32(1)))
    return to_bits(shifted), (x if x == f32(0) else sine), cosine


def tan_32(x: Scalar) -> Scalar:
    """By five terms of Lambert's continued fraction, in float64."""
    shifted = multiply_add(f64(x), 2 / math.pi, ROUNDER_64)
    n = shifted - ROUNDER_64
    r = multiply_add(n, -HALF_PI_64[1], multiply_add(n, -HALF_PI_64[0], f64(x)))
    square = r * r
    above, below = r * horner(square, (1.0, -105.0, 945.0)), horner(square, (15.0, -420.0, 945.0))
    is_odd = (to_bits(shifted) & 1) != 0
    return f32((-below if is_odd else above) / (above if is_odd else below))


def sin_and_cos_64(x: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    shifted = multiply_add(x, 2 / math.pi, ROUNDER_64)
    n = shifted - ROUNDER_64
    second = n * -HALF_PI_64[1]
    r, error = sum_and_error(multiply_add(n, -HALF_PI_64[0], x), second)
    r_low = multiply_add(n, -HALF_PI_64[2], error + multiply_add(n, -HALF_PI_64[1], -second))
    square = r * r
    head = multiply_add(square, -0.5, 1.0)
    head_low = multiply_add(r * -0.5, r, 1.0 - head)
    sine = r + multiply_add(horner(square, SIN_64), square * r, r_low * head)
    rest = multiply_add(horner(square, COS_64), square * square, multiply_add(-r, r_low, head_low))
    return to_bits(shifted), (x if x == 0.0 else sine), head + rest


def _sine(sin_and_cos: Function, quarter_turns: int) -> Function:
    def turned_sine(x: Scalar) -> Scalar:
        bits, sine, cosine = sin_and_cos(x)
        quadrant = like(bits, bits + quarter_turns)
        value = cosine if quadrant & 1 else sine
        return -value if quadrant & 2 else value

    return turned_sine


def tan_64(x: Scalar) -> Scalar:
    quadrant, sine, cosine = sin_and_cos_64(x)
    return (-cosine if quadrant & 1 else sine) / (sine if quadrant & 1 else cosine)


SINGLE = {"sin": _sine(_sin_and_cos_32, 0), "cos": _sine(_sin_and_cos_32, 1), "tan": tan_32}
DOUBLE = {"sin": _sine(sin_and_cos_64, 0), "cos": _sine(sin_and_cos_64, 1), "tan": tan_64}
