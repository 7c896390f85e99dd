"""Scalar functions for running results, in which each step waits for the one before.

Most stand for ufuncs that are elsewhere composed of several elementwise operations.
"""

from ..._codegen.target import Function
from ..._ir import dtypes
from ..._scalar import primitives
from ..._scalar.complex_arithmetic import greater_equal, isnan, less_equal
from ..._scalar.primitives import Scalar, fabs, fmod, like, quotient

# The form of an operation that ends soonest, where the usual one is built to fill vectors.
SERIAL = "serial {}"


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


_BY_KINDS: dict[str, dict[str, Function]] = {
    "biuf": {"fmax": _fmax, "fmin": _fmin},
    "c": {"fmax": _complex_fmax, "fmin": _complex_fmin},
    "iu": {"fmod": _integer_fmod},
    "f": {"fmod": _float_fmod, "heaviside": _heaviside, SERIAL.format("pow"): primitives.power},
}
SPECIALISTS = {
    (name, dtype.name): function
    for kinds, functions in _BY_KINDS.items()
    for name, function in functions.items()
    for dtype in dtypes.SUPPORTED
    if dtypes.kind(dtype) in kinds
}


def serial_name(name: str, dtype: dtypes.DType) -> str:
    return SERIAL.format(name) if (SERIAL.format(name), dtype.name) in SPECIALISTS else name
