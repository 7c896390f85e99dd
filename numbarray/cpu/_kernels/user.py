"""The type that a user's scalar function returns, which the CPU decides for every device."""

from numba import types
from numba.np.numpy_support import as_dtype

from ..._codegen import user
from ..._codegen.lowering import value_type
from ..._codegen.source import scalar_function
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.expression import UserOperation
from .target import TARGET


def returned_dtype(name: str, operation: UserOperation, given: tuple[DType, ...]) -> DType:
    function = user.compiled(TARGET, operation, scalar_function)
    arguments = tuple(map(value_type, given))
    call = f"{name}({', '.join(dtype.name for dtype in given)})"
    try:
        function.compile(arguments)
    except Exception as error:  # Numba raises many kinds.
        raise TypeError(f"{call} cannot be compiled. Numba says: {error}") from None
    returned = types.unliteral(function.overloads[arguments].signature.return_type)
    if not isinstance(returned, (types.Number, types.Boolean)):
        raise TypeError(f"{call} must return one number on every path, but returns {returned}")
    return dtypes.as_dtype(as_dtype(returned))
