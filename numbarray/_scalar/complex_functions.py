"""Transcendental functions of complex numbers, with C99's branch cuts and special values.

They compute in the precision of `working_parts`. The inverse functions and tanh use W. Kahan's
formulas, which keep each part accurate beside the branch cuts.
"""

import math

import numpy as np

from .complex_arithmetic import divide
from .floats import LN2, isfinite, isinf, isnan
from .primitives import (
    Scalar,
    asinh,
    atan2,
    bit_width,
    copysign,
    cos,
    cosh,
    exp,
    expm1,
    fabs,
    floor,
    hypot,
    like,
    log,
    log1p,
    make_complex,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
)

INF, NAN, HALF_PI = math.inf, math.nan, math.pi / 2
LN10 = math.log(10)
# Each is for float32 and for float64.
EXP_LIMIT = 88.0, 709.0  # exp overflows a little above this.
HUGE, TINY = (1e18, 1e150), (1e-18, 1e-150)  # Squares overflow or vanish a little beyond these.


def working_parts(z: Scalar) -> tuple[Scalar, Scalar]:
    """In float64, which rounds complex64 results correctly. A target may keep them narrow."""
    return np.float64(z.real), np.float64(z.imag)


def _limit(x: Scalar, limits: tuple[float, float]) -> Scalar:
    return like(x, limits[0] if bit_width(x) == like(x, 32) else limits[1])


def _times_i(z: Scalar) -> Scalar:
    return make_complex(-z.imag, z.real)


def _over_i(z: Scalar) -> Scalar:
    return make_complex(z.imag, -z.real)


def _times_exp(x: Scalar, scale: Scalar, real: Scalar, imag: Scalar) -> Scalar:
    """scale * exp(x) * (real + i imag), where the product may fit although exp(x) does not."""
    if x > _limit(x, EXP_LIMIT):
        root = exp(like(x, 0.5) * x)
        return make_complex(root * real * (scale * root), root * imag * (scale * root))
    size = scale * exp(x)
    return make_complex(size * real, size * imag)


def _log_size(x: Scalar, y: Scalar) -> Scalar:
    """log |x + iy|"""
    large, small = (fabs(x), fabs(y)) if fabs(x) > fabs(y) else (fabs(y), fabs(x))
    one = like(x, 1)
    if 0.5 < large < 1.5:
        return like(x, 0.5) * log1p((large - one) * (large + one) + small * small)
    huge, tiny = _limit(x, HUGE), _limit(x, TINY)
    shift = like(x, -2.0 if large > huge else 64.0 if large < tiny else 0.0)
    scale = like(x, 0.25 if large > huge else 2.0**64 if large < tiny else 1.0)
    return log(hypot(x * scale, y * scale)) - shift * like(x, LN2)


def complex_sqrt(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    if isinf(y):
        return make_complex(like(x, INF), y)
    if x == 0.0 and y == 0.0:
        return make_complex(like(x, 0), y)
    size, huge, tiny = fabs(x) + fabs(y), _limit(x, HUGE), _limit(x, TINY)
    root_scale = like(x, 0.5 if size > huge else 2.0**54 if size < tiny else 1.0)
    scale = root_scale * root_scale
    larger = sqrt(like(x, 0.5) * (fabs(x) * scale + hypot(x * scale, y * scale))) / root_scale
    smaller = fabs(y) / (like(x, 2) * larger)
    if x >= 0.0:
        return make_complex(larger, copysign(smaller, y))
    return make_complex(smaller, copysign(larger, y))


def complex_exp(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    if y == 0.0:
        return make_complex(exp(x), y)
    if isinf(x) and not isfinite(y):
        zero = like(x, 0)
        return make_complex(x, like(x, NAN)) if x > 0.0 else make_complex(zero, copysign(zero, y))
    return _times_exp(x, like(x, 1), cos(y), sin(y))


def complex_expm1(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    if y == 0.0:
        return make_complex(expm1(x) + like(x, 0), y)
    if x - x != 0.0:  # Not finite, so the formula below would multiply an infinity by zero.
        power = complex_exp(z)
        return make_complex(power.real - like(x, 1), power.imag)
    half_sine = sin(like(x, 0.5) * y)
    return make_complex(expm1(x) * cos(y) - like(x, 2) * half_sine * half_sine, exp(x) * sin(y))


def complex_log(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    return make_complex(_log_size(x, y), atan2(y, x))


def complex_log2(z: Scalar) -> Scalar:
    w = complex_log(z)
    return make_complex(w.real / like(w.real, LN2), w.imag / like(w.real, LN2))


def complex_log10(z: Scalar) -> Scalar:
    w = complex_log(z)
    return make_complex(w.real / like(w.real, LN10), w.imag / like(w.real, LN10))


def complex_log1p(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    near_zero, one, two = fabs(x) < 0.5 and fabs(y) < 0.5, like(x, 1), like(x, 2)
    size = like(x, 0.5) * log1p(x * (two + x) + y * y) if near_zero else _log_size(x + one, y)
    return make_complex(size, atan2(y, x + one))


def complex_power(base: Scalar, exponent: Scalar) -> Scalar:
    (x, y), (p, q) = working_parts(base), working_parts(exponent)
    z, zero, nan = make_complex(x, y), like(x, 0), like(x, NAN)
    one = make_complex(like(x, 1), zero)
    if p == 0.0 and q == 0.0:
        return one
    if x == 0.0 and y == 0.0:
        return make_complex(zero, zero) if p > 0.0 else make_complex(nan, nan)
    if q != 0.0 or p != floor(p) or fabs(p) >= 100.0:
        return complex_exp(make_complex(p, q) * complex_log(z))
    # Small whole powers multiply out, so that 1j ** 2 is exactly -1.
    result = z
    for _ in range(np.int64(fabs(p)) - 1):
        result *= z
    return result if p > 0.0 else divide(one, result)


def complex_sinh(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    if y == 0.0:
        return make_complex(sinh(x), y)
    if not isfinite(y) and (x == 0.0 or isinf(x)):
        return make_complex(x, like(x, NAN))
    if fabs(x) > _limit(x, EXP_LIMIT):
        return _times_exp(fabs(x), like(x, 0.5), copysign(like(x, 1), x) * cos(y), sin(y))
    return make_complex(sinh(x) * cos(y), cosh(x) * sin(y))


def complex_cosh(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    zero, nan = like(x, 0), like(x, NAN)
    if y == 0.0:
        return make_complex(cosh(x), copysign(zero, x) * y)
    if not isfinite(y) and (x == 0.0 or isinf(x)):
        return make_complex(nan, zero) if x == 0.0 else make_complex(like(x, INF), nan)
    if fabs(x) > _limit(x, EXP_LIMIT):
        return _times_exp(fabs(x), like(x, 0.5), cos(y), copysign(like(x, 1), x) * sin(y))
    return make_complex(cosh(x) * cos(y), sinh(x) * sin(y))


def complex_tanh(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    one, nan = like(x, 1), like(x, NAN)
    if y == 0.0:
        return make_complex(tanh(x), y)
    if x == 0.0:
        return make_complex(x, tan(y))
    if not isfinite(y):
        return make_complex(copysign(one, x), like(x, 0)) if isinf(x) else make_complex(nan, nan)
    if fabs(x) > 22.0:  # The real part rounds to 1, and sinh(x) squared could overflow.
        imag = like(x, 4) * sin(y) * cos(y) * exp(like(x, -2) * fabs(x))
        return make_complex(copysign(one, x), imag)
    tangent, sine = tan(y), sinh(x)
    secant_squared = one + tangent * tangent
    below = one + secant_squared * sine * sine
    return make_complex(secant_squared * sqrt(one + sine * sine) * sine / below, tangent / below)


def complex_sin(z: Scalar) -> Scalar:
    return _over_i(complex_sinh(_times_i(z)))


def complex_cos(z: Scalar) -> Scalar:
    return complex_cosh(_times_i(z))


def complex_tan(z: Scalar) -> Scalar:
    return _over_i(complex_tanh(_times_i(z)))


def _arc_parts(x: Scalar, y: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """The real parts of asin and acos of x + iy, and the imaginary part of asin."""
    huge, one = _limit(x, HUGE), like(x, 1)
    if fabs(x) > huge or fabs(y) > huge:
        return atan2(x, fabs(y)), atan2(fabs(y), x), copysign(_log_size(x, y) + like(x, LN2), y)
    if x == 0.0:
        return x, like(x, HALF_PI), asinh(y)
    minus = complex_sqrt(make_complex(one - x, -y))
    plus = complex_sqrt(make_complex(one + x, y))
    return (
        atan2(x, minus.real * plus.real - minus.imag * plus.imag),
        like(x, 2) * atan2(minus.real, plus.real),
        asinh(minus.real * plus.imag - minus.imag * plus.real),
    )


def complex_asin(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    real, _, imag = _arc_parts(x, y)
    return make_complex(real, imag)


def complex_acos(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    _, real, imag = _arc_parts(x, y)
    return make_complex(real, -imag)


def complex_asinh(z: Scalar) -> Scalar:
    return _over_i(complex_asin(_times_i(z)))


def complex_acosh(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    _, angle, size = _arc_parts(x, y)
    return make_complex(fabs(size), copysign(angle, y))


def complex_atanh(z: Scalar) -> Scalar:
    x, y = working_parts(z)
    a, b = fabs(x), fabs(y)
    quarter, half, one, right_angle = like(x, 0.25), like(x, 0.5), like(x, 1), like(x, HALF_PI)
    if isinf(x) or isinf(y):
        return make_complex(copysign(like(x, 0), x), y if isnan(y) else copysign(right_angle, y))
    if x == 0.0 and isnan(y):
        return make_complex(x, y)
    if a + b > _limit(x, HUGE):
        size = hypot(half * x, half * y)
        return make_complex(quarter * x / size / size, copysign(right_angle, y))
    if a == 1.0 and b < _limit(x, TINY):
        real = half * (like(x, LN2) - log(b))
    else:
        real = quarter * log1p(like(x, 4) * a / ((one - a) * (one - a) + b * b))
    angle = atan2(like(x, 2) * y, (one - a) * (one + a) - b * b)
    return make_complex(copysign(real, x), half * angle)


def complex_atan(z: Scalar) -> Scalar:
    return _over_i(complex_atanh(_times_i(z)))
