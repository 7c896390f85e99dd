"""Functions without branches or calls, which LLVM vectorizes.

A call into the C library handles one element at a time, at a fraction of NumPy's speed.
Selects here are written so that NaN passes through.

Some functions have such a form only for *usual* arguments, such as angles that are not huge. Those
have three entries: the function, its form for usual arguments, and the test for them. The function
uses that form wherever it can, so a result never depends on its neighbours.
"""

from types import ModuleType

from ...._codegen.target import Function
from ...._scalar import complex_functions, integers, primitives
from ...._scalar.primitives import Scalar
from .. import processor
from . import (
    complex_numbers,
    division,
    exponentials,
    inverse_trigonometry,
    logarithms,
    powers,
    roots,
    single_powers,
    special,
    trigonometry,
)

USUAL, IS_USUAL = "usual {}", "is usual {}"

Functions = dict[str, Function]  # By operation.


def _either(is_usual: Function, usual: Function, general: Function) -> Function:
    def unary(x: Scalar) -> Scalar:
        return usual(x) if is_usual(x) else general(x)

    def binary(a: Scalar, b: Scalar) -> Scalar:
        return usual(a, b) if is_usual(a, b) else general(a, b)

    return unary if usual.__code__.co_argcount == 1 else binary


def _where_usual(
    functions: Functions, is_usual: Function, general: ModuleType, prefix: str = ""
) -> Functions:
    entries = {}
    for name, usual in functions.items():
        entries[name] = _either(is_usual, usual, getattr(general, prefix + name))
        entries[USUAL.format(name)], entries[IS_USUAL.format(name)] = usual, is_usual
    return entries


def _power(general: Function, plain: Function, is_plain: Function = powers.is_plain) -> Functions:
    """Both vectorize, and they share their arithmetic, so they give the same bits."""
    return {"pow": general, USUAL.format("pow"): plain, IS_USUAL.format("pow"): is_plain}


def _by_dtype() -> dict[str, Functions]:
    single = exponentials.SINGLE | logarithms.SINGLE | inverse_trigonometry.SINGLE | powers.SINGLE
    double = exponentials.DOUBLE | logarithms.DOUBLE | inverse_trigonometry.DOUBLE | powers.DOUBLE
    single |= _power(powers.pow_32, powers.plain_pow_32)
    for functions in (single, double):
        functions |= special.FUNCTIONS
        for name, (usual, is_usual) in special.USUAL_FORMS.items():
            functions[USUAL.format(name)], functions[IS_USUAL.format(name)] = usual, is_usual
    complexes: Functions = {"divide": complex_numbers.divide}
    if processor.has("fma") or processor.is_arm():  # These need exact products.
        single |= _where_usual(trigonometry.SINGLE, trigonometry.is_moderate_32, primitives)
        double |= _where_usual(trigonometry.DOUBLE, trigonometry.is_moderate_64, primitives)
        single |= _power(
            single_powers.power, single_powers.normal_power, single_powers.has_normal_power
        )
        single["cbrt"] = double["cbrt"] = roots.cube_root
        double |= _power(powers.pow_64, powers.plain_pow_64)
        exp, is_moderate = complex_numbers.moderate_exp, complex_numbers.has_moderate_exp
        complexes |= _where_usual({"exp": exp}, is_moderate, complex_functions, "complex_")
    long_division = _where_usual(division.THROUGH_FLOAT64, division.fits_float64, integers)
    return {
        "float32": single,
        "float64": double,
        "complex64": complexes | {"abs": powers.modulus_32},
        "complex128": complexes | {"abs": powers.modulus_64},
        **dict.fromkeys(["int8", "uint8", "int16", "uint16"], division.THROUGH_FLOAT32),
        **dict.fromkeys(["int32", "uint32"], division.THROUGH_FLOAT64),
        **dict.fromkeys(["int64", "uint64"], long_division),
    }


SPECIALISTS = {
    (name, dtype): function
    for dtype, functions in _by_dtype().items()
    for name, function in functions.items()
}
_INLINED: Functions = {
    "exp": primitives.inline_exp,
    "expm1": primitives.inline_expm1,
    "log": primitives.inline_log,
    "pow": primitives.inline_power,
}
# What stands in for each of those primitives, in float32 and in float64.
INLINE_FORMS = {
    primitive: [SPECIALISTS.get((name, dtype), primitive) for dtype in ("float32", "float64")]
    for name, primitive in _INLINED.items()
}
