"""The GPU as a compilation target, and the primitives that compute."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from llvmlite import ir
from numba import types
from numpy import float32

from ..._codegen.lowering import call_external, float_function, shared_primitives
from ..._codegen.target import Function, Target
from ..._scalar import primitives as scalar
from ..._scalar.casts import float_to_bfloat
from ..._scalar.generic import horner
from ..._scalar.special.gamma_function import gamma_by_factors, has_few_factors
from ..._scalar.table import SPECIAL
from .front_end import device as device
from .numba_cuda import intrinsic
from .precision_specs import single_precision_specialists

I16, I32 = ir.IntType(16), ir.IntType(32)


def _instruction(
    builder: Any, text: str, constraints: str, result: Any, *operands: Any, pinned: bool = False
) -> Any:
    """One that is `pinned` is never moved out of its branch."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.asm(kind, text, constraints, operands, side_effect=pinned)


# Numba's own 16-bit floats link a C++ file, which cannot be cached.
@intrinsic
def _half_to_float(_: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _instruction(builder, "cvt.f32.f16 $0, $1;", "=f,h", ir.FloatType(), *arguments)

    return types.float32(types.uint16), lower


@intrinsic
def _float_to_half(_: Any, x: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _instruction(builder, "cvt.rn.f16.f32 $0, $1;", "=h,f", I16, *arguments)

    return types.uint16(types.float32), lower


def _on_ampere(builder: Any, newer: Callable[[], Any], older: Callable[[], Any]) -> Any:
    """The value of `newer` from sm_80 on, and else of `older`. NVVM drops the other branch."""
    text = ir.ArrayType(ir.IntType(8), 12)(bytearray(b"__CUDA_ARCH\0"))
    name = ir.GlobalVariable(builder.module, text.type, builder.module.get_unique_name("arch"))
    name.linkage, name.global_constant, name.initializer = "private", True, text
    target = call_external(builder, "__nvvm_reflect", I32, [name.gep([I32(0), I32(0)])])
    found = []
    with builder.if_else(builder.icmp_signed(">=", target, I32(800))) as branches:
        for branch, make in zip(branches, (newer, older), strict=True):
            with branch:
                found.append((make(), builder.block))
    result = builder.phi(found[0][0].type)
    for value, block in found:
        result.add_incoming(value, block)
    return result


@intrinsic
def _float_to_bfloat(typing_context: Any, x: Any) -> Any:
    portable = typing_context.resolve_value_type(_PORTABLE.bind(float_to_bfloat))
    called = portable.get_call_type(typing_context, (types.float32,), {})

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        text = "cvt.rn.bf16.f32 $0, $1;"
        return _on_ampere(
            builder,
            lambda: _instruction(builder, text, "=h,f", I16, *arguments, pinned=True),
            lambda: context.get_function(portable, called)(builder, arguments),
        )

    return types.uint16(types.float32), lower


@cache
def float_extreme(name: str) -> Function:
    """Return "max" or "min" of two float32s. NaN wins, and either of two zeros may."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (a, b), text = arguments, f"{name}.NaN.f32 $0, $1, $2;"
        beats = builder.fcmp_ordered(">" if name == "max" else "<", a, b)
        return _on_ampere(
            builder,
            lambda: _instruction(builder, text, "=f,f,f", a.type, a, b, pinned=True),
            lambda: builder.select(builder.or_(beats, builder.fcmp_unordered("uno", a, a)), a, b),
        )

    return intrinsic(lambda _, a, b: (types.float32(types.float32, types.float32), lower))


def _library_symbol(name: str, bits: int) -> str:
    return f"__nv_{name}{'f' * (bits == 32)}"


def _from_library(name: str) -> Function:
    return intrinsic(float_function(partial(_library_symbol, name), 1))


_SHARED = shared_primitives(intrinsic, _library_symbol)
_PORTABLE = Target(device, _SHARED)
_fabs, _like, _library_hypot = (_SHARED[f] for f in (scalar.fabs, scalar.like, scalar.hypot))
_copysign, _rint = _SHARED[scalar.copysign], _SHARED[scalar.rint]
# A fit of log2(1 - erf(x)) / x up to 4, highest power first.
_LOG2_ERFC = (
    *map(float32, (-4.3756485e-05, 0.00043404775, -0.0014573463, -0.0008195527)),
    *map(float32, (0.028286912, -0.14849421, -0.91841424, -1.6279087)),
)


@device
def _hypot(x: Any, y: Any) -> Any:
    """NVIDIA's can round the largest float up to infinity, beside a side too short to count."""
    a, b = _fabs(x), _fabs(y)
    longer, shorter = (a, b) if a > b else (b, a)
    return longer if shorter < longer * _like(x, 2.0**-30) else _library_hypot(x, y)


@intrinsic
def _rounded_product(_: Any, a: Any, b: Any) -> Any:
    """The compiler may merge a plain product into a later sum, and `a*a - a*a` is then not 0."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.nvvm.mul.rn.{'f' if a.bitwidth == 32 else 'd'}"
        return call_external(builder, name, arguments[0].type, list(arguments))

    return a(a, a), lower


def _rounded_square(x: Any) -> Any:
    return _rounded_product(x, x)


def _approximation(name: str) -> Function:
    """One of the card's own functions of a float32. They take subnormals for 0."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        text = f"{name}.approx.ftz.f32 $0, $1;"
        return _instruction(builder, text, "=f,f", ir.FloatType(), *arguments)

    return intrinsic(lambda _, x: (types.float32(types.float32), lower))


_power_of_two, _rough_inverse = _approximation("ex2"), _approximation("rcp")


def _erf_beside_one(x: Any) -> Any:
    """Its error is about an ULP of 1, to which GELU adds it. NVIDIA's takes twice as long."""
    size = float32(4) if _fabs(x) > float32(4) else _fabs(x)
    return _copysign(float32(1) - _power_of_two(horner(size, _LOG2_ERFC) * size), x)


_library_gamma = _from_library("tgamma")


def _gamma(x: Any) -> Any:
    """NVIDIA's is faster than the table's, which is kept for its exact factorials."""
    return gamma_by_factors(x) if has_few_factors(x) and _rint(x) == x else _library_gamma(x)


def _quantile(name: str) -> Function:
    """NVIDIA's are faster than the table's in float64. SciPy's zeros are positive."""
    quantile = _from_library(name)
    return lambda x: quantile(x) + 0.0


_REPLACEMENTS = _SHARED | {
    scalar.half_to_float: _half_to_float,
    scalar.float_to_half: _float_to_half,
    scalar.hypot: _hypot,
    scalar.rough_inverse: _rough_inverse,
    scalar.inverse_sqrt: _from_library("rsqrt"),
    float_to_bfloat: _float_to_bfloat,
}
TARGET = Target(
    device,
    _REPLACEMENTS,
    {
        (name, dtype): function
        for name, function in [("multiply", _rounded_product), ("square", _rounded_square)]
        for dtype in ("float32", "float64")
    }
    | {
        ("erf", "float32"): _erf_beside_one,
        (SPECIAL + "erfinv", "float64"): _quantile("erfinv"),
        (SPECIAL + "gamma", "float32"): _gamma,
        (SPECIAL + "gamma", "float64"): _gamma,
        (SPECIAL + "ndtri", "float64"): _quantile("normcdfinv"),
    }
    | single_precision_specialists(device, _REPLACEMENTS),
    intrinsic,
)


@intrinsic
def multiply_high(_: Any, a: Any, b: Any, shift: Any) -> Any:
    """The upper half of `a * b`, shifted right. All are read as unsigned, whatever their type.

    A caller's own `>>` would extend the half's top bit, which large element numbers set.
    """
    text = f"mul.hi.u{a.bitwidth} $0, $1, $2;"
    constraints = "=r,r,r" if a.bitwidth == 32 else "=l,l,l"

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        high = _instruction(builder, text, constraints, arguments[0].type, *arguments[:2])
        return builder.lshr(high, arguments[2])

    return a(a, a, a), lower
