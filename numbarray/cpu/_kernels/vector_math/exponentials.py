"""exp, and the functions that are built on it."""

import math

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32

from ...._codegen.target import Function
from ...._scalar.floats import LN2
from ...._scalar.generic import horner
from ...._scalar.primitives import Scalar, copysign, fabs, from_bits, like, multiply_add, to_bits
from .polynomials import ROUNDER_32, ROUNDER_64, singles

# log(2) in two parts; the first has so few bits that its product with an exponent is exact.
LN2_HIGH_32, LN2_LOW_32 = f32(355 / 512), f32(LN2 - 355 / 512)
LN2_HIGH_64, LN2_LOW_64 = float.fromhex("0x1.62e42feep-1"), 1.9082149292705877e-10

# Of (exp(r) - 1 - r) / r**2: a minimax fit, and Taylor's series.
EXP_32 = singles(0.0013814602, 0.008368716, 0.04166839, 0.16666521, 0.49999994)
EXP_64 = tuple(1 / math.factorial(power) for power in range(13, 1, -1))
# Of erf(x) / x - 1 in x**2 up to 1, and of log(1 - erf(x)) from there to 4.
NEAR_ERF_32 = singles(
    7.85381e-05, -0.000801018, 0.0051883264, -0.026853811, 0.112835854, -0.37612626, 0.12837917
)
FAR_ERF_32 = singles(
    0.00018557573, -0.002939625, 0.021805393, -0.10303753, -0.6382255, -1.1270401, -0.0003536887
)


def clamped(x: Scalar, low: float, high: float) -> Scalar:
    x = like(x, high) if x > like(x, high) else x
    return like(x, low) if x < like(x, low) else x


def _exp_parts_32(x: Scalar, bias: Scalar) -> tuple[Scalar, Scalar]:
    """Return (bits, p), where exp(x) = 2**n * (1 + p), and the low ten bits are n + bias."""
    shifted = multiply_add(x, f32(1 / LN2), ROUNDER_32 + bias)
    n = shifted - (ROUNDER_32 + bias)
    r = multiply_add(n, -LN2_LOW_32, multiply_add(n, -LN2_HIGH_32, x))
    return to_bits(shifted), multiply_add(horner(r, EXP_32), r * r, r)


def exp_parts_64(x: Scalar, bias: Scalar) -> tuple[Scalar, Scalar]:
    shifted = multiply_add(x, 1 / LN2, ROUNDER_64 + bias)
    n = shifted - (ROUNDER_64 + bias)
    r = multiply_add(n, -LN2_LOW_64, multiply_add(n, -LN2_HIGH_64, x))
    return to_bits(shifted), multiply_add(horner(r, EXP_64), r * r, r)


def scaled_64(x: Scalar, bits: Scalar) -> Scalar:
    """x * 2**n, where the low twelve `bits` are n + 2046."""
    # In two factors, so that the result can be subnormal or infinite.
    half = (bits << 51) & -(1 << 52)
    return x * from_bits(half) * from_bits((bits << 52) - half)


def exp_32(x: Scalar) -> Scalar:
    bits, fraction = _exp_parts_32(clamped(x, -104, 89), f32(2 * 127))
    half = i32((bits << 22) & -(1 << 23))
    first, second = from_bits(half), from_bits(i32((bits << 23) - half))
    return multiply_add(fraction, first, first) * second


def exp_64(x: Scalar) -> Scalar:
    bits, fraction = exp_parts_64(clamped(x, -746, 710), 2046.0)
    return scaled_64(1.0 + fraction, bits)


def _quarter_32(x: Scalar) -> tuple[Scalar, Scalar]:
    """Return (p, s), where exp(x) / 4 = s * (1 + p). That is finite wherever cosh(x) is."""
    bits, fraction = _exp_parts_32(clamped(x, -20, 89.5), f32(127 - 2))
    return fraction, from_bits(i32(bits << 23))


def _quarter_64(x: Scalar) -> tuple[Scalar, Scalar]:
    bits, fraction = exp_parts_64(clamped(x, -40, 710.5), 1023.0 - 2)
    return fraction, from_bits(np.int64(bits << 52))


def _hyperbolic(quarter: Function) -> dict[str, Function]:
    def unless_tiny(x: Scalar, y: Scalar) -> Scalar:
        """A quarter of the smallest numbers would lose bits."""
        return x if fabs(x) < like(x, 2.0**-60) else y

    def quarter_of_expm1(x: Scalar) -> Scalar:
        fraction, scale = quarter(x)
        return multiply_add(fraction, scale, scale - like(x, 0.25))

    def expm1(x: Scalar) -> Scalar:
        return unless_tiny(x, like(x, 4) * quarter_of_expm1(x))

    def sinh(x: Scalar) -> Scalar:
        q = quarter_of_expm1(fabs(x))
        size = multiply_add(q / (q + like(x, 0.25)), like(x, 0.5), q + q)
        return unless_tiny(x, copysign(size, x))

    def cosh(x: Scalar) -> Scalar:
        fraction, scale = quarter(fabs(x))
        q = multiply_add(fraction, scale, scale)
        return multiply_add(q, like(x, 2), like(x, 0.125) / q)

    return {"expm1": expm1, "sinh": sinh, "cosh": cosh}


def tanh_32(x: Scalar) -> Scalar:
    """t / (t + 2), where t = exp(2|x|) - 1."""
    doubled = fabs(x + x)
    bits, fraction = _exp_parts_32(f32(20) if doubled > f32(20) else doubled, f32(127))
    scale = from_bits(i32(bits << 23))
    above_one = multiply_add(fraction, scale, scale - f32(1))
    return copysign(above_one / (above_one + f32(2)), x)


def tanh_64(x: Scalar) -> Scalar:
    doubled = fabs(x + x)
    bits, fraction = exp_parts_64(-40.0 if doubled > 40.0 else -doubled, 1023.0)
    scale = from_bits(np.int64(bits << 52))
    below_one = multiply_add(fraction, scale, scale - 1.0)
    return copysign(below_one / (below_one + 2.0), x)


def erf_32(x: Scalar) -> Scalar:
    size = f32(4) if fabs(x) > f32(4) else fabs(x)
    bits, fraction = _exp_parts_32(horner(size, FAR_ERF_32), f32(127))
    far = f32(1) - (fraction + f32(1)) * from_bits(i32(bits << 23))
    near = multiply_add(horner(size * size, NEAR_ERF_32), size, size)
    return copysign(far if size > f32(1) else near, x)


SINGLE = _hyperbolic(_quarter_32) | {"exp": exp_32, "tanh": tanh_32, "erf": erf_32}
DOUBLE = _hyperbolic(_quarter_64) | {"exp": exp_64, "tanh": tanh_64}
