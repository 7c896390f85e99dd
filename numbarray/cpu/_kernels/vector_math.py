"""Transcendental functions without branches or calls, which LLVM vectorizes.

A call into the C library handles one element at a time, at a fraction of NumPy's speed.
Selects here are written so that NaN passes through.
"""

import math

import numpy as np
from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int32 as i32

from ..._scalar.primitives import (
    Scalar,
    copysign,
    fabs,
    from_bits,
    like,
    multiply_add,
    sqrt,
    to_bits,
)

LN2, LN10 = math.log(2), math.log(10)

# Minimax fits for float32, highest power first.
EXP_32 = tuple(map(f32, (0.0013814602, 0.008368716, 0.04166839, 0.16666521, 0.49999994)))
LOG_32 = tuple(
    map(
        f32,
        (
            *(0.08734846, -0.14307527, 0.14917974, -0.16570507),
            *(0.19962072, -0.25001755, 0.3333395, -0.4999999),
        ),
    )
)
# Of erf(x) / x - 1 in x**2 up to 1, and of log(1 - erf(x)) from there to 4.
NEAR_ERF_32 = tuple(
    map(
        f32,
        (
            *(7.85381e-05, -0.000801018, 0.0051883264, -0.026853811),
            *(0.112835854, -0.37612626, 0.12837917),
        ),
    )
)
FAR_ERF_32 = tuple(
    map(
        f32,
        (
            *(0.00018557573, -0.002939625, 0.021805393, -0.10303753),
            *(-0.6382255, -1.1270401, -0.0003536887),
        ),
    )
)
# Taylor series for float64: of (exp(r) - 1 - r) / r**2, and of (2 atanh(s) - 2 s) / s**3 in s**2.
EXP_64 = tuple(1 / math.factorial(power) for power in range(13, 1, -1))
LOG_64 = tuple(2 / power for power in range(21, 1, -2))

# log(2) in two parts; the first has so few bits that its product with an exponent is exact.
LN2_HIGH_32, LN2_LOW_32 = f32(355 / 512), f32(LN2 - 355 / 512)
LN2_HIGH_64, LN2_LOW_64 = float.fromhex("0x1.62e42feep-1"), 1.9082149292705877e-10
# Adding these leaves the nearest integer in the low bits.
ROUNDER_32, ROUNDER_64 = f32(1.5 * 2**23), 1.5 * 2**52
SQRT_HALF_BITS_32, SQRT_HALF_BITS_64 = 0x3F3504F3, 0x3FE6A09E667F3BCD


def horner(x: Scalar, coefficients: tuple[Scalar, ...]) -> Scalar:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = multiply_add(total, x, coefficient)
    return total


def _log_edges(x: Scalar, y: Scalar) -> Scalar:
    """`y` where `x` is positive and finite, and else what any logarithm gives."""
    y = y if x < like(x, math.inf) else x
    y = like(x, -math.inf) if x == like(x, 0) else y
    return like(x, math.nan) if x < like(x, 0) else y


def _exp_parts_32(x: Scalar, bias: Scalar) -> tuple[Scalar, Scalar]:
    """Return (bits, p), where exp(x) = 2**n * (1 + p), and the low ten bits are n + bias."""
    shifted = multiply_add(x, f32(1 / LN2), ROUNDER_32 + bias)
    n = shifted - (ROUNDER_32 + bias)
    r = multiply_add(n, -LN2_LOW_32, multiply_add(n, -LN2_HIGH_32, x))
    return to_bits(shifted), multiply_add(horner(r, EXP_32), r * r, r)


def exp_32(x: Scalar) -> Scalar:
    x = f32(89) if x > f32(89) else x
    bits, fraction = _exp_parts_32(f32(-104) if x < f32(-104) else x, f32(2 * 127))
    # In two factors, so that the result can be subnormal or infinite.
    half = i32((bits << 22) & -(1 << 23))
    first, second = from_bits(half), from_bits(i32((bits << 23) - half))
    return multiply_add(fraction, first, first) * second


def _log_parts_32(x: Scalar) -> tuple[Scalar, Scalar]:
    """Return (n, log(1 + f)), where x = 2**n * (1 + f) and 1 + f is within sqrt(2) of 1."""
    subnormal = x < f32(2.0**-126)
    bits = i32(to_bits(x * f32(2.0**23) if subnormal else x) - SQRT_HALF_BITS_32)
    n = f32(i32(bits >> 23)) - (f32(23) if subnormal else f32(0))
    f = from_bits(i32((bits & 0x7FFFFF) + SQRT_HALF_BITS_32)) - f32(1)
    return n, multiply_add(horner(f, LOG_32), f * f, f)


def log_32(x: Scalar) -> Scalar:
    n, log_of_fraction = _log_parts_32(x)
    return _log_edges(x, multiply_add(n, f32(LN2), log_of_fraction))


def log2_32(x: Scalar) -> Scalar:
    n, log_of_fraction = _log_parts_32(x)
    return _log_edges(x, multiply_add(log_of_fraction, f32(1 / LN2), n))


def log10_32(x: Scalar) -> Scalar:
    n, log_of_fraction = _log_parts_32(x)
    return _log_edges(x, multiply_add(n, f32(LN2 / LN10), log_of_fraction * f32(1 / LN10)))


def tanh_32(x: Scalar) -> Scalar:
    """t / (t + 2), where t = exp(2|x|) - 1."""
    doubled = fabs(x + x)
    bits, fraction = _exp_parts_32(f32(20) if doubled > f32(20) else doubled, f32(127))
    scale = from_bits(i32(bits << 23))
    above_one = multiply_add(fraction, scale, scale - f32(1))
    return copysign(above_one / (above_one + f32(2)), x)


def erf_32(x: Scalar) -> Scalar:
    size = f32(4) if fabs(x) > f32(4) else fabs(x)
    bits, fraction = _exp_parts_32(horner(size, FAR_ERF_32), f32(127))
    far = f32(1) - (fraction + f32(1)) * from_bits(i32(bits << 23))
    near = multiply_add(horner(size * size, NEAR_ERF_32), size, size)
    return copysign(far if size > f32(1) else near, x)


def _exp_parts_64(x: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Return (p, a, b), where exp(x) = (1 + p) * a * b, and a and b are powers of two."""
    x = 710.0 if x > 710.0 else x
    x = -746.0 if x < -746.0 else x
    shifted = multiply_add(x, 1 / LN2, ROUNDER_64)
    n = shifted - ROUNDER_64
    r = multiply_add(n, -LN2_LOW_64, multiply_add(n, -LN2_HIGH_64, x))
    # Unsigned shifts, since AVX2 has no signed one for 64 bits.
    exponents = np.uint64(to_bits(shifted) - to_bits(ROUNDER_64) + 2 * 1023)
    half = exponents >> np.uint64(1)
    return (
        multiply_add(horner(r, EXP_64), r * r, r),
        from_bits(half << np.uint64(52)),
        from_bits((exponents - half) << np.uint64(52)),
    )


def exp_64(x: Scalar) -> Scalar:
    p, a, b = _exp_parts_64(x)
    return (1.0 + p) * a * b


def expm1_64(x: Scalar) -> Scalar:
    p, a, b = _exp_parts_64(x)
    scale = a * b
    return (1.0 + p) * a * b if x > 40.0 else copysign(multiply_add(p, scale, scale - 1.0), x)


def log_64(x: Scalar) -> Scalar:
    """As in float32, with log(1 + f) = 2 atanh(s) for s = f / (2 + f)."""
    subnormal = x < 2.0**-1022
    bits = to_bits(x * 2.0**52 if subnormal else x) - SQRT_HALF_BITS_64
    biased = np.int64(np.uint64(bits + (1023 << 52)) >> np.uint64(52))
    n = from_bits(to_bits(ROUNDER_64) + biased) - (ROUNDER_64 + (1075.0 if subnormal else 1023.0))
    f = from_bits((bits & (2**52 - 1)) + SQRT_HALF_BITS_64) - 1.0
    s = f / (2.0 + f)
    square = s * s
    # 2 s = f - s f, which leaves the exact f as the largest term.
    small = multiply_add(s, multiply_add(horner(square, LOG_64), square, -f), n * LN2_LOW_64) + f
    return _log_edges(x, multiply_add(n, LN2_HIGH_64, small))


def tanh_64(x: Scalar) -> Scalar:
    below_one = expm1_64(-2.0 * fabs(x))
    return copysign(below_one / (below_one + 2.0), x)


def log1p_64(x: Scalar) -> Scalar:
    """log(u) for the rounded u = 1 + x, plus the first-order effect of that rounding."""
    u = 1.0 + x
    correction = (x - (u - 1.0)) / u if (u > 0.0) & (u < 2.0**53) else 0.0
    return copysign(log_64(u) + correction, x)


# The rest serve float32 only. Computed in float64, each is still rounded correctly but for a hair.


def expm1_32(x: Scalar) -> Scalar:
    return expm1_64(f64(x))


def log1p_32(x: Scalar) -> Scalar:
    return log1p_64(f64(x))


def sinh_32(x: Scalar) -> Scalar:
    above_one = expm1_64(f64(fabs(x)))
    return copysign(0.5 * above_one * (1.0 + 1.0 / (above_one + 1.0)), f64(x))


def cosh_32(x: Scalar) -> Scalar:
    growing = exp_64(f64(fabs(x)))
    return 0.5 * (growing + 1.0 / growing)


def asinh_32(x: Scalar) -> Scalar:
    size = f64(fabs(x))
    above_one = size + size * size / (1.0 + sqrt(1.0 + size * size))
    return copysign(log1p_64(above_one) if size < math.inf else size, f64(x))


def acosh_32(x: Scalar) -> Scalar:
    wide = f64(x)
    return log_64(wide + sqrt(wide * wide - 1.0)) if wide >= 1.0 else math.nan


def atanh_32(x: Scalar) -> Scalar:
    size = f64(fabs(x))
    return copysign(0.5 * log1p_64(2.0 * size / (1.0 - size)), f64(x))


def logaddexp_32(a: Scalar, b: Scalar) -> Scalar:
    gap = 0.0 if a == b else fabs(f64(a) - f64(b))  # Equal infinities have no difference.
    return f64(a if a > b else b) + log1p_64(exp_64(-gap))


# By operation and dtype. Each is named for them: exp_32 is ("exp", "float32").
SPECIALISTS = {
    (function.__name__[:-3], f"float{function.__name__[-2:]}"): function
    for function in (
        *(exp_32, expm1_32, log_32, log1p_32, log2_32, log10_32, logaddexp_32),
        *(sinh_32, cosh_32, tanh_32, asinh_32, acosh_32, atanh_32, erf_32),
        *(exp_64, expm1_64, log_64, log1p_64, tanh_64),
    )
}
