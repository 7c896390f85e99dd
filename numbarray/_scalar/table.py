"""The table of elementwise operations. A new operation is one entry.

Its name is one of NumPy's. Steps that only the package uses go in `_FLOAT_HELPERS`, and SciPy's
special functions in the folder `special`.
"""

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._ir import dtypes
from .._ir.dtypes import DType, Promotable
from .._ir.errors import UnsupportedError
from . import complex_arithmetic as complexes
from . import complex_functions, derived, floats, generic, integers, primitives, random, rejection

# Operand dtypes and a requested result dtype -> the dtypes computed in, then the result's.
TypeRule: TypeAlias = Callable[[Sequence[Promotable], DType | None], tuple[DType, ...]]


class Operation(NamedTuple):
    """An elementwise operation under its array API name.

    `functions` is keyed by letters of dtype kinds. 16-bit floats are computed in float32, unless
    their dtype's name is a key: that function gets their bits. "mixed" is int64 with uint64.
    """

    name: str
    numpy_name: str
    arity: int
    rule: TypeRule
    functions: dict[str, Callable[..., Any]]

    def function_for(self, computed: Sequence[DType]) -> Callable[..., Any]:
        kinds = [dtypes.kind(dtype) for dtype in computed]
        if set(kinds) == {"i", "u"}:
            return self.functions["mixed"]
        return next(
            function
            for key, function in self.functions.items()
            if kinds[-1] in key and set(key) <= set("biufc")
        )


def _no_rule(operands: Sequence[Promotable], result: DType | None) -> tuple[DType, ...]:
    raise TypeError("this operation is only a step of other kernels")


_FLOAT_HELPERS: dict[str, tuple[int, Callable[..., Any]]] = {
    "about_mean": (2, floats.about_mean),
    "cube": (1, floats.cube),
    "divide_by_shared": (2, floats.divide_by_shared),
    "first_two_moments": (2, floats.first_two_moments),
    "erf": (1, primitives.erf),
    "exponent": (1, floats.exponent),
    "mantissa": (1, floats.mantissa),
}


_STEPS = random.STEPS | rejection.STEPS | derived.STEPS
_STEPS["slot_offset"] = {"int64": integers.slot_offset}

SPECIAL = "scipy.special."  # The names of the special functions start with it.
_SPECIAL_FOR_COMPLEX = ("digamma", "erf", "erfc", "gamma", "log_ndtr", "ndtr", "xlog1py", "xlogy")
_SPECIAL_PREFERS_FLOAT32 = ("entr", "erfinv", "ndtri")


def _special(name: str) -> Operation:
    from .special import FUNCTIONS  # Few programs need them.

    def rule(operands: Sequence[Promotable], result: DType | None) -> tuple[DType, ...]:
        """SciPy takes the loop that matches exactly, or else the first one that is safe."""
        common = result or dtypes.promote(*operands)
        if common.kind == "c" and name in _SPECIAL_FOR_COMPLEX:
            raise UnsupportedError(f"{name} has no kernel for complex numbers")
        if common.kind == "c" or result not in (None, dtypes.FLOAT32, dtypes.FLOAT64):
            raise TypeError(f"{name} is not supported for {common}")
        is_single = all(x is dtypes.FLOAT32 for x in operands) or (
            name in _SPECIAL_PREFERS_FLOAT32 and dtypes.can_cast(common, dtypes.FLOAT32)
        )
        return (result or (dtypes.FLOAT32 if is_single else dtypes.FLOAT64),) * (len(operands) + 1)

    function = FUNCTIONS[name]
    return Operation(SPECIAL + name, name, function.__code__.co_argcount, rule, {"f": function})


def name_of_scipys(ufunc: np.ufunc) -> str | None:
    """The table's name for a ufunc of SciPy's, if it has one. This does not import SciPy."""
    name = "digamma" if ufunc.__name__ == "psi" else ufunc.__name__
    if getattr(sys.modules.get("scipy.special._ufuncs"), ufunc.__name__, None) is not ufunc:
        return None
    from .special import FUNCTIONS

    return SPECIAL + name if name in FUNCTIONS else None


class _Table(dict[str, Operation]):
    """It lists the public operations. Those that only the package uses are found by name."""

    def __missing__(self, name: str) -> Operation:
        if name.startswith(SPECIAL):
            return _special(name.removeprefix(SPECIAL))
        if name in _FLOAT_HELPERS:
            arity, function = _FLOAT_HELPERS[name]
            rule = _exponent_rule if name == "exponent" else _common_rule
            return Operation(name, name, arity, rule, {"f": function})
        functions = _STEPS[name]
        arity = next(iter(functions.values())).__code__.co_argcount
        return Operation(name, name, arity, _no_rule, functions)


OPERATIONS = _Table()
# Outside backends are never given these. NumPy computes them there.
BUILT_IN_ONLY = frozenset(["bitwise_count", "cbrt", "gcd", "lcm", "ldexp", "logaddexp2"])
NAMES_BY_UFUNC: dict[np.ufunc, str] = {}


def _define(
    name: str,
    numpy_name: str | None = None,
    arity: int | None = None,
    rule: TypeRule | None = None,
    **functions: Callable[..., Any],
) -> None:
    """Add an entry. Its arity and type rule default to those of NumPy's ufunc."""
    numpy_name = numpy_name or name
    ufunc = getattr(np, numpy_name)
    NAMES_BY_UFUNC[ufunc] = name
    OPERATIONS[name] = Operation(
        name, numpy_name, arity or ufunc.nin, rule or _ufunc_rule(ufunc), functions
    )


def _ufunc_rule(ufunc: np.ufunc) -> TypeRule:
    def resolve(*given: Any) -> tuple[DType, ...]:
        *operands, result = given
        signature = (*[None] * ufunc.nin, result)
        if result is None:
            return ufunc.resolve_dtypes((*operands, None))
        return ufunc.resolve_dtypes((*operands, None), signature=signature)

    def rule(operands: Sequence[Promotable], result: DType | None) -> tuple[DType, ...]:
        try:
            return dtypes.ask_numpy(resolve, (*operands, result))
        except TypeError as error:
            names = ", ".join(x.__name__ if isinstance(x, type) else x.name for x in operands)
            raise TypeError(f"{ufunc.__name__} is not supported for ({names}): {error}") from None

    return rule


def _logical_rule(operands: Sequence[Promotable], result: DType | None) -> tuple[DType, ...]:
    if result is not None and result != dtypes.BOOL:
        raise TypeError(f"logical functions give bool, not {result}")
    return (dtypes.BOOL,) * (len(operands) + 1)


def _common_rule(operands: Sequence[Promotable], result: DType | None) -> tuple[DType, ...]:
    return (result or dtypes.promote(*operands),) * (len(operands) + 1)


def _exponent_rule(operands: Sequence[Promotable], result: DType | None) -> tuple[DType, ...]:
    return dtypes.promote(*operands), dtypes.INT32


def _where_rule(operands: Sequence[Promotable], result: DType | None) -> tuple[DType, ...]:
    return (dtypes.BOOL, *_common_rule(operands[1:], result))


def _part_rule(operands: Sequence[Promotable], result: DType | None) -> tuple[DType, ...]:
    whole = dtypes.promote(*operands)
    return whole, dtypes.component(whole)


def _transcendental(name: str, numpy_name: str | None = None) -> None:
    on_complex = getattr(complex_functions, f"complex_{name}")
    _define(name, numpy_name, f=primitives.C_MATH[name], c=on_complex)


def _comparison(name: str, compare: Callable[..., Any], on_complex: Callable[..., Any]) -> None:
    _define(name, biuf=compare, c=on_complex, mixed=integers.across_signs(compare))


_define("add", b=operator.or_, iufc=operator.add)
_define("subtract", iufc=operator.sub)
_define("multiply", b=operator.and_, iufc=operator.mul)
_define("divide", f=operator.truediv, c=complexes.divide)
_define("floor_divide", iu=integers.floor_divide, f=floats.floor_divide)
_define("remainder", iu=integers.remainder, f=floats.remainder)
_define("pow", "power", iu=integers.power, f=primitives.power, c=complex_functions.complex_power)
_define("negative", iuf=operator.neg, c=complexes.negative)
_define("positive", iufc=generic.identity)
_define("square", iufc=generic.square)
_define("reciprocal", iu=integers.reciprocal, f=floats.reciprocal, c=complexes.reciprocal)
_define(
    "abs",
    "absolute",
    bu=generic.identity,
    i=integers.absolute,
    f=primitives.fabs,
    c=complexes.absolute,
)
_define("sign", iuf=generic.sign, c=complexes.sign)
_define("conj", "conjugate", iuf=generic.identity, c=complexes.conjugate)
_define("real", arity=1, rule=_part_rule, biuf=generic.identity, c=complexes.real)
_define("imag", arity=1, rule=_part_rule, biuf=generic.never, c=complexes.imag)

_define("maximum", b=operator.or_, iuf=generic.maximum, c=complexes.maximum)
_define("minimum", b=operator.and_, iuf=generic.minimum, c=complexes.minimum)
_define("clip", arity=3, rule=_common_rule, biuf=generic.clip, c=complexes.clip)
_define("where", arity=3, rule=_where_rule, biufc=generic.where)

_define("ceil", biu=generic.identity, f=primitives.ceil)
_define("floor", biu=generic.identity, f=primitives.floor)
_define("trunc", biu=generic.identity, f=primitives.trunc)
_define("rint", f=primitives.rint, c=complexes.round_parts)

_transcendental("sqrt")
_transcendental("exp")
_transcendental("expm1")
_transcendental("log")
_transcendental("log1p")
_transcendental("log2")
_transcendental("log10")
_transcendental("sin")
_transcendental("cos")
_transcendental("tan")
_transcendental("sinh")
_transcendental("cosh")
_transcendental("tanh")
_transcendental("asin", "arcsin")
_transcendental("acos", "arccos")
_transcendental("atan", "arctan")
_transcendental("asinh", "arcsinh")
_transcendental("acosh", "arccosh")
_transcendental("atanh", "arctanh")
_define("atan2", "arctan2", f=primitives.atan2)
_define("hypot", f=primitives.hypot)
_define("logaddexp", f=floats.logaddexp)

_define("logaddexp2", f=floats.logaddexp2)
_define("cbrt", f=primitives.cbrt)
_define("ldexp", i=floats.ldexp)
_define("gcd", iu=integers.gcd)
_define("lcm", iu=integers.lcm)
_define("bitwise_count", iu=integers.bitwise_count)
_define("copysign", f=primitives.copysign)
_define("signbit", f=floats.signbit)
_define(
    "nextafter",
    f=primitives.nextafter,
    float16=floats.nextafter_on_bits(infinity=0x7C00),
    bfloat16=floats.nextafter_on_bits(infinity=0x7F80),
)
_define("isnan", biu=generic.never, f=floats.isnan, c=complexes.isnan)
_define("isinf", biu=generic.never, f=floats.isinf, c=complexes.isinf)
_define("isfinite", biu=generic.always, f=floats.isfinite, c=complexes.isfinite)

_comparison("equal", operator.eq, operator.eq)
_comparison("not_equal", operator.ne, operator.ne)
_comparison("less", operator.lt, complexes.less)
_comparison("less_equal", operator.le, complexes.less_equal)
_comparison("greater", operator.gt, complexes.greater)
_comparison("greater_equal", operator.ge, complexes.greater_equal)

_define("logical_and", rule=_logical_rule, b=operator.and_)
_define("logical_or", rule=_logical_rule, b=operator.or_)
_define("logical_xor", rule=_logical_rule, b=operator.xor)
_define("logical_not", rule=_logical_rule, b=operator.not_)

_define("bitwise_and", biu=operator.and_)
_define("bitwise_or", biu=operator.or_)
_define("bitwise_xor", biu=operator.xor)
_define("bitwise_invert", "invert", b=operator.not_, iu=operator.invert)
_define("bitwise_left_shift", "left_shift", iu=integers.left_shift)
_define("bitwise_right_shift", "right_shift", iu=integers.right_shift)
