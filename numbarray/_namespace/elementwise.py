"""Elementwise functions."""

from typing import Any, Protocol, SupportsIndex

from .._array import NDArray, elementwise
from .._logic.dtypes import as_dtype
from .creation import asarray

__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "ceil", "clip", "conj", "copysign", "cos", "cosh", "divide", "equal", "exp", "expm1",
    "floor", "floor_divide", "greater", "greater_equal", "hypot", "imag", "isfinite", "isinf",
    "isnan", "less", "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logical_and",
    "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative",
    "nextafter", "not_equal", "positive", "pow", "real", "reciprocal", "remainder", "rint",
    "round", "sign", "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh",
    "trunc", "where",
]  # fmt: skip


class Unary(Protocol):
    def __call__(self, x: Any, /, out: NDArray | None = None, *, dtype: Any = None) -> NDArray: ...


class Binary(Protocol):
    def __call__(
        self, x1: Any, x2: Any, /, out: NDArray | None = None, *, dtype: Any = None
    ) -> NDArray: ...


def _named(function: Any, name: str, meaning: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, for each element. `out` receives it; `dtype` is its dtype."
    return function


def _with_options(name: str, operands: tuple[Any, ...], out: Any, dtype: Any) -> NDArray:
    if isinstance(out, tuple) and len(out) == 1:  # As NumPy's ufuncs accept it.
        out = out[0]
    return elementwise.apply(name, operands, out, None if dtype is None else as_dtype(dtype))


def _unary(name: str, meaning: str) -> Unary:
    plain = elementwise.unary(name)

    def function(x: Any, /, out: NDArray | None = None, *, dtype: Any = None) -> NDArray:
        return plain(x) if out is None and dtype is None else _with_options(name, (x,), out, dtype)

    return _named(function, name, meaning)


def _binary(name: str, meaning: str) -> Binary:
    plain = elementwise.binary(name)

    def function(x1: Any, x2: Any, /, out: NDArray | None = None, *, dtype: Any = None) -> NDArray:
        if out is None and dtype is None:
            return plain(x1, x2)
        return _with_options(name, (x1, x2), out, dtype)

    return _named(function, name, meaning)


abs = _unary("abs", "The absolute value")
acos = _unary("acos", "The inverse cosine")
acosh = _unary("acosh", "The inverse hyperbolic cosine")
asin = _unary("asin", "The inverse sine")
asinh = _unary("asinh", "The inverse hyperbolic sine")
atan = _unary("atan", "The inverse tangent")
atanh = _unary("atanh", "The inverse hyperbolic tangent")
bitwise_invert = _unary("bitwise_invert", "Every bit flipped")
ceil = _unary("ceil", "The nearest whole number above or equal")
conj = _unary("conj", "The complex conjugate")
cos = _unary("cos", "The cosine")
cosh = _unary("cosh", "The hyperbolic cosine")
exp = _unary("exp", "The exponential")
expm1 = _unary("expm1", "exp(x) - 1, accurate near zero")
floor = _unary("floor", "The nearest whole number below or equal")
isfinite = _unary("isfinite", "Whether it is neither infinite nor NaN")
isinf = _unary("isinf", "Whether it is infinite")
isnan = _unary("isnan", "Whether it is NaN")
log = _unary("log", "The natural logarithm")
log10 = _unary("log10", "The logarithm to base 10")
log1p = _unary("log1p", "log(1 + x), accurate near zero")
log2 = _unary("log2", "The logarithm to base 2")
logical_not = _unary("logical_not", "Whether it is zero")
negative = _unary("negative", "-x")
positive = _unary("positive", "+x")
reciprocal = _unary("reciprocal", "1 / x, in the dtype of x")
rint = _unary("rint", "The nearest whole float, with ties to even")
sign = _unary("sign", "-1, 0 or 1, or x / |x| if it is complex")
signbit = _unary("signbit", "Whether the sign bit is set")
sin = _unary("sin", "The sine")
sinh = _unary("sinh", "The hyperbolic sine")
sqrt = _unary("sqrt", "The square root")
square = _unary("square", "x * x")
tan = _unary("tan", "The tangent")
tanh = _unary("tanh", "The hyperbolic tangent")
trunc = _unary("trunc", "The nearest whole number towards zero")

add = _binary("add", "x1 + x2")
atan2 = _binary("atan2", "The angle of the point (x2, x1)")
bitwise_and = _binary("bitwise_and", "x1 & x2")
bitwise_left_shift = _binary("bitwise_left_shift", "x1 << x2")
bitwise_or = _binary("bitwise_or", "x1 | x2")
bitwise_right_shift = _binary("bitwise_right_shift", "x1 >> x2")
bitwise_xor = _binary("bitwise_xor", "x1 ^ x2")
copysign = _binary("copysign", "The size of x1 with the sign of x2")
divide = _binary("divide", "x1 / x2")
equal = _binary("equal", "x1 == x2")
floor_divide = _binary("floor_divide", "x1 // x2")
greater = _binary("greater", "x1 > x2")
greater_equal = _binary("greater_equal", "x1 >= x2")
hypot = _binary("hypot", "sqrt(x1**2 + x2**2), without overflow")
less = _binary("less", "x1 < x2")
less_equal = _binary("less_equal", "x1 <= x2")
logaddexp = _binary("logaddexp", "log(exp(x1) + exp(x2)), without overflow")
logical_and = _binary("logical_and", "Whether both are true")
logical_or = _binary("logical_or", "Whether either is true")
logical_xor = _binary("logical_xor", "Whether exactly one is true")
maximum = _binary("maximum", "The larger, or NaN if either is")
minimum = _binary("minimum", "The smaller, or NaN if either is")
multiply = _binary("multiply", "x1 * x2")
nextafter = _binary("nextafter", "The float after x1 towards x2")
not_equal = _binary("not_equal", "x1 != x2")
pow = _binary("pow", "x1 ** x2")
remainder = _binary("remainder", "x1 % x2, with the sign of x2")
subtract = _binary("subtract", "x1 - x2")


def real(x: Any, /, out: NDArray | None = None) -> NDArray:
    """The real part, as a view unless `out` is given."""
    return asarray(x).real if out is None else elementwise.apply("real", (x,), out)


def imag(x: Any, /, out: NDArray | None = None) -> NDArray:
    """The imaginary part, as a view unless `out` is given."""
    return asarray(x).imag if out is None else elementwise.apply("imag", (x,), out)


def round(x: Any, /, decimals: SupportsIndex = 0, out: NDArray | None = None) -> NDArray:
    """The elements, rounded to `decimals` places with ties to even."""
    return asarray(x).round(decimals, out)


def clip(
    x: Any,
    /,
    min: Any = None,
    max: Any = None,
    out: NDArray | None = None,
    *,
    a_min: Any = None,
    a_max: Any = None,
) -> NDArray:
    """The elements, limited to the range from `min` to `max`. None means no limit."""
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValueError("give each limit once: min and max, or a_min and a_max")
    return asarray(x).clip(a_min if min is None else min, a_max if max is None else max, out)


def where(condition: Any, x1: Any, x2: Any, /, out: NDArray | None = None) -> NDArray:
    """`x1` where `condition` is true, and `x2` elsewhere."""
    return elementwise.apply("where", (condition, x1, x2), out)
