"""What users' scalar functions need on the CPU, which also decides their types for every device."""

import re

from numba import types
from numba.np.numpy_support import as_dtype

from ..._codegen import user
from ..._codegen.lowering import value_type
from ..._logic import dtypes
from ..._logic.dtypes import DType
from ..._logic.expression import UserOperation
from .target import TARGET

_REMAINDER = re.compile(r"(?m)^  (%\S+) = srem (i64|<\d+ x i64>) ([^,]+), ([^,\n]+)")


def returned_dtype(name: str, operation: UserOperation, given: tuple[DType, ...]) -> DType:
    function, arguments = user.compiled(TARGET, operation), tuple(map(value_type, given))
    call = f"{name}({', '.join(dtype.name for dtype in given)})"
    try:
        function.compile(arguments)
    except Exception as error:  # Numba raises many kinds.
        raise TypeError(f"{call} cannot be compiled. Numba says: {error}") from None
    returned = types.unliteral(function.overloads[arguments].signature.return_type)
    if not isinstance(returned, (types.Number, types.Boolean)):
        raise TypeError(f"{call} must return one number on every path, but returns {returned}")
    return dtypes.as_dtype(as_dtype(returned))


def with_safe_remainders(module: str) -> str:
    """Numba's `%` kills the process on the smallest integer and -1. With 1 it gives the same."""

    def guarded(match: re.Match[str]) -> str:
        result, kind, dividend, divisor = match.groups()
        name = f"%divisor.{match.start()}"
        minus_one, one = (f"splat (i64 {n})" if "x" in kind else n for n in (-1, 1))
        return (
            f"  {name}.traps = icmp eq {kind} {divisor}, {minus_one}\n"
            f"  {name} = select {kind.replace('i64', 'i1')} {name}.traps, "
            f"{kind} {one}, {kind} {divisor}\n"
            f"  {result} = srem {kind} {dividend}, {name}"
        )

    return _REMAINDER.sub(guarded, module)
