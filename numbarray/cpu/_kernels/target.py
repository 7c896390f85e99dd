"""The CPU as a compilation target: Numba's options, and the scalar primitives."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..._codegen.lowering import call_external, for_each_width, shared_primitives
from ..._codegen.target import Target
from ..._scalar import primitives
from . import half, memory, processor, running_steps, vector_math
from .pipeline import inlined as inlined
from .pipeline import kernel as kernel

_INSTRUCTIONS = {name: name for name in ("ceil", "copysign", "fabs", "floor", "rint", "sqrt")} | {
    "trunc": "trunc",
    "fma": "fmuladd",  # Unlike fma, it stays fast where there is no fused instruction.
}


def _math_symbol(name: str, bits: int) -> str:
    if name in _INSTRUCTIONS:
        return f"llvm.{_INSTRUCTIONS[name]}.f{bits}"
    if (name, bits, sys.platform) == ("hypot", 32, "win32"):  # Its `hypotf` is only in a header.
        return "_hypotf"
    return name + "f" if bits == 32 else name


@intrinsic
def _half_to_float(_: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(builder.bitcast(arguments[0], ir.HalfType()), ir.FloatType())

    return types.float32(types.uint16), lower


@intrinsic
def _float_to_half(_: Any, x: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Keeps LLVM from merging this with a rounding from float64, which has no instruction.
        x = call_external(builder, "llvm.canonicalize.f32", ir.FloatType(), [arguments[0]])
        return builder.bitcast(builder.fptrunc(x, ir.HalfType()), ir.IntType(16))

    return types.uint16(types.float32), lower


def _make_target() -> Target:
    replacements = shared_primitives(intrinsic, _math_symbol)
    portable = Target(inlined, replacements)
    if processor.has("f16c") or processor.is_arm():
        conversions = _half_to_float, _float_to_half
    else:  # LLVM would call a run-time library that is not loaded.
        conversions = portable.bind(half.half_to_float), portable.bind(half.float_to_half)
    replacements[primitives.half_to_float], replacements[primitives.float_to_half] = conversions
    for primitive, (single, double) in vector_math.INLINE_FORMS.items():
        forms = portable.bind(single), portable.bind(double)
        replacements[primitive] = intrinsic(for_each_width(*forms, primitive.__code__.co_argcount))
    specialists = vector_math.SPECIALISTS | running_steps.SPECIALISTS
    return Target(inlined, replacements, specialists, intrinsic, memory.loader)


TARGET = _make_target()
