"""Logarithms, and the functions that are built on them."""

import math

import numpy as np
from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int32 as i32

from ...._codegen.target import Function
from ...._scalar.floats import LN2
from ...._scalar.generic import horner
from ...._scalar.primitives import (
    Scalar,
    copysign,
    fabs,
    from_bits,
    like,
    multiply_add,
    sqrt,
    to_bits,
)
from .exponentials import LN2_HIGH_64, LN2_LOW_64, exp_64
from .polynomials import ROUNDER_64, singles

LN10 = math.log(10)
# log10(2) in two parts, like log(2).
LOG10_2_HIGH_32, LOG10_2_LOW_32 = singles(0.301025390625, 4.605039e-06)
LOG10_2_HIGH_64, LOG10_2_LOW_64 = float.fromhex("0x1.34413509f4p-2"), 8.241712586023572e-13
SQRT_HALF_BITS_32, SQRT_HALF_BITS_64 = 0x3F3504F3, 0x3FE6A09E667F3BCD

# A fit of (log(1 + f) - f) / f**2, and Taylor's series of (2 atanh(s) - 2 s) / s**3 in s**2.
LOG_32 = singles(
    0.08734846, -0.14307527, 0.14917974, -0.16570507, 0.19962072, -0.25001755, 0.3333395, -0.4999999
)
LOG_64 = tuple(2 / power for power in range(21, 1, -2))


def with_edges(x: Scalar, y: Scalar) -> Scalar:
    """`y` where `x` is positive and finite, and else what any logarithm gives."""
    y = y if x < like(x, math.inf) else x
    y = like(x, -math.inf) if x == like(x, 0) else y
    return like(x, math.nan) if x < like(x, 0) else y


def split_32(x: Scalar, may_be_subnormal: bool) -> tuple[Scalar, Scalar]:
    """Return (n, f), where x = 2**n * (1 + f) and 1 + f is within sqrt(2) of 1."""
    subnormal = may_be_subnormal & (x < f32(2.0**-126))
    bits = i32(to_bits(x * f32(2.0**23) if subnormal else x) - SQRT_HALF_BITS_32)
    n = f32(i32(bits >> 23)) - (f32(23) if subnormal else f32(0))
    return n, from_bits(i32((bits & 0x7FFFFF) + SQRT_HALF_BITS_32)) - f32(1)


def split_64(x: Scalar, may_be_subnormal: bool) -> tuple[Scalar, Scalar]:
    subnormal = may_be_subnormal & (x < 2.0**-1022)
    bits = to_bits(x * 2.0**52 if subnormal else x) - SQRT_HALF_BITS_64
    # An unsigned shift, since AVX2 has no signed one for 64 bits.
    biased = np.int64(np.uint64(bits + (1023 << 52)) >> np.uint64(52))
    n = from_bits(to_bits(ROUNDER_64) + biased) - (ROUNDER_64 + (1075.0 if subnormal else 1023.0))
    return n, from_bits((bits & (2**52 - 1)) + SQRT_HALF_BITS_64) - 1.0


def _log_parts_32(x: Scalar) -> tuple[Scalar, Scalar]:
    """Return (n, log(1 + f))."""
    n, f = split_32(x, True)
    return n, multiply_add(horner(f, LOG_32), f * f, f)


def _excess_64(f: Scalar, extra: Scalar) -> Scalar:
    """log(1 + f) - f + extra, from log(1 + f) = 2 atanh(s) for s = f / (2 + f)."""
    s = f / (2.0 + f)
    square = s * s
    # 2 s = f - s f, which leaves the exact f as the largest term.
    return multiply_add(s, multiply_add(horner(square, LOG_64), square, -f), extra)


def _log_parts_64(x: Scalar) -> tuple[Scalar, Scalar]:
    n, f = split_64(x, True)
    return n, _excess_64(f, 0.0) + f


def log_32(x: Scalar) -> Scalar:
    n, log_of_fraction = _log_parts_32(x)
    return with_edges(x, multiply_add(n, f32(LN2), log_of_fraction))


def log_64(x: Scalar) -> Scalar:
    n, f = split_64(x, True)
    return with_edges(x, multiply_add(n, LN2_HIGH_64, _excess_64(f, n * LN2_LOW_64) + f))


def _family(log: Function, parts: Function, high: Scalar, low: Scalar) -> dict[str, Function]:
    def log2(x: Scalar) -> Scalar:
        n, log_of_fraction = parts(x)
        return with_edges(x, multiply_add(log_of_fraction, like(x, 1 / LN2), n))

    def log10(x: Scalar) -> Scalar:
        """The largest term is exact, so that powers of ten give whole numbers."""
        n, log_of_fraction = parts(x)
        small = multiply_add(log_of_fraction, like(x, 1 / LN10), n * low)
        return with_edges(x, multiply_add(n, high, small))

    def log1p(x: Scalar) -> Scalar:
        """log(u) for the rounded u = 1 + x, plus the first-order effect of that rounding."""
        zero, one = like(x, 0), like(x, 1)
        u = one + x
        correction = (x - (u - one)) / u if (u > zero) & (u < like(x, 2.0**53)) else zero
        return copysign(log(u) + correction, x)

    def log_of_sum(x: Scalar, above_one: Scalar) -> Scalar:
        """log(x + sqrt(x**2 +- 1)), given that sum less one, which overflows for a large x."""
        is_large = x > like(x, 2.0**56)
        return log1p(x if is_large else above_one) + like(x, LN2 if is_large else 0.0)

    def asinh(x: Scalar) -> Scalar:
        size, one = fabs(x), like(x, 1)
        above_one = multiply_add(size, size / (one + sqrt(multiply_add(x, x, one))), size)
        return copysign(log_of_sum(size, above_one), x)

    def acosh(x: Scalar) -> Scalar:
        t = x - like(x, 1)
        y = log_of_sum(x, t + sqrt(multiply_add(t, t, t + t)))
        return like(x, math.nan) if t < like(x, 0) else y

    def atanh(x: Scalar) -> Scalar:
        size = fabs(x)
        return copysign(like(x, 0.5) * log1p((size + size) / (like(x, 1) - size)), x)

    return {f.__name__: f for f in (log2, log10, log1p, asinh, acosh, atanh)} | {"log": log}


SINGLE = _family(log_32, _log_parts_32, LOG10_2_HIGH_32, LOG10_2_LOW_32)
DOUBLE = _family(log_64, _log_parts_64, LOG10_2_HIGH_64, LOG10_2_LOW_64)
_log1p_64 = DOUBLE["log1p"]


def logaddexp(a: Scalar, b: Scalar) -> Scalar:
    """In float64 for both widths, since near zero the result is the difference of larger terms."""
    gap = 0.0 if a == b else fabs(f64(a) - f64(b))  # Equal infinities have no difference.
    return f64(a if a > b else b) + _log1p_64(exp_64(-gap))


SINGLE["logaddexp"] = DOUBLE["logaddexp"] = logaddexp
