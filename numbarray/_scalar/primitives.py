"""Scalar building blocks that each target implements with an instruction or its C math library.

The bodies here define their meaning on NumPy scalars; compiled kernels never run them.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Scalar: TypeAlias = Any


def like(example: Scalar, value: Scalar) -> Scalar:
    """Convert `value` to the type of `example`; integers wrap."""
    return np.asarray(value).astype(type(example))[()]


def bit_width(x: Scalar) -> Scalar:
    """The number of bits in a number's type, as that type."""
    return like(x, 8 * x.itemsize)


def to_bits(x: Scalar) -> Scalar:
    """A float's bits, as the signed integer of its width."""
    return x.view(f"i{x.itemsize}")


def from_bits(bits: Scalar) -> Scalar:
    """The float that has an integer's width and bits."""
    return bits.view(f"f{bits.itemsize}")


def make_complex(real: Scalar, imag: Scalar) -> Scalar:
    """The complex number of the precision of `real`."""
    return np.result_type(real, np.complex64).type(complex(real, imag))


def quotient(a: Scalar, b: Scalar) -> Scalar:
    """Integer division towards zero. It traps if `b` is 0, or if the result overflows."""
    return (a - np.fmod(a, b)) // b


def multiply_add(a: Scalar, b: Scalar, c: Scalar) -> Scalar:
    """`a * b + c` on floats, fused where the hardware can."""
    return a * b + c


def rough_inverse(x: Scalar) -> Scalar:
    """1 / x for a float32, of which the last bit may be wrong. A target need not replace it."""
    return np.float32(1) / x


def polynomial(x: Scalar, tables: tuple[tuple[float, ...], tuple[float, ...]]) -> Scalar:
    """With the first table of coefficients for a float32, and else the second. Highest is first."""
    total, *others = (like(x, value) for value in tables[x.itemsize == 8])
    for coefficient in others:
        total = multiply_add(total, x, coefficient)
    return total


def half_to_float(bits: Scalar) -> Scalar:
    return np.float32(bits.view(np.float16))


def float_to_half(x: Scalar) -> Scalar:
    return np.float16(x).view(np.uint16)


# Each takes and returns floats of one type. The keys are C's names.
C_MATH: dict[str, np.ufunc] = {}


def _c_math(name: str, meaning: np.ufunc) -> Callable[..., Scalar]:
    C_MATH[name] = meaning
    return meaning


acos = _c_math("acos", np.arccos)
acosh = _c_math("acosh", np.arccosh)
asin = _c_math("asin", np.arcsin)
asinh = _c_math("asinh", np.arcsinh)
atan = _c_math("atan", np.arctan)
atan2 = _c_math("atan2", np.arctan2)
atanh = _c_math("atanh", np.arctanh)
cbrt = _c_math("cbrt", np.cbrt)
ceil = _c_math("ceil", np.ceil)
copysign = _c_math("copysign", np.copysign)
cos = _c_math("cos", np.cos)
cosh = _c_math("cosh", np.cosh)
erf = _c_math("erf", np.frompyfunc(math.erf, 1, 1))
exp = _c_math("exp", np.exp)
exp2 = _c_math("exp2", np.exp2)
expm1 = _c_math("expm1", np.expm1)
fabs = _c_math("fabs", np.fabs)
floor = _c_math("floor", np.floor)
fmod = _c_math("fmod", np.fmod)
hypot = _c_math("hypot", np.hypot)
log = _c_math("log", np.log)
log10 = _c_math("log10", np.log10)
log1p = _c_math("log1p", np.log1p)
log2 = _c_math("log2", np.log2)
nextafter = _c_math("nextafter", np.nextafter)
power = _c_math("pow", np.power)
rint = _c_math("rint", np.rint)
sin = _c_math("sin", np.sin)
sinh = _c_math("sinh", np.sinh)
sqrt = _c_math("sqrt", np.sqrt)
tan = _c_math("tan", np.tan)
tanh = _c_math("tanh", np.tanh)
trunc = _c_math("trunc", np.trunc)


# A target need not replace these. A CPU does, with forms that vectorize, as its C library's do not.
def inline_exp(x: Scalar) -> Scalar:
    return exp(x)


def inline_expm1(x: Scalar) -> Scalar:
    return expm1(x)


def inline_log(x: Scalar) -> Scalar:
    return log(x)


def inline_power(a: Scalar, b: Scalar) -> Scalar:
    return power(a, b)


def inverse_sqrt(x: Scalar) -> Scalar:
    """Its last bit may be wrong. A target need not replace it."""
    return like(x, 1) / sqrt(x)
