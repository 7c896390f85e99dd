"""`vectorize`."""

import functools
import inspect
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, overload

from .._core import convert, execute
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ops.elementwise import operand_of
from .._planning.user import user_call
from .._scalar.user import compiled_as, describe, set_equivalent

__all__ = ["vectorize"]

MOST_PARAMETERS = 24
Scalar = Callable[..., Any]
Elementwise = Callable[..., NDArray]


def _signature(function: Any) -> inspect.Signature:
    if not isinstance(function, FunctionType):
        raise TypeError(f"vectorize takes a Python function, got {type(function).__name__}")
    signature = inspect.signature(function, follow_wrapped=False)
    parameters = signature.parameters.values()
    is_plain = all(x.kind <= x.POSITIONAL_OR_KEYWORD and x.name != "out" for x in parameters)
    if not (is_plain and 1 <= len(parameters) <= MOST_PARAMETERS):
        raise TypeError(
            f"vectorize takes a function of 1 to {MOST_PARAMETERS} plain parameters, "
            f"none of them named out, got {function.__name__}{signature}"
        )
    return signature


def _converting(function: Scalar, dtype: DType) -> Scalar:
    convert_result = dtypes.widened(dtype).type
    return lambda *arguments: convert_result(function(*arguments))


def _check_numbers(function: FunctionType, arguments: Sequence[Any]) -> None:
    for parameter, value in zip(function.__code__.co_varnames, arguments, strict=False):
        if value is None or isinstance(value, str) or callable(value):
            raise TypeError(
                f"the argument {parameter} of {function.__name__} must be an array or a number, "
                f"got {value!r}: read other settings from a closure"
            )


@overload
def vectorize(function: Scalar, *, dtype: Any = None) -> Elementwise: ...
@overload
def vectorize(*, dtype: Any = None) -> Callable[[Scalar], Elementwise]: ...
def vectorize(function: Any = None, *, dtype: Any = None) -> Any:
    """Compile a function of numbers into one that broadcasts over arrays, on any device.

    It may have loops and branches, and call `math`, NumPy's ufuncs and other such functions. The
    result has `dtype`, or by default the type that is returned, with floats as precise as the
    inputs. The new function also takes `out=`.
    """
    requested = None if dtype is None else dtypes.as_dtype(dtype)
    if function is None:
        return functools.partial(vectorize, dtype=requested)
    given = function  # One of Numba's may have a signature.
    if not isinstance(function, FunctionType):
        function = compiled_as(function)
    _signature(function)

    @functools.wraps(function)
    def vectorized(*arguments: Any, out: NDArray | None = None, **named: Any) -> NDArray:
        if named or len(arguments) != function.__code__.co_argcount:
            bound = _signature(function).bind(*arguments, **named)
            bound.apply_defaults()
            arguments = bound.args
        # On every call, since a global or a closure may have changed.
        name, description = function.__name__, describe(given, function.__name__, {})
        _check_numbers(function, arguments)
        items, device = convert.operands(arguments, out)
        operands = tuple(map(operand_of, items))
        plan = functools.partial(user_call, name, description, operands, device, requested)
        return execute.run_into(plan, items, out)

    set_equivalent(vectorized, given if requested is None else _converting(given, requested))
    return vectorized
