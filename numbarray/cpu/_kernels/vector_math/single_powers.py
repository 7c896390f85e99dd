"""Powers of float32 without float64, whose vectors hold half as many. They need exact products.

The logarithm's error is multiplied by the exponent, so it is kept as the sum of two floats.
"""

import math

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32

from ...._scalar.floats import LN2
from ...._scalar.generic import horner
from ...._scalar.primitives import Scalar, fabs, from_bits, multiply_add, to_bits
from .logarithms import split_32, with_edges
from .polynomials import ROUNDER_32, singles
from .powers import completed

SMALLEST_NORMAL_BITS, ONE_BITS, INFINITY_BITS = 0x00800000, 0x3F800000, 0x7F800000
SLOPE, SLOPE_LOW = f32(2 / LN2), f32(2 / LN2 - float(f32(2 / LN2)))
# Minimax fits: of 2 atanh(s) / (s log 2) - SLOPE in s**2, and of 2**r up to a half.
LOG2 = singles(0.33648953, 0.41192728, 0.5770788, 0.9617967, float(SLOPE_LOW))
EXP2 = singles(0.00015326458, 0.0013390807, 0.009618506, 0.0555036, 0.24022648, 0.6931472, 1)


def _log2(n: Scalar, f: Scalar) -> tuple[Scalar, Scalar]:
    """log2(2**n * (1 + f)) to 30 bits. The second float is at most a hundredth of the first."""
    inverse = f32(1) / (f32(2) + f)
    s = f * inverse
    s_low = multiply_add(-s, f, multiply_add(s, f32(-2), f)) * inverse
    square, high = s * s, multiply_add(SLOPE, s, n)
    low = multiply_add(s_low, multiply_add(square, SLOPE, SLOPE), multiply_add(SLOPE, s, n - high))
    return high, multiply_add(horner(square, LOG2), s, low)


def _exp2_parts(high: Scalar, low: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
    """Return (bits, p), where 2 ** (y * (high + low)) = 2**n * p, and the low ten bits are n."""
    t = y * high
    t_low = multiply_add(y, low, multiply_add(y, high, -t))
    shifted = (t + t_low) + ROUNDER_32
    return to_bits(shifted), horner((t - (shifted - ROUNDER_32)) + t_low, EXP2)


def has_normal_power(x: Scalar, y: Scalar) -> bool:
    """Whether the base is a positive normal number, and the power surely is. NaN is not."""
    # The bits of a float are within 2**20 of 2**23 times its biased logarithm.
    reach = (fabs(f32(i32(to_bits(x) - ONE_BITS))) + f32(2**20)) * fabs(y)
    is_normal = u32(to_bits(x) - SMALLEST_NORMAL_BITS) < u32(INFINITY_BITS - SMALLEST_NORMAL_BITS)
    return is_normal & (reach < f32(125 * 2**23))


def normal_power(x: Scalar, y: Scalar) -> Scalar:
    n, f = split_32(x, False)
    high, low = _log2(n, f)
    bits, fraction = _exp2_parts(high, low, y)
    return from_bits(i32(to_bits(fraction) + (bits << 23)))


def power(x: Scalar, y: Scalar) -> Scalar:
    n, f = split_32(fabs(x), True)
    high, low = _log2(n, f)
    bits, fraction = _exp2_parts(high, low, y)
    # In two factors, so that the result can be subnormal or infinite.
    biased = i32(bits + 2 * 127)
    half = i32((biased << 22) & -(1 << 23))
    size = fraction * from_bits(half) * from_bits(i32((biased << 23) - half))
    t = y * with_edges(fabs(x), high + low)
    beyond = f32(math.inf) if t > f32(0) else f32(0) if t < f32(0) else t
    return completed(x, y, size if fabs(t) < f32(200) else beyond)
