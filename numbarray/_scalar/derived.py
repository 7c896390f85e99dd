"""Steps of folds and scans, for the ufuncs that are elsewhere composed of several operations."""

import math
from collections.abc import Callable

from .complex_arithmetic import greater_equal, isnan, less_equal
from .complex_functions import complex_power
from .primitives import Scalar, exp2, fabs, fmod, like, quotient


def _fmax(a: Scalar, b: Scalar) -> Scalar:
    return a if (a >= b) | (b != b) else b


def _fmin(a: Scalar, b: Scalar) -> Scalar:
    return a if (a <= b) | (b != b) else b


def _complex_fmax(a: Scalar, b: Scalar) -> Scalar:
    return a if greater_equal(a, b) | isnan(b) else b


def _complex_fmin(a: Scalar, b: Scalar) -> Scalar:
    return a if less_equal(a, b) | isnan(b) else b


def _float_fmod(a: Scalar, b: Scalar) -> Scalar:
    """A running remainder soon falls below most divisors, which then need no division."""
    return a if fabs(a) < fabs(b) else fmod(a, b)


def _integer_fmod(a: Scalar, b: Scalar) -> Scalar:
    zero = like(a, 0)
    if (zero <= a) & (a < b):
        return a
    if (a == zero) | (b == zero) | ((b < zero) & (b == like(b, -1))):  # The last two could trap.
        return zero
    return like(a, a - quotient(a, b) * b)


def _heaviside(x: Scalar, at_zero: Scalar) -> Scalar:
    zero = like(x, 0)
    return like(x, 1) if x > zero else zero if x < zero else at_zero if x == zero else x


def _deg2rad(x: Scalar) -> Scalar:
    return x * like(x, math.pi / 180)


def _rad2deg(x: Scalar) -> Scalar:
    return x * like(x, 180 / math.pi)


def _exp2(x: Scalar) -> Scalar:
    return exp2(x)


def _complex_exp2(z: Scalar) -> Scalar:
    return complex_power(like(z, 2), z)


STEPS: dict[str, dict[str, Callable[..., Scalar]]] = {
    "deg2rad": {"f": _deg2rad},
    "rad2deg": {"f": _rad2deg},
    "exp2": {"f": _exp2, "c": _complex_exp2},
    "fmax": {"biuf": _fmax, "c": _complex_fmax},
    "fmin": {"biuf": _fmin, "c": _complex_fmin},
    "fmod": {"iu": _integer_fmod, "f": _float_fmod},
    "heaviside": {"f": _heaviside},
}
