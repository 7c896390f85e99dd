"""sin, cos and tan of moderate angles, from which multiples of pi are taken with exact products."""

import math

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int32 as i32

from ...._scalar.primitives import Scalar, fabs, from_bits, multiply_add, to_bits
from .polynomials import ROUNDER_32, ROUNDER_64, horner, singles, sum_and_error

PI_32 = singles(3.1415927, -8.742278e-08, -3.430249e-15)  # Each part is what the others lack.
HALF_PI_64 = math.pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33
# Of (sin(r) - r) / r**3 in r**2: a fit to a little over pi / 2, and Taylor's series to pi / 4.
SIN_32 = singles(-2.3942416e-08, 2.7530082e-06, -0.00019840997, 0.008333332, -0.16666667)
SIN_64 = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(17, 1, -2))
# Of (cos(r) - 1 + r**2 / 2) / r**4 in r**2.
COS_64 = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(16, 2, -2))


def is_moderate_32(x: Scalar) -> bool:
    """NaN counts too, so that data with gaps stay fast."""
    return not fabs(x) > f32(2.0**20)


def is_moderate_64(x: Scalar) -> bool:
    return not fabs(x) > 2.0**40


def _sin_after_32(x: Scalar, half_turns: Scalar, parity: Scalar) -> Scalar:
    """sin(x - pi * half_turns), negated if the lowest bit of `parity` is set."""
    r = x
    for part in PI_32:
        r = multiply_add(half_turns, -part, r)
    square = r * r
    y = multiply_add(horner(square, SIN_32), square * r, r)
    return from_bits(i32(to_bits(y) ^ (to_bits(parity) << 31)))


def sin_32(x: Scalar) -> Scalar:
    shifted = multiply_add(x, f32(1 / math.pi), ROUNDER_32)
    return x if x == f32(0) else _sin_after_32(x, shifted - ROUNDER_32, shifted)


def cos_32(x: Scalar) -> Scalar:
    """At the top of the curve the sine's series can round to either side of 1."""
    shifted = multiply_add(x, f32(1 / math.pi), f32(0.5)) + ROUNDER_32
    y = _sin_after_32(x, shifted - ROUNDER_32 - f32(0.5), shifted)
    return f32(1) if fabs(x) < f32(2.0**-12) else y


def tan_32(x: Scalar) -> Scalar:
    """By five terms of Lambert's continued fraction, in float64."""
    shifted = multiply_add(f64(x), 2 / math.pi, ROUNDER_64)
    n = shifted - ROUNDER_64
    r = multiply_add(n, -HALF_PI_64[1], multiply_add(n, -HALF_PI_64[0], f64(x)))
    square = r * r
    above, below = r * horner(square, (1.0, -105.0, 945.0)), horner(square, (15.0, -420.0, 945.0))
    is_odd = (to_bits(shifted) & 1) != 0
    return f32((-below if is_odd else above) / (above if is_odd else below))


def _sin_and_cos_64(x: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Return (bits, sin(r), cos(r)), where x = n pi / 2 + r and the low bits are n."""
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


def _in_quadrant(quadrant: Scalar, sine: Scalar, cosine: Scalar) -> Scalar:
    return from_bits(to_bits(cosine if quadrant & 1 else sine) ^ ((quadrant & 2) << 62))


def sin_64(x: Scalar) -> Scalar:
    quadrant, sine, cosine = _sin_and_cos_64(x)
    return _in_quadrant(quadrant, sine, cosine)


def cos_64(x: Scalar) -> Scalar:
    quadrant, sine, cosine = _sin_and_cos_64(x)
    return _in_quadrant(quadrant + 1, sine, cosine)


def tan_64(x: Scalar) -> Scalar:
    quadrant, sine, cosine = _sin_and_cos_64(x)
    return (-cosine if quadrant & 1 else sine) / (sine if quadrant & 1 else cosine)


SINGLE = {"sin": sin_32, "cos": cos_32, "tan": tan_32}
DOUBLE = {"sin": sin_64, "cos": cos_64, "tan": tan_64}
