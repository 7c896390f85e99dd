"""Elementwise functions."""

import math
from typing import Any, overload

from ..._core.array import NDArray
from ..._fast import fast
from ..._ops import elementwise, shortcuts
from ..creation.basic import asarray
from .ufunc_makers import binary, unary

__all__ = [
    "abs", "acos", "acosh", "add", "angle", "asin", "asinh", "atan", "atan2", "atanh",
    "bitwise_and", "bitwise_count", "bitwise_invert", "bitwise_left_shift", "bitwise_or",
    "bitwise_right_shift", "bitwise_xor", "cbrt", "ceil", "conj", "copysign", "cos", "cosh",
    "deg2rad", "divide", "divmod", "equal", "exp", "exp2", "expm1", "fabs", "float_power", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "gcd", "greater", "greater_equal", "heaviside", "hypot",
    "imag", "iscomplex", "isfinite", "isinf", "isnan", "isreal", "lcm", "ldexp", "less",
    "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logaddexp2", "logical_and",
    "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative",
    "nextafter", "not_equal", "positive", "pow", "rad2deg", "real", "reciprocal", "remainder",
    "rint", "sign", "signbit", "sin", "sinc", "sinh", "sqrt", "square", "subtract", "tan", "tanh",
    "trunc", "where",
]  # fmt: skip

abs = unary("abs", "The absolute value")
acos = unary("acos", "The inverse cosine")
acosh = unary("acosh", "The inverse hyperbolic cosine")
asin = unary("asin", "The inverse sine")
asinh = unary("asinh", "The inverse hyperbolic sine")
atan = unary("atan", "The inverse tangent")
atanh = unary("atanh", "The inverse hyperbolic tangent")
bitwise_count = unary("bitwise_count", "How many bits of the absolute value are set")
bitwise_invert = unary("bitwise_invert", "Every bit flipped")
cbrt = unary("cbrt", "The real cube root")
ceil = unary("ceil", "The nearest whole number above or equal")
conj = unary("conj", "The complex conjugate")
cos = unary("cos", "The cosine")
cosh = unary("cosh", "The hyperbolic cosine")
deg2rad = unary("deg2rad", "Degrees as radians")
exp = unary("exp", "The exponential")
exp2 = unary("exp2", "2 ** x")
expm1 = unary("expm1", "exp(x) - 1, accurate near zero")
fabs = unary("fabs", "The absolute value, as a float")
floor = unary("floor", "The nearest whole number below or equal")
isfinite = unary("isfinite", "Whether it is neither infinite nor NaN")
isinf = unary("isinf", "Whether it is infinite")
isnan = unary("isnan", "Whether it is NaN")
log = unary("log", "The natural logarithm")
log10 = unary("log10", "The logarithm to base 10")
log1p = unary("log1p", "log(1 + x), accurate near zero")
log2 = unary("log2", "The logarithm to base 2")
logical_not = unary("logical_not", "Whether it is zero")
negative = unary("negative", "-x")
positive = unary("positive", "+x")
rad2deg = unary("rad2deg", "Radians as degrees")
reciprocal = unary("reciprocal", "1 / x, in the dtype of x")
rint = unary("rint", "The nearest whole float, with ties to even")
sign = unary("sign", "-1, 0 or 1, or x / |x| if it is complex")
signbit = unary("signbit", "Whether the sign bit is set")
sin = unary("sin", "The sine")
sinh = unary("sinh", "The hyperbolic sine")
sqrt = unary("sqrt", "The square root")
square = unary("square", "x * x")
tan = unary("tan", "The tangent")
tanh = unary("tanh", "The hyperbolic tangent")
trunc = unary("trunc", "The nearest whole number towards zero")

add = binary("add", "x1 + x2")
atan2 = binary("atan2", "The angle of the point (x2, x1)")
bitwise_and = binary("bitwise_and", "x1 & x2")
bitwise_left_shift = binary("bitwise_left_shift", "x1 << x2")
bitwise_or = binary("bitwise_or", "x1 | x2")
bitwise_right_shift = binary("bitwise_right_shift", "x1 >> x2")
bitwise_xor = binary("bitwise_xor", "x1 ^ x2")
copysign = binary("copysign", "The size of x1 with the sign of x2")
divide = binary("divide", "x1 / x2")
equal = binary("equal", "x1 == x2")
float_power = binary("float_power", "x1 ** x2, in at least float64")
floor_divide = binary("floor_divide", "x1 // x2")
fmax = binary("fmax", "The larger, or the one that is not NaN")
fmin = binary("fmin", "The smaller, or the one that is not NaN")
fmod = binary("fmod", "The remainder with the sign of x1")
gcd = binary("gcd", "The greatest common divisor")
greater = binary("greater", "x1 > x2")
greater_equal = binary("greater_equal", "x1 >= x2")
heaviside = binary("heaviside", "0 below zero, 1 above, and x2 where x1 is zero")
hypot = binary("hypot", "sqrt(x1**2 + x2**2), without overflow")
lcm = binary("lcm", "The least common multiple")
ldexp = binary("ldexp", "x1 * 2**x2")
less = binary("less", "x1 < x2")
less_equal = binary("less_equal", "x1 <= x2")
logaddexp = binary("logaddexp", "log(exp(x1) + exp(x2)), without overflow")
logaddexp2 = binary("logaddexp2", "log2(2**x1 + 2**x2), without overflow")
logical_and = binary("logical_and", "Whether both are true")
logical_or = binary("logical_or", "Whether either is true")
logical_xor = binary("logical_xor", "Whether exactly one is true")
maximum = binary("maximum", "The larger, or NaN if either is")
minimum = binary("minimum", "The smaller, or NaN if either is")
multiply = binary("multiply", "x1 * x2")
nextafter = binary("nextafter", "The float after x1 towards x2")
not_equal = binary("not_equal", "x1 != x2")
pow = binary("pow", "x1 ** x2")
remainder = binary("remainder", "x1 % x2, with the sign of x2")
subtract = binary("subtract", "x1 - x2")
_where = shortcuts.ternary("where")


def real(x: Any, /, out: NDArray | None = None) -> NDArray:
    """The real part, as a view unless `out` is given."""
    return asarray(x).real if out is None else elementwise.apply("real", (x,), out)


def imag(x: Any, /, out: NDArray | None = None) -> NDArray:
    """The imaginary part, as a view unless `out` is given."""
    return asarray(x).imag if out is None else elementwise.apply("imag", (x,), out)


def angle(z: Any, deg: bool = False) -> NDArray:
    """The angle of each complex number, in radians unless `deg`."""
    array = asarray(z)
    radians = atan2(array.imag if array.dtype.kind == "c" else 0, array.real)
    return rad2deg(radians) if deg else radians


def isreal(x: Any) -> NDArray:
    """Whether each imaginary part is zero."""
    return imag(x) == 0


def iscomplex(x: Any) -> NDArray:
    """Whether each imaginary part is not zero."""
    return imag(x) != 0


def sinc(x: Any) -> NDArray:
    """sin(pi x) / (pi x), which is 1 at zero."""
    turn = asarray(x) * math.pi
    return where(turn == 0, 1, sin(turn) / turn)


def divmod(x1: Any, x2: Any, /) -> tuple[NDArray, NDArray]:
    """x1 // x2 and x1 % x2."""
    return floor_divide(x1, x2), remainder(x1, x2)


@overload
def where(condition: Any, /) -> tuple[NDArray, ...]: ...
@overload
def where(condition: Any, x1: Any, x2: Any, /, out: NDArray | None = None) -> NDArray: ...
@fast(operands=("condition", "x1", "x2"))
def where(condition: Any, x1: Any = None, x2: Any = None, /, out: NDArray | None = None) -> Any:
    """`x1` where `condition` is true, and `x2` elsewhere. Without them, `nonzero(condition)`."""
    if x1 is None and x2 is None and out is None:
        return asarray(condition).nonzero()
    if x1 is None or x2 is None:
        raise ValueError("give both x1 and x2, or neither")
    if out is None:
        return _where(condition, x1, x2)
    return elementwise.apply("where", (condition, x1, x2), out)
