"""Powers, and the length of a hypotenuse."""

import math

from numpy import float32 as f32
from numpy import float64 as f64

from ...._scalar.floats import LN2
from ...._scalar.primitives import (
    Scalar,
    copysign,
    fabs,
    from_bits,
    like,
    multiply_add,
    rint,
    sqrt,
    to_bits,
)
from .exponentials import EXP_64, LN2_HIGH_64, LN2_LOW_64, clamped, scaled_64
from .logarithms import split_32, split_64, with_edges
from .polynomials import ROUNDER_64, halves, horner_in_halves, sum_and_error

# Taylor's series: of 2 atanh(s) / (s log 2) in s**2, and of 2**r. They give about 32 bits.
SHORT_LOG2 = halves(tuple(2 / (power * LN2) for power in range(11, 0, -2)))
SHORT_EXP2 = halves(tuple(LN2**power / math.factorial(power) for power in range(8, -1, -1)))
# Of (2 atanh(s) - 2 s - 2 s**3 / 3) / s**5 in s**2.
LONG_LOG = halves(tuple(2 / power for power in range(25, 3, -2)))
LONG_EXP = halves(EXP_64)
TWO_THIRDS_LOW = 3.700743415417188e-17


def completed(x: Scalar, y: Scalar, size: Scalar) -> Scalar:
    """x ** y, from exp(y log |x|)."""
    zero, half = like(x, 0), y * like(x, 0.5)
    size = like(x, 1) if (y == zero) | (fabs(x) == like(x, 1)) else size
    is_whole = rint(y) == y
    result = copysign(size, x) if is_whole & (rint(half) != half) else size
    is_complex = (x < zero) & (x > like(x, -math.inf)) & (not is_whole)
    return like(x, math.nan) if is_complex else result


def is_plain(x: Scalar, y: Scalar) -> bool:
    """Whether the base is a positive normal number, and the exponent finite. NaN is not."""
    infinity = like(x, math.inf)
    return (x >= like(x, 2.0**-126)) & (x < infinity) & (fabs(y) < infinity)


def _power_32(n: Scalar, f: Scalar, y: Scalar) -> Scalar:
    """(2**n * (1 + f)) ** y, in float64. With exact products, `single_powers` is faster."""
    s = f64(f) / (2.0 + f64(f))
    log2 = multiply_add(horner_in_halves(s * s, SHORT_LOG2), s, f64(n))
    t = clamped(log2 * f64(y), -200, 200)
    shifted = t + (ROUNDER_64 + 1023)
    fraction = horner_in_halves(t - (shifted - (ROUNDER_64 + 1023)), SHORT_EXP2)
    return f32(fraction * from_bits(to_bits(shifted) << 52))


def plain_pow_32(x: Scalar, y: Scalar) -> Scalar:
    n, f = split_32(x, False)
    return _power_32(n, f, y)


def pow_32(x: Scalar, y: Scalar) -> Scalar:
    n, f = split_32(fabs(x), True)
    return completed(x, y, _power_32(with_edges(fabs(x), n), f, y))


def _long_log(n: Scalar, f: Scalar) -> tuple[Scalar, Scalar]:
    """log(2**n * (1 + f)) to 64 bits, as two floats. Each `_low` is what its namesake lacks."""
    divisor, divisor_low = sum_and_error(2.0, f)
    inverse = 1.0 / divisor
    s = f * inverse
    s_low = multiply_add(-s, divisor_low, multiply_add(-s, divisor, f)) * inverse
    square = s * s
    cube = s * square
    cube_low = multiply_add(s, multiply_add(s, s, -square), multiply_add(s, square, -cube))
    series = horner_in_halves(square, LONG_LOG)
    factor = multiply_add(square, series, 2 / 3)
    factor_low = multiply_add(square, series, 2 / 3 - factor) + TWO_THIRDS_LOW
    term = cube * factor
    low = multiply_add(cube, factor_low, multiply_add(cube, factor, -term))
    low = multiply_add(cube_low, factor, low)
    slope = multiply_add(square, multiply_add(square, 2.0, 2.0), 2.0)
    of_fraction, first_error = sum_and_error(s + s, term)
    total, second_error = sum_and_error(n * LN2_HIGH_64, of_fraction)
    low = multiply_add(s_low, slope, low) + first_error + second_error
    return total, multiply_add(n, LN2_LOW_64, low)


def _power_64(log: Scalar, log_low: Scalar, y: Scalar) -> Scalar:
    """It is within 0.8 ULP, so a power that a float can hold comes out exactly."""
    t = y * log
    t_low = multiply_add(y, log_low, multiply_add(y, log, -t)) if fabs(t) < 750.0 else 0.0
    t = clamped(t, -750, 750)
    shifted = multiply_add(t, 1 / LN2, ROUNDER_64 + 2046)
    n = shifted - (ROUNDER_64 + 2046)
    r, r_low = sum_and_error(multiply_add(n, -LN2_HIGH_64, t), multiply_add(n, -LN2_LOW_64, t_low))
    head, error = sum_and_error(1.0, r)
    rest = multiply_add(horner_in_halves(r, LONG_EXP), r * r, multiply_add(r_low, head, error))
    return scaled_64(head + rest, to_bits(shifted))


def plain_pow_64(x: Scalar, y: Scalar) -> Scalar:
    n, f = split_64(x, False)
    log, log_low = _long_log(n, f)
    return _power_64(log, log_low, y)


def pow_64(x: Scalar, y: Scalar) -> Scalar:
    n, f = split_64(fabs(x), True)
    log, log_low = _long_log(n, f)
    return completed(x, y, _power_64(with_edges(fabs(x), log), log_low, y))


def _unless_infinite(a: Scalar, b: Scalar, length: Scalar) -> Scalar:
    """An infinite side decides even beside a NaN."""
    infinity = like(a, math.inf)
    return infinity if (fabs(a) == infinity) | (fabs(b) == infinity) else length


def hypot_32(a: Scalar, b: Scalar) -> Scalar:
    return _unless_infinite(a, b, f32(sqrt(multiply_add(f64(a), f64(a), f64(b) * f64(b)))))


def hypot_64(a: Scalar, b: Scalar) -> Scalar:
    is_first_longer = fabs(a) > fabs(b)
    longer, shorter = fabs(a if is_first_longer else b), b if is_first_longer else a
    is_large, is_small = longer > 2.0**400, longer < 2.0**-400
    scale = 2.0**-600 if is_large else 2.0**600 if is_small else 1.0
    longer, shorter = longer * scale, shorter * scale
    length = sqrt(multiply_add(longer, longer, shorter * shorter))
    return _unless_infinite(
        a, b, length * (2.0**600 if is_large else 2.0**-600 if is_small else 1.0)
    )


def modulus_32(z: Scalar) -> Scalar:
    """In float32, since a square root in float64 takes longer than all the rest."""
    size = fabs(z.real) + fabs(z.imag)
    is_large, is_small = size > f32(2.0**50), size < f32(2.0**-40)
    scale = f32(2.0**-80) if is_large else f32(2.0**100) if is_small else f32(1)
    a, b = z.real * scale, z.imag * scale
    back = f32(2.0**80) if is_large else f32(2.0**-100) if is_small else f32(1)
    return _unless_infinite(z.real, z.imag, sqrt(multiply_add(a, a, b * b)) * back)


def modulus_64(z: Scalar) -> Scalar:
    return hypot_64(z.real, z.imag)


SINGLE = {"hypot": hypot_32}
DOUBLE = {"hypot": hypot_64}
