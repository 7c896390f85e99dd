"""Reductions that LLVM may reassociate, so that it can vectorize them."""

from functools import cache
from typing import Any

from numba.extending import intrinsic

from ..._codegen.lowering import call_external
from ..._codegen.reducers import reducer
from ..._codegen.target import Function
from ..._ir.dtypes import DType
from .target import TARGET


@cache
def fold_in_any_order(name: str, dtype: DType) -> Function:
    """Return `fold(partial, value)` for one of `FOLDS`. Only floats need LLVM to be told."""
    if dtype.kind != "f":
        return reducer(TARGET, name, dtype, False).fold

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if name in ("max", "min"):
            symbol = f"llvm.{name}imum.f{signature.return_type.bitwidth}"
            result = call_external(builder, symbol, arguments[0].type, list(arguments))
            result.fastmath.add("nsz")  # Telling 0.0 from -0.0 would double the work.
            return result
        return (builder.fadd if name == "sum" else builder.fmul)(*arguments, flags=["reassoc"])

    return intrinsic(lambda _, a, b: (a(a, a), lower))


@cache
def extreme_of_numbers(name: str) -> Function:
    """Return the "max" or "min" of two floats of which neither is NaN, which is one instruction."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        symbol = f"llvm.{name}num.f{signature.return_type.bitwidth}"
        result = call_external(builder, symbol, arguments[0].type, list(arguments))
        result.fastmath.add("nsz")
        result.fastmath.add("nnan")
        return result

    return intrinsic(lambda _, a, b: (a(a, a), lower))
