"""Transcendental functions of complex numbers, with C99's branch cuts and special values.

All compute in float64, which also rounds complex64 results correctly. The inverse functions and
tanh use W. Kahan's formulas, which keep each part accurate beside the branch cuts.
"""

import math

import numpy as np

from .complex_arithmetic import divide
from .floats import LN2, isfinite, isinf, isnan
from .primitives import (
    Scalar,
    asinh,
    atan2,
    copysign,
    cos,
    cosh,
    exp,
    expm1,
    fabs,
    floor,
    hypot,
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
EXP_LIMIT = 709.0  # exp overflows a little above this.
HUGE, TINY = 1e150, 1e-150  # Squares overflow or vanish a little beyond these.


def _parts(z: Scalar) -> tuple[Scalar, Scalar]:
    return np.float64(z.real), np.float64(z.imag)


def _times_i(z: Scalar) -> Scalar:
    return make_complex(-z.imag, z.real)


def _over_i(z: Scalar) -> Scalar:
    return make_complex(z.imag, -z.real)


def _times_exp(x: Scalar, scale: Scalar, real: Scalar, imag: Scalar) -> Scalar:
    """scale * exp(x) * (real + i imag), where the product may fit although exp(x) does not."""
    if x > EXP_LIMIT:
        root = exp(0.5 * x)
        return make_complex(root * real * (scale * root), root * imag * (scale * root))
    size = scale * exp(x)
    return make_complex(size * real, size * imag)


def _log_size(x: Scalar, y: Scalar) -> Scalar:
    """log |x + iy|"""
    large, small = (fabs(x), fabs(y)) if fabs(x) > fabs(y) else (fabs(y), fabs(x))
    if 0.5 < large < 1.5:
        return 0.5 * log1p((large - 1.0) * (large + 1.0) + small * small)
    shift = -2.0 if large > HUGE else 64.0 if large < TINY else 0.0
    scale = 0.25 if large > HUGE else 2.0**64 if large < TINY else 1.0
    return log(hypot(x * scale, y * scale)) - shift * LN2


def complex_sqrt(z: Scalar) -> Scalar:
    x, y = _parts(z)
    if isinf(y):
        return make_complex(INF, y)
    if x == 0.0 and y == 0.0:
        return make_complex(0.0, y)
    size = fabs(x) + fabs(y)
    root_scale = 0.5 if size > HUGE else 2.0**54 if size < TINY else 1.0
    scale = root_scale * root_scale
    larger = sqrt(0.5 * (fabs(x) * scale + hypot(x * scale, y * scale))) / root_scale
    smaller = fabs(y) / (2.0 * larger)
    if x >= 0.0:
        return make_complex(larger, copysign(smaller, y))
    return make_complex(smaller, copysign(larger, y))


def complex_exp(z: Scalar) -> Scalar:
    x, y = _parts(z)
    if y == 0.0:
        return make_complex(exp(x), y)
    if isinf(x) and not isfinite(y):
        return make_complex(x, NAN) if x > 0.0 else make_complex(0.0, copysign(0.0, y))
    return _times_exp(x, 1.0, cos(y), sin(y))


def complex_expm1(z: Scalar) -> Scalar:
    x, y = _parts(z)
    if y == 0.0:
        return make_complex(expm1(x) + 0.0, y)
    if x - x != 0.0:  # Not finite, so the formula below would multiply an infinity by zero.
        power = complex_exp(z)
        return make_complex(power.real - 1.0, power.imag)
    half_sine = sin(0.5 * y)
    return make_complex(expm1(x) * cos(y) - 2.0 * half_sine * half_sine, exp(x) * sin(y))


def complex_log(z: Scalar) -> Scalar:
    x, y = _parts(z)
    return make_complex(_log_size(x, y), atan2(y, x))


def complex_log2(z: Scalar) -> Scalar:
    w = complex_log(z)
    return make_complex(w.real / LN2, w.imag / LN2)


def complex_log10(z: Scalar) -> Scalar:
    w = complex_log(z)
    return make_complex(w.real / LN10, w.imag / LN10)


def complex_log1p(z: Scalar) -> Scalar:
    x, y = _parts(z)
    near_zero = fabs(x) < 0.5 and fabs(y) < 0.5
    size = 0.5 * log1p(x * (2.0 + x) + y * y) if near_zero else _log_size(x + 1.0, y)
    return make_complex(size, atan2(y, x + 1.0))


def complex_power(base: Scalar, exponent: Scalar) -> Scalar:
    z = np.complex128(base)
    p, q = _parts(exponent)
    one = make_complex(1.0, 0.0)
    if p == 0.0 and q == 0.0:
        return one
    if z.real == 0.0 and z.imag == 0.0:
        return make_complex(0.0, 0.0) if p > 0.0 else make_complex(NAN, NAN)
    if q != 0.0 or p != floor(p) or fabs(p) >= 100.0:
        return complex_exp(make_complex(p, q) * complex_log(z))
    # Small whole powers multiply out, so that 1j ** 2 is exactly -1.
    result = z
    for _ in range(np.int64(fabs(p)) - 1):
        result *= z
    return result if p > 0.0 else divide(one, result)


def complex_sinh(z: Scalar) -> Scalar:
    x, y = _parts(z)
    if y == 0.0:
        return make_complex(sinh(x), y)
    if not isfinite(y) and (x == 0.0 or isinf(x)):
        return make_complex(x, NAN)
    if fabs(x) > EXP_LIMIT:
        return _times_exp(fabs(x), 0.5, copysign(1.0, x) * cos(y), sin(y))
    return make_complex(sinh(x) * cos(y), cosh(x) * sin(y))


def complex_cosh(z: Scalar) -> Scalar:
    x, y = _parts(z)
    if y == 0.0:
        return make_complex(cosh(x), copysign(0.0, x) * y)
    if not isfinite(y) and (x == 0.0 or isinf(x)):
        return make_complex(NAN, 0.0) if x == 0.0 else make_complex(INF, NAN)
    if fabs(x) > EXP_LIMIT:
        return _times_exp(fabs(x), 0.5, cos(y), copysign(1.0, x) * sin(y))
    return make_complex(cosh(x) * cos(y), sinh(x) * sin(y))


def complex_tanh(z: Scalar) -> Scalar:
    x, y = _parts(z)
    if y == 0.0:
        return make_complex(tanh(x), y)
    if x == 0.0:
        return make_complex(x, tan(y))
    if not isfinite(y):
        return make_complex(copysign(1.0, x), 0.0) if isinf(x) else make_complex(NAN, NAN)
    if fabs(x) > 22.0:  # The real part rounds to 1, and sinh(x) squared could overflow.
        return make_complex(copysign(1.0, x), 4.0 * sin(y) * cos(y) * exp(-2.0 * fabs(x)))
    tangent, sine = tan(y), sinh(x)
    secant_squared = 1.0 + tangent * tangent
    below = 1.0 + secant_squared * sine * sine
    return make_complex(secant_squared * sqrt(1.0 + sine * sine) * sine / below, tangent / below)


def complex_sin(z: Scalar) -> Scalar:
    return _over_i(complex_sinh(_times_i(z)))


def complex_cos(z: Scalar) -> Scalar:
    return complex_cosh(_times_i(z))


def complex_tan(z: Scalar) -> Scalar:
    return _over_i(complex_tanh(_times_i(z)))


def _arc_parts(x: Scalar, y: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """The real parts of asin and acos of x + iy, and the imaginary part of asin."""
    if fabs(x) > HUGE or fabs(y) > HUGE:
        return atan2(x, fabs(y)), atan2(fabs(y), x), copysign(_log_size(x, y) + LN2, y)
    if x == 0.0:
        return x, HALF_PI, asinh(y)
    minus = complex_sqrt(make_complex(1.0 - x, -y))
    plus = complex_sqrt(make_complex(1.0 + x, y))
    return (
        atan2(x, minus.real * plus.real - minus.imag * plus.imag),
        2.0 * atan2(minus.real, plus.real),
        asinh(minus.real * plus.imag - minus.imag * plus.real),
    )


def complex_asin(z: Scalar) -> Scalar:
    x, y = _parts(z)
    real, _, imag = _arc_parts(x, y)
    return make_complex(real, imag)


def complex_acos(z: Scalar) -> Scalar:
    x, y = _parts(z)
    _, real, imag = _arc_parts(x, y)
    return make_complex(real, -imag)


def complex_asinh(z: Scalar) -> Scalar:
    return _over_i(complex_asin(_times_i(z)))


def complex_acosh(z: Scalar) -> Scalar:
    x, y = _parts(z)
    _, angle, size = _arc_parts(x, y)
    return make_complex(fabs(size), copysign(angle, y))


def complex_atanh(z: Scalar) -> Scalar:
    x, y = _parts(z)
    a, b = fabs(x), fabs(y)
    if isinf(x) or isinf(y):
        return make_complex(copysign(0.0, x), y if isnan(y) else copysign(HALF_PI, y))
    if x == 0.0 and isnan(y):
        return make_complex(x, y)
    if a + b > HUGE:
        size = hypot(0.5 * x, 0.5 * y)
        return make_complex(0.25 * x / size / size, copysign(HALF_PI, y))
    if a == 1.0 and b < TINY:
        real = 0.5 * (LN2 - log(b))
    else:
        real = 0.25 * log1p(4.0 * a / ((1.0 - a) * (1.0 - a) + b * b))
    return make_complex(copysign(real, x), 0.5 * atan2(2.0 * y, (1.0 - a) * (1.0 + a) - b * b))


def complex_atan(z: Scalar) -> Scalar:
    return _over_i(complex_atanh(_times_i(z)))
