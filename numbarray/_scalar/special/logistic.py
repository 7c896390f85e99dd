"""The logistic function, and the terms of entropies."""

import math

from numpy import int32 as i32

from ..floats import LN2
from ..primitives import (
    Scalar,
    bit_width,
    copysign,
    fabs,
    from_bits,
    inline_exp,
    inline_log,
    like,
    multiply_add,
    polynomial,
    to_bits,
)
from .basics import inverse, log_one_plus
from .coefficients import NEAR_ATANH

__all__ = ["entr", "expit", "logit", "xlog1py", "xlogy"]

NORMALIZING_BITS = 54  # Scaled by this power of two, every subnormal is normal.


def expit(x: Scalar) -> Scalar:
    one, odds = like(x, 1), inline_exp(-fabs(x))
    return (odds if x < like(x, 0) else one) * inverse(one + odds)


def _nearest_power(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    """A power of two within a factor of 1.5 of a / b, and its exponent. Bits grow like log2."""
    gap = like(to_bits(a), to_bits(a) - to_bits(b) + to_bits(like(a, 1.5)))
    power = from_bits(like(gap, gap & to_bits(like(a, math.inf))))
    return power, like(a, i32((gap >> 23) - 127) if bit_width(a) == 32 else i32((gap >> 52) - 1023))


def logit(p: Scalar) -> Scalar:
    """log(a / b) is 2 atanh((a - b) / (a + b)), which never rounds the odds, and divides once."""
    zero, one = like(p, 0), like(p, 1)
    q, scaled = one - p, p * like(p, 2.0**NORMALIZING_BITS)
    power, exponent = _nearest_power(scaled, q)
    gap = multiply_add(p - (one - q), power, multiply_add(-q, power, scaled))
    s = gap / multiply_add(q, power, scaled)
    rest = multiply_add(polynomial(s * s, NEAR_ATANH) * (s * s), s + s, s + s)
    value = multiply_add(exponent - like(p, NORMALIZING_BITS), like(p, LN2), rest)
    edge = like(p, -math.inf if p == zero else math.inf if p == one else math.nan)
    return value if (p > zero) & (p < one) else edge


def _unless_zero(x: Scalar, y: Scalar, logarithm: Scalar) -> Scalar:
    return like(x, 0) if (x == like(x, 0)) & (y == y) else x * logarithm


def xlogy(x: Scalar, y: Scalar) -> Scalar:
    return _unless_zero(x, y, inline_log(y))


def xlog1py(x: Scalar, y: Scalar) -> Scalar:
    return _unless_zero(x, y, copysign(log_one_plus(y), y))


def entr(x: Scalar) -> Scalar:
    zero, term = like(x, 0), -x * inline_log(x)
    return like(x, -math.inf) if x < zero else zero if x == zero else term
