"""Elementwise functions."""

import math
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Protocol, TypedDict, Unpack, overload

import numpy as np

from ..._core.array import NDArray
from ..._fast import fast
from ..._ops import derived, elementwise, on_host, shortcuts, ufuncs
from ..._planning.elementwise import Casting
from ..._scalar.table import BUILT_IN_ONLY
from ..._scalar.user import set_equivalent
from ..creation.basic import asarray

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


class Options(TypedDict, total=False):
    dtype: Any
    where: Any
    casting: Casting


class Unary(Protocol):
    at: Callable[..., None]

    def __call__(
        self, x: Any, /, out: NDArray | None = None, **options: Unpack[Options]
    ) -> NDArray: ...


class Binary(Protocol):
    reduce: Callable[..., NDArray]
    accumulate: Callable[..., NDArray]
    reduceat: Callable[..., NDArray]
    outer: Callable[..., NDArray]
    at: Callable[..., None]

    def __call__(
        self, x1: Any, x2: Any, /, out: NDArray | None = None, **options: Unpack[Options]
    ) -> NDArray: ...


_OPTIONS = """`out` receives the result, and keeps its own elements where `where=` is false.
`dtype=` is the result's dtype, and `casting=` the rule for conversions."""


class _Method(partial[Any]):
    """A ufunc's method, such as `add.reduce`, which pickles by that name."""

    __module__ = "numbarray"

    def __reduce__(self) -> str:
        return f"{self.args[0]}.{self.func.__name__}"

    def around(self, call: Callable[..., Any]) -> "_Method":
        """A method of the same name, whose calls go to `call`."""
        twin = _Method(
            wraps(self.func)(lambda _, *given, **named: call(*given, **named)), *self.args
        )
        twin.__doc__ = self.__doc__
        return twin


_METHODS = ufuncs.METHODS | {name: fast()(ufuncs.METHODS[name]) for name in ("outer", "reduce")}


def _or_numpys_method(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def either(name: str, *arguments: Any, **options: Any) -> Any:
        if on_host.are_built_in(arguments):
            return method(name, *arguments, **options)
        return on_host.call_method(name, method.__name__, *arguments, **options)

    return either


# These are plain functions with attributes, since calling an instance of a class takes longer.
def _named(function: Any, name: str, meaning: str, methods: dict[str, Any]) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, for each element.\n\n{_OPTIONS}"
    if name in BUILT_IN_ONLY:
        function = on_host.or_numpys(function)
    set_equivalent(function, getattr(np, name))
    for method, own in methods.items():
        bound = _Method(_or_numpys_method(own) if name in BUILT_IN_ONLY else own, name)
        bound.__doc__ = bound.func.__doc__
        setattr(function, method, bound)
    return function


def _plain(name: str, short_cut: Callable[[str], Any]) -> Callable[..., NDArray]:
    if name in derived.FUNCTIONS:
        return lambda *operands: ufuncs.call(name, operands)
    return short_cut(name)


def _unary(name: str, meaning: str) -> Unary:
    plain = _plain(name, shortcuts.unary)

    @fast(operands=("x",))
    def function(x: Any, /, out: NDArray | None = None, **options: Unpack[Options]) -> NDArray:
        return plain(x) if out is None and not options else ufuncs.call(name, (x,), out, **options)

    return _named(function, name, meaning, ufuncs.UNARY_METHODS)


def _binary(name: str, meaning: str) -> Binary:
    plain = _plain(name, shortcuts.binary)

    @fast(operands=("x1", "x2"))
    def function(
        x1: Any, x2: Any, /, out: NDArray | None = None, **options: Unpack[Options]
    ) -> NDArray:
        if out is None and not options:
            return plain(x1, x2)
        return ufuncs.call(name, (x1, x2), out, **options)

    return _named(function, name, meaning, _METHODS)


abs = _unary("abs", "The absolute value")
acos = _unary("acos", "The inverse cosine")
acosh = _unary("acosh", "The inverse hyperbolic cosine")
asin = _unary("asin", "The inverse sine")
asinh = _unary("asinh", "The inverse hyperbolic sine")
atan = _unary("atan", "The inverse tangent")
atanh = _unary("atanh", "The inverse hyperbolic tangent")
bitwise_count = _unary("bitwise_count", "How many bits of the absolute value are set")
bitwise_invert = _unary("bitwise_invert", "Every bit flipped")
cbrt = _unary("cbrt", "The real cube root")
ceil = _unary("ceil", "The nearest whole number above or equal")
conj = _unary("conj", "The complex conjugate")
cos = _unary("cos", "The cosine")
cosh = _unary("cosh", "The hyperbolic cosine")
deg2rad = _unary("deg2rad", "Degrees as radians")
exp = _unary("exp", "The exponential")
exp2 = _unary("exp2", "2 ** x")
expm1 = _unary("expm1", "exp(x) - 1, accurate near zero")
fabs = _unary("fabs", "The absolute value, as a float")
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
rad2deg = _unary("rad2deg", "Radians as degrees")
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
float_power = _binary("float_power", "x1 ** x2, in at least float64")
floor_divide = _binary("floor_divide", "x1 // x2")
fmax = _binary("fmax", "The larger, or the one that is not NaN")
fmin = _binary("fmin", "The smaller, or the one that is not NaN")
fmod = _binary("fmod", "The remainder with the sign of x1")
gcd = _binary("gcd", "The greatest common divisor")
greater = _binary("greater", "x1 > x2")
greater_equal = _binary("greater_equal", "x1 >= x2")
heaviside = _binary("heaviside", "0 below zero, 1 above, and x2 where x1 is zero")
hypot = _binary("hypot", "sqrt(x1**2 + x2**2), without overflow")
lcm = _binary("lcm", "The least common multiple")
ldexp = _binary("ldexp", "x1 * 2**x2")
less = _binary("less", "x1 < x2")
less_equal = _binary("less_equal", "x1 <= x2")
logaddexp = _binary("logaddexp", "log(exp(x1) + exp(x2)), without overflow")
logaddexp2 = _binary("logaddexp2", "log2(2**x1 + 2**x2), without overflow")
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
