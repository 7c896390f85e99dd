"""Quotients and exponentials of complex numbers."""

import math

from numpy import float64 as f64

from ...._scalar.primitives import Scalar, copysign, fabs, like, make_complex, multiply_add
from .exponentials import exp_parts_64, scaled_64
from .trigonometry import sin_and_cos_64


def divide(a: Scalar, b: Scalar) -> Scalar:
    """Smith's method, with the same bits. Its cases swap operands, so they share two divisions."""
    is_wide = fabs(b.real) >= fabs(b.imag)
    large, small = (b.real if is_wide else b.imag), (b.imag if is_wide else b.real)
    first, second = (a.real if is_wide else a.imag), (a.imag if is_wide else a.real)
    slope = small / large
    scale = like(slope, 1) / (large + small * slope)
    turned = first * slope
    real = (first + second * slope) * scale
    imag = ((second if is_wide else turned) - (turned if is_wide else second)) * scale
    is_zero, infinity = is_wide & (large == like(large, 0)), like(large, math.inf)
    return make_complex(
        a.real * infinity if is_zero else real, a.imag * infinity if is_zero else imag
    )


def has_moderate_exp(z: Scalar) -> bool:
    """Whether the modulus of the result is finite, and its angle not huge. NaN is neither."""
    return (z.real <= like(z.real, 709)) & (fabs(z.imag) <= like(z.imag, 2.0**40))


def _times_exp(factor: Scalar, bits: Scalar, fraction: Scalar) -> Scalar:
    """The exponential is never rounded by itself, which makes up for the error of its series."""
    scaled = scaled_64(factor, bits)
    return copysign(multiply_add(fraction, scaled, scaled), factor)


def moderate_exp(z: Scalar) -> Scalar:
    """In float64, which also rounds complex64 results correctly."""
    x = f64(z.real)
    bits, fraction = exp_parts_64(-750.0 if x < -750.0 else x, 2046.0)
    quadrant, sine, cosine = sin_and_cos_64(f64(z.imag))
    real, imag = (-sine if quadrant & 1 else cosine), (cosine if quadrant & 1 else sine)
    real, imag = (-real if quadrant & 2 else real), (-imag if quadrant & 2 else imag)
    return make_complex(_times_exp(real, bits, fraction), _times_exp(imag, bits, fraction))
