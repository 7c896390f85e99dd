"""`vectorize`."""

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, overload

from .._array import NDArray, convert, execute
from .._array.elementwise import operand_of
from .._dispatch.user import user_call
from .._logic import dtypes
from .._scalar.user import EQUIVALENT, describe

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
    function = getattr(function, "py_func", function)  # Numba's decorators keep it there.
    _signature(function)

    @functools.wraps(function)
    def vectorized(*arguments: Any, out: NDArray | None = None, **named: Any) -> NDArray:
        if named or len(arguments) != function.__code__.co_argcount:
            bound = _signature(function).bind(*arguments, **named)
            bound.apply_defaults()
            arguments = bound.args
        # On every call, since a global or a closure may have changed.
        name, description = function.__name__, describe(function, function.__name__, {})
        items, device = convert.operands(arguments, out)
        operands = tuple(map(operand_of, items))
        plan = functools.partial(user_call, name, description, operands, device, requested)
        return execute.run_into(plan, items, out)

    setattr(vectorized, EQUIVALENT, function)
    return vectorized
