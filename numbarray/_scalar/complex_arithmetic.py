"""Arithmetic, tests and ordering of complex numbers, in their own precision."""

import math

from .floats import isfinite as real_isfinite
from .floats import isinf as real_isinf
from .primitives import Scalar, copysign, fabs, hypot, like, make_complex, rint


def real(z: Scalar) -> Scalar:
    return z.real


def imag(z: Scalar) -> Scalar:
    return z.imag


def negative(z: Scalar) -> Scalar:
    return make_complex(-z.real, -z.imag)


def conjugate(z: Scalar) -> Scalar:
    return make_complex(z.real, -z.imag)


def absolute(z: Scalar) -> Scalar:
    return hypot(z.real, z.imag)


def round_parts(z: Scalar) -> Scalar:
    return make_complex(rint(z.real), rint(z.imag))


def isnan(z: Scalar) -> bool:
    return (z.real != z.real) | (z.imag != z.imag)


def isinf(z: Scalar) -> bool:
    return real_isinf(z.real) | real_isinf(z.imag)


def isfinite(z: Scalar) -> bool:
    return real_isfinite(z.real) & real_isfinite(z.imag)


def divide(a: Scalar, b: Scalar) -> Scalar:
    """Smith's method: scale by the divisor's larger part, so that nothing overflows early."""
    if fabs(b.real) >= fabs(b.imag):
        if b.real == like(b.real, 0):
            return make_complex(a.real / fabs(b.real), a.imag / fabs(b.real))
        slope = b.imag / b.real
        scale = like(slope, 1) / (b.real + b.imag * slope)
        return make_complex((a.real + a.imag * slope) * scale, (a.imag - a.real * slope) * scale)
    slope = b.real / b.imag
    scale = like(slope, 1) / (b.imag + b.real * slope)
    return make_complex((a.real * slope + a.imag) * scale, (a.imag * slope - a.real) * scale)


def reciprocal(z: Scalar) -> Scalar:
    one = like(z.real, 1)
    if fabs(z.real) >= fabs(z.imag):
        slope = z.imag / z.real
        size = z.real + z.imag * slope
        return make_complex(one / size, -slope / size)
    slope = z.real / z.imag
    size = z.imag + z.real * slope
    return make_complex(slope / size, -one / size)


def sign(z: Scalar) -> Scalar:
    x, y = z.real, z.imag
    zero, one = like(x, 0), like(x, 1)
    if real_isinf(x):
        nan = like(x, math.nan)
        return make_complex(nan, nan) if real_isinf(y) else make_complex(copysign(one, x), zero)
    if real_isinf(y):
        return make_complex(zero, copysign(one, y))
    size = hypot(x, y)
    return make_complex(zero, zero) if size == zero else make_complex(x / size, y / size)


# NumPy orders complex numbers by real part, then by imaginary part.
def less(a: Scalar, b: Scalar) -> bool:
    ordered = (a.imag == a.imag) & (b.imag == b.imag)
    return ((a.real < b.real) & ordered) | ((a.real == b.real) & (a.imag < b.imag))


def less_equal(a: Scalar, b: Scalar) -> bool:
    return less(a, b) | (a == b)


def greater(a: Scalar, b: Scalar) -> bool:
    return less(b, a)


def greater_equal(a: Scalar, b: Scalar) -> bool:
    return less_equal(b, a)


def maximum(a: Scalar, b: Scalar) -> Scalar:
    return a if isnan(a) | less_equal(b, a) else b


def minimum(a: Scalar, b: Scalar) -> Scalar:
    return a if isnan(a) | less_equal(a, b) else b


def clip(z: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return minimum(maximum(z, low), high)
